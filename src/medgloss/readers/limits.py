"""The limits on input. Each lies well above real files, so that only damaged or hostile ones reach it."""

# A long textbook has about 3 million characters.
MAX_DOCUMENT_CHARS = 10_000_000

# One line, table cell or XML record, or a file that is read in one piece.
MAX_RECORD_CHARS = 200_000_000

# A longer id is a text in the wrong column.
MAX_ID_CHARS = 1_000

MAX_COLUMNS = 20_000

# A sheet is held in memory whole, with the empty cells between its first and last values.
MAX_SHEET_CELLS = 100_000_000

# As in the JSON Lines parser. libxml2 sets the like limit for XML, of 256.
MAX_JSON_DEPTH = 200

# The full UMLS release nests two deep.
MAX_ARCHIVE_DEPTH = 4

# A compressed file may unpack to the larger of these. PubMed XML unpacks to 10 times its size, UMLS to 20.
UNPACKED_BYTES_ALWAYS_ALLOWED = 1 << 30
MAX_UNPACKED_RATIO = 200

# A batch ends at whichever comes first, which keeps memory flat.
BATCH_CHARS = 4_000_000
BATCH_ROWS = 50_000
