"""A generated UMLS release, for the benchmarks that need one of real size.

The release has the row counts of 2026AA at `scale` 1. Its names are MeSH's, with MeSH words put before them
so that millions differ. Every value is a hash of the row's number, so the files are the same on every run.
"""

import shutil
from pathlib import Path

import duckdb

N_CONCEPTS = 3_500_000
_CONCEPTS_PER_STEP = 100_000

# A source, its language, and how many in a hundred names are its. Only English ones give a first name.
_SOURCES = [
    *[("NCBI", "ENG", 12), ("SNOMEDCT_US", "ENG", 10), ("MSH", "ENG", 7), ("MEDCIN", "ENG", 6)],
    *[("LNC", "ENG", 4), ("NCI", "ENG", 3), ("RXNORM", "ENG", 3), ("ICD10CM", "ENG", 2), ("MDR", "ENG", 2)],
    *[("SCTSPA", "SPA", 13), ("MSHFRE", "FRE", 7), ("MDRJPN", "JPN", 6), ("LNC-PT-BR", "POR", 7)],
    *[("MSHRUS", "RUS", 6), ("MDRGER", "GER", 6), ("MDRDUT", "DUT", 6)],
]

_SETUP = """
SET enable_progress_bar = false;
CREATE MACRO pick(a, b, n) AS (hash(hash(a, b)::VARCHAR) % n)::BIGINT;
CREATE MACRO cui(c) AS 'C' || lpad(c::VARCHAR, 7, '0');
CREATE MACRO id(prefix, a, b) AS prefix || (10000000 + pick(a, b, 89999999));
-- Most concepts have few rows and some have very many.
CREATE MACRO n_rows(c, salt, mean) AS
    1 + floor(-ln((pick(c, salt, 100000) + 1) / 100000) * (mean - 0.5))::INT;
CREATE TABLE mesh AS
    SELECT row_number() OVER (ORDER BY concept_id) - 1 AS m,
           [name] || coalesce(string_split(synonyms, '|'), []) AS names
    FROM read_csv(getvariable('mesh'), delim = '\t', quote = '', all_varchar = true);
CREATE TABLE words AS
    SELECT row_number() OVER (ORDER BY word) - 1 AS w, word
    FROM (SELECT unnest(string_split(lower(names[1]), ' ')) AS word FROM mesh)
    WHERE regexp_full_match(word, '[a-z]{3,14}') GROUP BY word HAVING count(*) > 1;
SET VARIABLE n_mesh = (SELECT count(*) FROM mesh);
SET VARIABLE n_words = (SELECT count(*) FROM words);
CREATE MACRO concepts(low, high) AS TABLE SELECT range AS c FROM range(low, high);
"""

