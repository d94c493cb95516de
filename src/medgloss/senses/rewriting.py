"""Writing short forms in place of long forms, so that a text no longer says what they mean."""

import re
from collections.abc import Iterable

import polars as pl

from medgloss.senses.cases import term_keys
from medgloss.senses.instances import Examples
from medgloss.text.abbreviations import find_definitions
from medgloss.text.sentences import split_sentences
from medgloss.text.spelling import is_acronym
from medgloss.text.tokens import with_text

_OPEN, _CLOSE = r"\s*[(\[（]\s*", r"\s*[)\]）]"


def abbreviate(text: str, long_forms: Iterable[tuple[int, int, str]]) -> tuple[str, list[int]]:
    """Replace each (start, end, short form), given in order and apart, and say where each now starts.

    A whole definition, "long form (SF)" or "SF (long form)", becomes one short form.
    """
    parts: list[str] = []
    starts: list[int] = []
    read = written = 0
    for start, end, short in long_forms:
        form, reopened = re.escape(short) + "s?", ""
        lead = re.compile(rf"(?<!\w){form}{_OPEN}$").search(text, max(read, start - len(short) - 5), start)
        if after := re.compile(rf"{_OPEN}{form}(?:{_CLOSE}|\s*([;,:])\s*)", re.I).match(text, end):
            end, reopened = after.end(), " (" if after[1] else ""
        elif lead and (closed := re.compile(_CLOSE).match(text, end)):
            start, end = lead.start(), closed.end()
        kept = text[read:start]
        parts += [kept, short, reopened]
        starts.append(written + len(kept))
        read, written = end, starts[-1] + len(short) + len(reopened)
    return "".join([*parts, text[read:]]), starts


def without_definitions(examples: Examples) -> Examples:
    """The same instances, in texts that do not define their terms.

    Where a text defines an instance's term, the instance moves to a new text, which has the term wherever the
    old one had that long form. The gold concepts play no part.
    """
    texts = examples.texts.to_list()
    spans = with_text(examples.instances.select("doc", "start_char", "end_char"), texts)
    definitions = find_definitions(texts, split_sentences(examples.texts))
    definitions = definitions.select("doc", "short_form", "long_form")
    definitions = pl.concat(
        [definitions, _unaligned(examples.texts).join(definitions, on=["doc", "short_form"], how="anti")]
    )
    defined = (
        spans.select(pl.col("doc").cast(pl.Int32), "text", term_keys(spans["text"]))
        .with_row_index("instance")
        .join(definitions.with_columns(term_keys(definitions["short_form"])), on=["doc", "term"])
        .group_by("doc", "text")
        .agg(pl.col("instance").unique(), pl.col("long_form").unique())
        .sort("doc", "text")
    )
    columns = {name: examples.instances[name].to_numpy().copy() for name in ("doc", "start_char", "end_char")}
    for doc, short, instances, long_forms in defined.iter_rows():
        spelt_out = _any_spelling(long_forms).finditer(texts[doc])
        text, starts = abbreviate(texts[doc], ((*found.span(), short) for found in spelt_out))
        if starts:
            for column, value in zip(
                columns.values(), (len(texts), starts[0], starts[0] + len(short)), strict=True
            ):
                column[instances] = value
            texts.append(text)
    return Examples(
        pl.Series(texts, dtype=pl.String), examples.instances.with_columns(**columns), examples.gold
    )


def _unaligned(texts: pl.Series) -> pl.DataFrame:
    """Each acronym in brackets with the word before it, which may define it without sharing its letters.

    "Phencyclidine (PCP)" is one. Taking a wrong word only removes more from the text.
    """
    pattern = r"(?<long_form>\b\p{L}\p{Ll}{4,}) ?[(\[](?<short_form>[\p{L}\d-]{2,10})[)\]]"
    found = (
        texts.str.extract_all(pattern).to_frame("found").with_row_index("doc").explode("found").drop_nulls()
    )
    return (
        found.select(
            pl.col("doc").cast(pl.Int32), pl.col("found").str.extract_groups(pattern).struct.unnest()
        )
        .filter(is_acronym(pl.col("short_form")))
        .select("doc", "short_form", "long_form")
    )


def _any_spelling(long_forms: list[str]) -> re.Pattern[str]:
    """Matches these long forms in any letter case, singular or plural, with spaces or hyphens."""
    spellings = (
        r"[\s-]*".join(map(re.escape, re.split(r"[\s-]+", form.removesuffix("s"))))
        for form in sorted(long_forms, key=lambda form: (-len(form), form))
    )
    return re.compile(rf"(?<![A-Za-z])(?:{'|'.join(spellings)})s?(?![A-Za-z])", re.I)
