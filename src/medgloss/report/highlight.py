"""A text with its mentions highlighted, as HTML that needs no script."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from importlib.resources import files
from typing import Any, NamedTuple

from medgloss.assertion.options import FLAGS

Mention = Mapping[str, Any]

# As many as highlight.css has. Further labels are grey.
N_COLOURS = 8


class _Mark(NamedTuple):
    end: int
    attributes: str


def style() -> str:
    return (files("medgloss.report") / "highlight.css").read_text("utf-8")


def document_html(text: str, mentions: Iterable[Mention], title: str = "") -> str:
    """A fragment that brings its own style, for a notebook."""
    rows = list(mentions)
    colours = colours_of(sorted({row.get("label") or "" for row in rows}))
    # Notebooks typeset whatever stands between dollar signs, unless these classes forbid it.
    return (
        f'<style>{style()}</style><div class="tex2jax_ignore mathjax_ignore">'
        + (f"<strong>{escape(title)}</strong>" if title else "")
        + f"{highlight(text, rows, colours)}</div>"
    )


def colours_of(labels: Iterable[str]) -> dict[str, int]:
    """A colour for each of the first labels."""
    return dict(zip(labels, range(N_COLOURS), strict=False))


def highlight(text: str, mentions: Iterable[Mention], colours: Mapping[str, int]) -> str:
    """A mark for each span in rows of the `mentions` view. One that crosses another's end is cut there."""
    spans: defaultdict[tuple[int, int], list[Mention]] = defaultdict(list)
    for mention in mentions:
        start, end = mention["start_char"], min(mention["end_char"], len(text))
        if 0 <= start < end:
            spans[start, end].append(mention)
    opening: defaultdict[int, list[_Mark]] = defaultdict(list)
    for (start, end), rows in spans.items():
        opening[start].append(_Mark(end, _attributes(rows, colours)))

    parts = ['<div class="medgloss-text" dir="auto">']
    stack: list[_Mark] = []
    written = 0
    for edge in sorted({len(text)}.union(*spans)):
        parts.append(_escaped(text[written:edge]))
        written = edge
        depth = next((depth for depth, mark in enumerate(stack) if mark.end == edge), len(stack))
        cut = [mark for mark in stack[depth:] if mark.end > edge]
        parts.append("</mark>" * (len(stack) - depth))
        stack[depth:] = sorted(cut + opening[edge], reverse=True)
        parts += (f"<mark {mark.attributes}>" for mark in stack[depth:])
    return "".join(parts) + "</div>"


def _attributes(rows: Sequence[Mention], colours: Mapping[str, int]) -> str:
    first = rows[0]
    flags = [flag for flag in FLAGS if any(row.get(flag) for row in rows)]
    lines = [
        *map(_concept, rows),
        ", ".join(dict.fromkeys(row["label"] for row in rows if row.get("label"))),
        ", ".join(flags) + (f" (cue: {first['cue']})" if flags and first.get("cue") else ""),
        f"section: {first['section']}" if first.get("section") else "",
    ]
    classes = [
        f"c{colours.get(first.get('label') or '', '')}",
        *flags,
        *["affirmed"] * bool(first.get("affirmed")),
    ]
    details = _escaped("\n".join(filter(None, lines)))
    return f'class="{" ".join(classes)}" tabindex="0" data-details="{details}"'


def _concept(row: Mention) -> str:
    if row.get("concept_id") is None:
        return "no concept"
    score = "" if row.get("score") is None else f"score {row['score']:.2f}"
    return " · ".join(filter(None, (row.get("concept_name"), row["concept_id"], score)))


def _escaped(text: str) -> str:
    # Parsers of HTML drop NUL, and turn a carriage return into a line feed.
    return escape(text).replace("\0", "\ufffd").replace("\r", "&#13;")
