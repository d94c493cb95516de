"""The abbreviations that one text defines. Models read these too, so nothing here needs Polars."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from medgloss.text.alignment import long_form_start, spells_out

# A bracket's content, up to any remark after it, as in "(OR; 95% CI 1 to 2)". One inner pair is allowed.
# The content is looked at and not consumed, since a bracket inside it may hold a definition too.
_BRACKET = re.compile(
    r"[(\[（]\s?(?:(?:for|termed|called|abbreviated(?: as)?|hereafter|i\.e\.,?) )?"
    r"(?=((?:[^()\[\]（）;；，,:=<>%]{1,120}+|,(?=\S)|\([^()]{1,12}\)){1,8}+)[)\]）;；，,:])"
)
_SHORT_FORM = re.compile(r"(?=.*[A-Za-zα-ωΑ-Ω])[^\W_][\w\-‐‑/.+&'’,() ]{0,14}")
_NOT_SHORT_FORM = re.compile(
    r"(?:[ivx]+|[a-z]|e\.g\.?|i\.e\.?|and|or|not?|in|\d.* .*|[a-z]{4,} \w|.* .* .* .*|.*[a-z]{7}.*)"
)
_ACRONYM_BEFORE = re.compile(r"(?<![\w-])((?=\S*[A-Z]\S*[A-Z\d])[^\W_][\w\-/.+&]{1,9})\s*$")
_LONGEST_LONG_FORM = 200


def definitions_in(text: str, sentence_starts: list[int]) -> Iterator[tuple[str, str, int, int]]:
    """Each definition's short form and long form, and where the two start."""
    for bracket in _BRACKET.finditer(text):
        inside, opened = bracket[1].rstrip(), bracket.start()
        # "poly(A)" and "Ca(OH)" are single words, where Chinese sets no space before a bracket.
        if opened == 0 or (text[opened] != "（" and not text[opened - 1].isspace() and len(inside) < 3):
            continue
        begin = max(sentence_starts[bisect_right(sentence_starts, opened) - 1], opened - _LONGEST_LONG_FORM)
        before = text[begin:opened].rstrip()
        if _SHORT_FORM.fullmatch(inside) and not _NOT_SHORT_FORM.fullmatch(inside):
            start = long_form_start(inside, before)
            if start is not None:
                yield inside, before[start:], bracket.start(1), begin + start
                continue
        acronym = _ACRONYM_BEFORE.search(before, max(len(before) - 11, 0))
        if acronym and spells_out(acronym[1], inside):
            yield acronym[1], inside, begin + acronym.start(1), bracket.start(1)
