"""A note's headings, and how far the section under each extends."""

import numpy as np
import polars as pl

from medgloss.assertion.layout import Layout
from medgloss.assertion.lexicon import NOTHING, SUBHEADING, Lexicon
from medgloss.assertion.phrases import Marks, spellings
from medgloss.assertion.places import Mask, Places, Spans, among, earliest, last_of, merged, next_of
from medgloss.text.batch import TextBatch

# In tokens, for a line that may be a heading that no list has.
_LONGEST_TITLE = 8
# Marks that may stand around a heading, such as "## 2." and "**".
_MOST_MARKS = 6


def find_headings(layout: Layout, spelt: pl.Series, lexicon: Lexicon, names: Places) -> pl.DataFrame:
    """The span of each heading, and its `section`, which lasts until the character `closes`.

    A flag that the section implies lasts until `holds`: the end of the paragraph or, where the text starts
    on the heading's own line, the end of that line. `names` are the first tokens of mentions.
    """
    words = lexicon.headings.encode(layout, spelt)
    starts = np.flatnonzero(words > 0)
    starts = starts[~layout.has(starts, "small") | layout.is_break[starts] | layout.has(starts, "line")]
    listed = lexicon.headings.outermost(lexicon.headings.find(layout, words, starts))
    is_heading, body = _set_as_headings(layout, listed.first, listed.stop)
    is_heading &= listed.have(*lexicon.sections)
    known, body = listed[is_heading], body[is_heading]
    section = _sections(known, lexicon)
    opens = (section != SUBHEADING).to_numpy()
    first, stop, body = known.first[opens], known.stop[opens], body[opens]

    # A heading that no list has still ends the section above it, unless it is written more modestly.
    unknown, apart = _titles(layout)
    loud = (
        layout.has(unknown.first, "capitals") | ~layout.has(last_of(first, unknown.first), "capitals") | apart
    )
    loud &= (next_of(known.first, unknown.first) >= unknown.stop) & ~among(names, unknown.first)
    closes = next_of(merged(np.flatnonzero(layout.opens_text), first, unknown.first[loud]), first + 1)

    lines = layout.lines[layout.is_break[layout.lines]]
    runs_on = (layout.after_full_line(lines) | layout.has(lines, "bullet")) & ~among(
        layout.labels.first, lines
    )
    line_end = np.where(layout.has(body, "line"), closes, next_of(lines[~runs_on], body + 1))
    holds = earliest(closes, line_end, next_of(layout.all("blank"), body + 1))
    answer = body + (layout.has(body, "comma") & ~layout.has(body, "line"))
    is_empty = among(merged(lexicon.headings.find(layout, words, answer).having(NOTHING).first), answer)
    holds = np.where(is_empty, earliest(holds, next_of(layout.breaks, answer + 1)), holds)
    end = layout.tokens.end
    return layout.characters_of(first, stop).with_columns(
        section=section.filter(opens), closes=end[closes - 1], holds=end[holds - 1]
    )


def section_names(labels: pl.Series, lexicon: Lexicon) -> pl.Series:
    """The section that each of a source's labels is a heading of, or NULL."""
    distinct = labels.unique().drop_nulls()
    if distinct.is_empty():
        return labels
    layout = Layout(TextBatch(distinct.str.replace_all(r"(\p{Ll})(\p{Lu})|_", "$1 $2")))
    words = lexicon.headings.encode(layout, spellings(layout.tokens))
    found = lexicon.headings.find(layout, words, np.flatnonzero(layout.opens_text[:-1]))
    found = lexicon.headings.outermost(found[layout.opens_text[found.stop]])
    named = distinct.gather(layout.tokens.doc[found.first])
    return labels.replace_strict(named, _sections(found, lexicon), default=None, return_dtype=pl.String)


def _set_as_headings(layout: Layout, first: Places, stop: Places) -> tuple[Mask, Places]:
    """Whether each run of words is set out as a heading, and where the text under it would start."""
    has = layout.has
    before, body = first, stop
    colon = np.zeros(len(first), dtype=np.bool_)
    for _ in range(_MOST_MARKS):
        before = before - (~has(before, "line") & ~has(before - 1, "letters"))
        is_mark = has(body, "colon", "bullet", "closer") & ~has(body, "line")
        colon |= is_mark & has(body, "colon")
        body = body + is_mark
    # "一、" numbers a Chinese heading.
    numbered = has(before - 1, "han") & has(before - 1, "line") & has(before, "divides")
    opens_line = (has(before, "line") | numbered) & (layout.is_break[before] | ~has(first, "small"))
    # Notes that have lost their line ends run a heading on from the last word: "no rash Plan: rest".
    after_word = has(first - 1, "digits", "closer", "small") & ~has(first - 1, "connector")
    runs_on = (after_word & has(first, "capital") | has(first, "han")) & ~has(first, "tight")
    after_marks = has(first - 1, "bullet") & ~has(first - 2, "letters")
    labels = colon & (opens_line | layout.opens_field(first) | runs_on | after_marks)

    alone = opens_line & has(body, "line") & (layout.is_break[body] | ~has(first, "small"))
    after = np.minimum(stop + 1, layout.size)
    dashed = opens_line & has(stop, "hyphen") & ~has(after, "tight")
    bracketed = has(first - 1, "opener") & has(first, "tight") & has(first, "han") & has(stop, "closer")
    # Exports that turn line ends into commas leave "none.,CURRENT MEDICATIONS,1. Aspirin".
    exported = has(first - 1, "comma") & has(first, "tight") & has(first - 2, "stop") & has(first, "capitals")
    exported |= layout.opens_text[first] & has(first, "capitals")
    exported &= has(stop, "comma") & ~has(stop, "line")
    return labels | alone | dashed | bracketed & ~has(stop, "line") | exported, body


def _titles(layout: Layout) -> tuple[Spans, Mask]:
    """Whatever looks like a heading, and whether it has a line to itself below a blank one."""
    has = layout.has
    labelled = layout.opens_field(layout.labels.first) & ~has(layout.labels.first, "small", "hyphen")
    first, colon = layout.labels.first[labelled], layout.labels.stop[labelled]
    lines, below = layout.lines[:-1], layout.lines[1:]
    stressed = has(lines, "capitals") & has(below - 1, "capitals") | has(lines, "hash")
    titles = stressed & has(lines, "blank") & (below - lines <= _LONGEST_TITLE)
    apart = np.append(has(first, "blank") & has(colon + 1, "line"), titles[titles])
    return Spans(np.append(first, lines[titles]), np.append(colon, below[titles])), apart


def _sections(found: Marks[str], lexicon: Lexicon) -> pl.Series:
    """Each heading's section, or NULL if it has none. The last to list it holds: the user's."""
    number = np.full(len(found.first), len(lexicon.sections))
    for row, name in enumerate(lexicon.sections):
        if name in found.roles:
            number[found.roles[name][found.entry]] = row
    return pl.Series([*lexicon.sections, None], dtype=pl.String).gather(number)
