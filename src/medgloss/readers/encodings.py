"""Which encoding a text file has."""

import codecs

import chardet

_ENCODINGS = ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "gb18030")


def encoding_of(sample: bytes) -> str | None:
    """The encoding of text that starts with `sample`, or None if it is not text."""
    if sample.isascii() and b"\0" not in sample:
        return "utf-8-sig"
    # UTF-8 with a few damaged bytes is still UTF-8: read as anything else, all of it would be garbled.
    text = codecs.utf_8_decode(sample, "replace")[0]
    n_damaged = text.count("\ufffd") - sample.count("\ufffd".encode())
    n_wide = len(text) - len(text.encode("ascii", "ignore")) - n_damaged
    if n_wide >= 3 * n_damaged and (n_wide or b"\0" in sample) and text.count("\0") * 50 <= len(text):
        return "utf-8-sig"
    return chardet.detect(sample, max_bytes=len(sample), include_encodings=_ENCODINGS)["encoding"]


def decode_sample(sample: bytes) -> str:
    """The start of a file as text, or nothing if it is not text."""
    encoding = encoding_of(sample)
    return sample.decode(encoding, "replace") if encoding else ""