QUERIES = {
    "MRCONSO": """
        WITH atoms AS (
            SELECT c, k, c % getvariable('n_mesh') AS m, pick(c, k + 100, if(k = 0, 49, 100)) AS s,
                   if(c < getvariable('n_mesh'), NULL, pick(c, 1, getvariable('n_words'))) AS w1,
                   if(pick(c, k + 200, 2) = 0 AND k > 0, pick(c, k + 300, getvariable('n_words')), NULL) AS w2
            FROM (SELECT c, unnest(range(n_rows(c, 2, 5.17))) AS k FROM concepts($low, $high))
        ), spelt AS (
            SELECT *, concat_ws(' ', a.word, names[1 + k % len(names)], b.word) AS name
            FROM atoms JOIN mesh USING (m) JOIN sources USING (s)
            LEFT JOIN words a ON a.w = w1 LEFT JOIN words b ON b.w = w2
        )
        SELECT cui(c), lat, if(k = 0, 'P', 'S'), id('L', c, k), if(k % 4 = 3, 'VO', 'PF'), id('S', k, c),
               if(k % 5 = 4, 'N', 'Y'), id('A', c, k + 1), NULL, id('', c, sab), NULL, sab,
               if(k = 0, 'PT', 'SY'), id('', c, sab),
               CASE lat WHEN 'ENG' THEN name WHEN 'RUS' THEN translate(name, 'aeinorstlc', 'аеинорстлк')
                    WHEN 'JPN' THEN translate(name, 'aeinorst', 'アエイノオラサタ')
                    ELSE replace(name, 'e', 'é') END,
               0, CASE WHEN pick(c, k + 400, 100) < if(k = 0, 3, 12) THEN 'OEY'[1 + k % 3] ELSE 'N' END,
               if(k % 3 = 0, 256, NULL), NULL
        FROM spelt ORDER BY c, lat, k""",
    # One link between concepts comes once for each pair of their names, hence the coarser `link`.
    "MRREL": """
        WITH links AS (
            SELECT c, k, k * 3 // 4 AS link, pick(c, link + 500, 100) AS s,
                   1 + pick(c, link + 600, 10) AS kind
            FROM (SELECT c, unnest(range(n_rows(c, 3, 18.9))) AS k FROM concepts($low, $high))
        )
        SELECT cui(c), id('A', c, k), 'SCUI',
               ['PAR', 'CHD', 'RO', 'RO', 'RO', 'RB', 'RN', 'RQ', 'SY', 'SY'][kind],
               cui(if(kind = 10, c, pick(c, link + 700, getvariable('n_concepts')))), id('A', k, c), 'SCUI',
               ['inverse_isa', 'isa', 'has_finding_site', 'component_of', NULL, NULL, 'mapped_to',
                'classified_as', NULL, 'translation_of'][kind],
               id('R', c, k + 1), if(k % 3 = 0, id('', c, k + 2), NULL), sab, sab, if(k % 3 = 0, 0, NULL),
               if(k % 2 = 0, 'Y', NULL), if(pick(c, k + 800, 100) < 8, 'O', 'N'), NULL, NULL
        FROM links JOIN sources USING (s) ORDER BY c, k""",
    "MRSTY": """
        SELECT cui(c), tui, stn, sty, id('AT', c, k), 256, NULL
        FROM (SELECT c, unnest(range(if(pick(c, 4, 100) < 11, 2, 1))) AS k FROM concepts($low, $high))
        JOIN types ON t = (pick(c, 5, 127) + k) % 127 ORDER BY c, k""",
    "MRDEF": """
        SELECT cui(c), id('A', c, 1), id('AT', c, 9), NULL, if(c % 2 = 0, 'MSH', 'NCI'),
               left(repeat('A kind of ' || array_to_string(names, ' or ') || '. ', 4), 400), 'N', NULL, NULL
        FROM concepts($low, $high) JOIN mesh ON m = c % getvariable('n_mesh')
        WHERE pick(c, 6, 7) = 0 ORDER BY c""",
}


def release_in(scratch: Path, data: Path, scale: float = 1.0) -> Path:
    """The release in `scratch/umls`, which is generated unless it is there. It takes 9 GB at `scale` 1."""
    release, unfinished = scratch / "umls", scratch / "umls-unfinished"
    if not release.exists():
        _generate(data, unfinished, scale)
        unfinished.rename(release)
    return release


def _generate(data: Path, release: Path, scale: float) -> None:
    """Write `META/` and `NET/` under `release`, from the MeSH table and the Semantic Network in `data`."""
    meta = release / "META"
    meta.mkdir(parents=True, exist_ok=True)
    shutil.copytree(data / "terminologies/rrf-sample/NET", release / "NET", dirs_exist_ok=True)
    ranks = [(tty, sab) for tty in ("PT", "SY") for sab, _, _ in _SOURCES]
    lines = [f"{len(ranks) - place:04}|{sab}|{tty}|N|\n" for place, (tty, sab) in enumerate(ranks)]
    (meta / "MRRANK.RRF").write_text("".join(lines))
    described = (line.split("|") for line in (release / "NET/SRDEF").read_text().splitlines())
    types = [fields[1:4] for fields in described if fields[0] == "STY"]
    sources = [(sab, lat) for sab, lat, share in _SOURCES for _ in range(share)]
    n_concepts = round(N_CONCEPTS * scale)

    with duckdb.connect() as db:
        db.execute("SET VARIABLE mesh = ?", [str(data / "terminologies/mesh-disease-chemical.tsv")])
        db.execute("SET VARIABLE n_concepts = ?", [n_concepts])
        db.execute(_SETUP)
        db.execute("CREATE TABLE sources (s INT, sab TEXT, lat TEXT)")
        db.executemany("INSERT INTO sources VALUES (?, ?, ?)", [(s, *row) for s, row in enumerate(sources)])
        db.execute("CREATE TABLE types (t INT, tui TEXT, sty TEXT, stn TEXT)")
        db.executemany("INSERT INTO types VALUES (?, ?, ?, ?)", [(t, *row) for t, row in enumerate(types)])
        piece = meta / "piece"
        for table, query in QUERIES.items():
            copy = f"COPY ({query}) TO $piece (FORMAT csv, DELIMITER '|', QUOTE '', ESCAPE '', HEADER false)"
            with (meta / f"{table}.RRF").open("wb") as file:
                for low in range(0, n_concepts, _CONCEPTS_PER_STEP):
                    high = min(low + _CONCEPTS_PER_STEP, n_concepts)
                    db.execute(copy, {"low": low, "high": high, "piece": str(piece)})
                    file.write(piece.read_bytes())
        piece.unlink()
