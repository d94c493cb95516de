"""Texts and ids as formats with rules about their characters can hold them. No offset moves."""

import re

import polars as pl
from xxhash import xxh3_64_hexdigest

from medgloss.readers.labels.concept_ids import id_field, percent_encoded

# XML cannot hold these, and readers of lines take some of them for a line's end.
_SPACING = r"[\x0b\x0c\x1c-\x1f\x85\u2028\u2029]"
_CONTROL = r"[\x00-\x08\x0e-\x1b\ufffe\uffff]"
# A file name has at most 255 bytes.
_ID_BYTES = 180


def printable(text: pl.Expr) -> pl.Expr:
    """A space for each control character that counts as one, and U+FFFD for others. Tab, CR and LF stay."""
    return text.str.replace_all(_SPACING, " ").str.replace_all(_CONTROL, "\ufffd")


def one_line(text: pl.Expr) -> pl.Expr:
    return printable(text).str.replace_all(r"[\t\r\n]", " ")


def safe_id(doc_id: str, unsafe: re.Pattern[str], *, marked: bool = False) -> str:
    """The id with what is unsafe percent-encoded. If it is too long, or `marked`, it ends in a hash."""
    encoded = percent_encoded(doc_id, unsafe).encode()
    if len(encoded) <= _ID_BYTES and not marked:
        return encoded.decode()
    return f"{encoded[:_ID_BYTES].decode(errors='ignore')}~{xxh3_64_hexdigest(doc_id.encode())}"


def concept_fields(spans: pl.DataFrame) -> pl.Series:
    """Each span's ids as the label readers take them back, with `-1` for no concept."""
    ids = spans["concept_id"]
    distinct = ids.explode().drop_nulls().unique().to_list()
    changed = {each: field for each in distinct if (field := id_field(each)) != each}
    if changed:
        ids = ids.list.eval(pl.element().replace(changed))
    return ids.list.join(",").replace("", "-1")
