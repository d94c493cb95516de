"""A note's headings, and how far the section under each extends."""

import numpy as np
import polars as pl

from medgloss.assertion.layout import Layout, Mask, Places, last_of, next_of
from medgloss.assertion.lexicon import SUBHEADING, Lexicon
from medgloss.assertion.phrases import Marks, spellings
from medgloss.text.batch import TextBatch

_LONGEST_LINE = 8
# Marks that may stand around a heading, such as "## 2." and "**".
_MOST_MARKS = 6


def find_headings(layout: Layout, spelt: pl.Series, lexicon: Lexicon, names: Places) -> pl.DataFrame:
    """The span of each heading, and its `section`, which lasts until the character `closes`.

    A flag that the section implies lasts until `holds`: the end of the paragraph or, where the text starts
    on the heading's own line, the end of that line. `names` are the first tokens of mentions.
    """
    known, body = _known(layout, spelt, lexicon)
    section = _sections(known, lexicon)
    opens = (section != SUBHEADING).fill_null(True).to_numpy()
    first, stop, body = known.first[opens], known.stop[opens], body[opens]

    # A heading that no list has still ends the section above it, unless it is written more modestly.
    unknown, unknown_stop, alone = _unknown(layout)
    is_new = (next_of(known.first, unknown, layout.size) >= unknown_stop) & ~np.isin(unknown, names)
    unknown, alone = unknown[is_new], alone[is_new]
    above = last_of(first, unknown)
    loud = (
        layout.has(unknown, "capitals")
        | ~layout.has(above, "capitals")
        | alone & layout.has(unknown, "blank")
    )
    ends = np.union1d(np.flatnonzero(layout.opens_text), np.append(first, unknown[loud]))
    closes = next_of(ends, first + 1, layout.size)

    inline = ~layout.has(body, "line")
    lines = layout.lines[layout.is_break[layout.lines]]
    inner = lines[1:-1]
    fresh = inner[
        ~(layout.after_full_line(inner) | layout.has(inner, "bullet")) | np.isin(inner, layout.labels.first)
    ]
    paragraph = next_of(layout.all("blank"), body + 1, layout.size)
    holds = np.minimum(paragraph, np.where(inline, next_of(fresh, body + 1, layout.size), closes))
    end = layout.tokens.end
    return layout.spans(first, stop).with_columns(
        section=section.filter(opens), closes=end[closes - 1], holds=end[np.minimum(holds, closes) - 1]
    )


def section_names(labels: pl.Series, lexicon: Lexicon) -> pl.Series:
    """The section that each of a source's labels is a heading of, or NULL."""
    distinct = labels.unique().drop_nulls()
    if distinct.is_empty():
        return labels
    layout = Layout(TextBatch(distinct.str.replace_all(r"(\p{Ll})(\p{Lu})|_", "$1 $2")))
    words = lexicon.headings.encode(layout, spellings(layout.tokens))
    found = lexicon.headings.find(layout, words, np.flatnonzero(layout.opens_text[:-1]))
    found = found[layout.opens_text[found.stop]]
    named = distinct.gather(layout.tokens.doc[found.first])
    return labels.replace_strict(named, _sections(found, lexicon), default=None, return_dtype=pl.String)


def _known(layout: Layout, spelt: pl.Series, lexicon: Lexicon) -> tuple[Marks[str], Places]:
    """The listed headings, and where the text under each starts."""
    words = lexicon.headings.encode(layout, spelt)
    starts = np.flatnonzero(words)
    starts = starts[~layout.has(starts, "small") | layout.is_break[starts] | layout.has(starts, "line")]
    found = lexicon.headings.find(layout, words, starts)
    first, stop = found.first, found.stop

    before, body = first, stop
    colon = np.zeros(len(first), dtype=np.bool_)
    for _ in range(_MOST_MARKS):
        before = before - (~layout.has(before, "line") & ~layout.has(before - 1, "letters"))
        is_mark = layout.has(body, "colon", "bullet", "closer") & ~layout.has(body, "line")
        colon |= is_mark & layout.has(body, "colon")
        body = body + is_mark
    # "一、" numbers a Chinese heading.
    numbered = layout.has(before - 1, "han") & layout.has(before - 1, "line") & layout.has(before, "divides")
    opens_line = (layout.has(before, "line") | numbered) & (
        layout.is_break[before] | ~layout.has(first, "small")
    )
    bracketed = layout.has(first - 1, "opener") & layout.has(stop, "closer") & layout.has(first, "han")
    dashed = opens_line & layout.has(stop, "hyphen") & ~layout.has(np.minimum(stop + 1, layout.size), "tight")
    spaced = layout.has(first, "han") & ~layout.has(first, "tight")
    # Notes that have lost their line ends run a heading on from the last word: "no rash Plan: rest".
    runs_on = layout.has(first - 1, "digits", "closer", "small") & ~layout.has(first - 1, "connector")
    runs_on &= layout.has(first, "capital") & ~layout.has(first, "tight")
    stands_out = (
        opens_line
        | layout.opens_field(first)
        | runs_on
        | spaced
        | layout.has(first - 1, "bullet") & ~layout.has(first - 2, "letters")
    )
    alone = opens_line & layout.has(body, "line") & ~(layout.has(body, "small") & layout.has(first, "small"))
    is_heading = colon & stands_out | alone | bracketed | dashed
    return found[is_heading], body[is_heading]


def _unknown(layout: Layout) -> tuple[Places, Places, Mask]:
    """The tokens of anything that looks like a heading, and whether it has its line to itself."""
    labels = layout.labels
    labelled = layout.opens_field(labels.first) & ~layout.has(labels.first, "small", "hyphen")
    first, colon = labels.first[labelled], labels.colon[labelled]
    lines, below = layout.lines[:-1], layout.lines[1:]
    shouted = layout.has(lines, "capitals") & layout.has(below - 1, "capitals") & layout.has(lines, "blank")
    marked = layout.has(lines, "hash") & layout.has(lines, "blank")
    titles = (shouted | marked) & (below - lines <= _LONGEST_LINE)
    alone = np.append(layout.has(first, "line") & layout.has(colon + 1, "line"), titles[titles])
    return np.append(first, lines[titles]), np.append(colon, below[titles]), alone


def _sections(found: Marks[str], lexicon: Lexicon) -> pl.Series:
    """Each heading's section. Of several, the one that was listed last holds, which is the user's."""
    number = np.full(len(found.first), len(lexicon.sections))
    for row, name in enumerate(lexicon.sections):
        number[found.roles[name][found.entry]] = row
    return pl.Series([*lexicon.sections, None], dtype=pl.String).gather(number)
