"""How far each cue reaches."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from medgloss.assertion.layout import Layout, Mask, Places, last_of, next_of, ranges
from medgloss.assertion.lexicon import Lexicon, Rule
from medgloss.assertion.phrases import Marks

# In tokens. The first bounds the work for a cue, and the second is the longest wording before a name in
# one item of a list.
_LONGEST_SCOPE = 150
_LONGEST_ITEM = 10
_LONGEST_NAME = 40


@dataclass(frozen=True)
class Spans:
    """Mentions in text order, as the tokens from `first` up to `stop`."""

    first: Places
    stop: Places


@dataclass(frozen=True)
class Reached:
    """Mentions, as row numbers, each with the tokens of a cue that reaches it."""

    rule: Rule
    mention: Places
    first: Places
    stop: Places


class Scopes:
    """The cues of a batch, and the words and marks that bound them."""

    def __init__(
        self, layout: Layout, spelt: pl.Series, lexicon: Lexicon, mentions: Spans, defined: Spans
    ) -> None:
        """`defined` are the uses of abbreviations, which are no cues: "NO" may be nitric oxide."""
        self._layout, self._mentions, self._rules = layout, mentions, lexicon.rules
        self._end = layout.size
        words = lexicon.cues.encode(layout, spelt)
        words[ranges(defined.first, defined.stop)[1]] = 0
        self._is_filler = lexicon.cues.is_filler(words)
        self._in_name = np.zeros(layout.size + 1, dtype=np.bool_)
        self._in_name[ranges(mentions.first + 1, mentions.stop)[1]] = True
        self._ends_name = np.zeros_like(self._in_name)
        self._ends_name[mentions.stop] = True
        self._breaks = layout.breaks[~self._in_name[layout.breaks]]

        sentences = np.unique(np.searchsorted(layout.breaks, [mentions.first, mentions.stop - 1], "right"))
        # A cue that ends in a colon may head the lines below it.
        headed = np.searchsorted(layout.breaks, layout.labels.colon, "right")
        sentences = np.union1d(sentences, np.concatenate([headed, sentences[sentences > 1] - 1]))
        starts = ranges(
            layout.breaks[sentences - 1], layout.breaks[np.minimum(sentences, len(layout.breaks) - 1)]
        )[1]
        self._marks = marks = lexicon.cues.find(layout, words, starts)
        self._cues = marks.having(*(rule for rule in self._rules if rule.flag))

        # The "in" of "in-stent" and the "with" of a concept's name bound nothing.
        hyphenated = layout.has(marks.stop, "hyphen") & layout.has(marks.stop, "tight")
        hyphenated &= layout.has(marks.stop - 1, "letters")
        self._grammar = marks[~self._in_name[marks.first] & ~hyphenated]
        self._turns, self._stops, self._pauses, self._commas, self._ands, self._ors = (
            self._grammar.having(Rule(role)).first for role in ("turn", "stop", "pause", "comma", "and", "or")
        )
        past = mentions.stop[layout.has(mentions.stop, "past") & ~self._in_name[mentions.stop]]
        unlisted = past[next_of(marks.first, past, self._end) != past]
        self._verbs = np.union1d(self._grammar.having(Rule("verb")).first, unlisted)
        self._dividers = _merged(self._commas, self._ands)
        self._separators = _merged(self._dividers, self._ors)
        # "No pain with coughing or sneezing" denies neither.
        self._resumes = _merged(self._commas, self._ors[~self._ends_name[self._ors]])
        self._openers, self._closers = layout.all("opener"), layout.all("closer")

    def reached(self) -> Iterator[Reached]:
        for rule in self._rules:
            if rule.is_cue or rule.role == "exempts":
                cues = self._cues.having(rule)
                if len(cues.first):
                    follow = self._backward if rule.role.startswith("after_") else self._forward
                    cue, mention = follow(rule, cues)
                    yield Reached(rule, mention, cues.first[cue], cues.stop[cue])

    def naming(self, role: str) -> Mask:
        """Whether each mention holds a phrase of the role."""
        first = next_of(self._marks.having(Rule(role)).first, self._mentions.first, self._end)
        return first < self._mentions.stop

    def _forward(self, rule: Rule, cues: Marks[Rule]) -> tuple[Places, Places]:
        layout, mentions, start = self._layout, self._mentions, cues.stop
        # Exports that turn line ends into commas leave "Denies:,fever".
        heads = layout.has(start, "colon") & ~layout.opens_text[start] & (rule.role != "before_name")
        start = start + heads
        start = start + (heads & layout.has(start, "comma"))
        if rule.role == "before_name":
            end = self._past_fillers(start, 1) + 1
            end = np.minimum(end, self._next(self._breaks, start))
        else:
            end = self._end_of_scope(rule, cues, start, heads)
        # A cue that is part of a name stays within it, though "history of gout" may also open a list.
        named = self._in_name[cues.first] & layout.has(cues.first, "letters")
        named |= self._in_name[cues.stop] & (rule.flag == "negated")
        end = np.where(named, np.minimum(end, self._edge(cues.stop, 1)), end)

        cue, mention = ranges(*np.searchsorted(mentions.first, [start, end]))
        if rule.role not in ("before_phrase", "before_list"):
            return cue, mention
        first, start = mentions.first[mention], start[cue]
        item = np.maximum.reduce([start, last_of(self._separators, first), last_of(layout.lines, first + 1)])
        kept = ~self._paused(start, first) & (first - item <= _LONGEST_ITEM) & self._is_head(rule, mention)
        return cue[kept], mention[kept]

    def _end_of_scope(self, rule: Rule, cues: Marks[Rule], start: Places, heads: Mask) -> Places:
        layout = self._layout
        inner = np.minimum(start, self._end - 1)
        end = self._next(self._breaks, start + (layout.after_full_line(inner) & (start == inner)))
        lists = np.flatnonzero(heads & layout.has(start, "line") & ~layout.opens_text[start])
        if len(lists):
            end[lists] = self._end_of_lines(start[lists])
        closer = self._next(self._closers, start)
        bracketed = np.where(closer < self._next(self._openers, start), closer, self._end)
        own = self._grammar.having(Rule("ends", rule.flag)).first if rule.is_cue else self._turns
        ends = [
            end,
            bracketed,
            start + _LONGEST_SCOPE,
            self._next(self._turns, start),
            self._next(own, start),
        ]
        fresh = self._grammar.having(Rule("fresh", rule.flag)).first
        ends.append(self._next(self._opening_items(fresh), start))
        if rule.role in ("before_clause", "exempts"):
            return np.asarray(np.minimum.reduce(ends))

        ends += [self._next(self._stops, start), self._next(self._fresh_items(rule), start)]
        if rule.role == "before_phrase":
            ends.append(self._next(self._dividers, start))
        end = np.minimum.reduce(ends)
        # In "no fever, cough is worse", the last item is the verb's subject. In "those without fever and
        # cough were", the whole list is part of it.
        verb = self._next(self._verbs, start)
        opening = last_of(self._breaks, cues.first + 1)
        in_subject = (last_of(self._pauses, start) >= opening) & (last_of(self._verbs, start) < opening)
        last = last_of(self._separators, verb)
        cuts = (last == last_of(self._commas, verb)) | (last == last_of(self._ands, verb)) & ~in_subject
        return np.where(verb < end, np.where(cuts & (last >= start), last, verb), end)

    def _backward(self, rule: Rule, cues: Marks[Rule]) -> tuple[Places, Places]:
        mentions, end = self._mentions, cues.first
        opening = last_of(self._breaks, end + 1)
        start = np.maximum(opening, end - _LONGEST_SCOPE)
        if rule.role != "after_name":
            start = np.maximum(start, self._start_of_scope(rule, end))
        named = self._in_name[cues.first] | self._in_name[cues.stop]
        start = np.where(named, np.maximum(start, self._edge(end, -1)), start)

        cue, mention = ranges(*np.searchsorted(mentions.first, [start, end]))
        first, stop, start, end = mentions.first[mention], mentions.stop[mention], start[cue], end[cue]
        kept = stop <= end
        if rule.role == "after_name":
            kept &= stop > self._past_fillers(end - 1, -1)
        else:
            item = np.minimum(end, self._next(self._separators, stop))
            kept &= (
                ~self._paused(start, first) & (item - stop <= _LONGEST_ITEM) & self._is_head(rule, mention)
            )
        return cue[kept], mention[kept]

    def _start_of_scope(self, rule: Rule, end: Places) -> Places:
        opener = last_of(self._openers, end)
        bracketed = np.where(opener > last_of(self._closers, end), opener, 0)
        own = self._grammar.having(Rule("ends", rule.flag)).first
        answered = self._cues.having(*(each for each in self._rules if each.role == "after_list"))
        answered = answered[~self._layout.has(answered.first, "han")].stop - 1
        bounds = (self._turns, self._stops, own, np.sort(answered))
        start = np.maximum.reduce(
            [bracketed, last_of(self._breaks, end + 1), *(last_of(b, end) for b in bounds)]
        )
        verb, last = last_of(self._verbs, end), last_of(self._separators, end)
        if rule.role == "after_phrase":
            return np.asarray(
                np.maximum.reduce([start, verb, last_of(self._dividers, end), last_of(self._pauses, end) + 1])
            )
        # Only the last item is the subject in "had fever and gout was excluded" and "given fever, gout was".
        cuts = (last == last_of(self._commas, end)) | (last == last_of(self._ands, end)) & (verb >= start)
        return np.asarray(np.maximum.reduce([start, verb, np.where(cuts, last, 0)]))

    def _end_of_lines(self, start: Places) -> Places:
        """Where the list of short lines or bullets that opens at each place ends."""
        layout = self._layout
        lines = layout.lines[:-1]
        bulleted = layout.has(lines, "bullet", "digits")
        short = (np.diff(layout.lines) <= _LONGEST_ITEM) & ~layout.has(layout.lines[1:] - 1, "stop")
        is_item = (bulleted | ~layout.is_break[lines] | short & ~np.roll(bulleted, 1)) & ~layout.has(
            lines, "blank"
        )
        below = self._next(lines[~is_item], start + 1)
        return np.where(is_item[np.searchsorted(lines, start)], below, self._next(self._breaks, start + 1))

    def _fresh_items(self, rule: Rule) -> Places:
        """The items that have another flag's cue to themselves, as in "no fracture, possible sprain"."""
        others = (each for each in self._rules if each.role.startswith("before_") and each.flag != rule.flag)
        return self._opening_items(self._cues.having(*others).first)

    def _opening_items(self, first: Places) -> Places:
        return np.asarray(first[last_of(self._dividers, first) == first - 1])

    def _paused(self, start: Places, first: Places) -> Mask:
        """Whether a preposition has turned to another matter, as in "no relief with aspirin"."""
        pause = last_of(self._pauses, first)
        return (pause >= start) & (pause > last_of(self._resumes, first))

    def _is_head(self, rule: Rule, mention: Places) -> Mask:
        """Whether each mention is what its phrase is about, which gout is not in "no gout medication"."""
        stop = self._mentions.stop[mention]
        heads = self._grammar.having(Rule("heads", rule.flag)).first
        return self._next(heads, stop) != stop

    def _past_fillers(self, at: Places, step: int) -> Places:
        for _ in range(3):
            at = at + step * self._is_filler[at]
        return at

    def _edge(self, at: Places, step: int) -> Places:
        """The nearest place in that direction that is inside no name."""
        for _ in range(_LONGEST_NAME):
            inside = self._in_name[at]
            if not inside.any():
                break
            at = at + step * inside
        return at

    def _next(self, places: Places, at: Places) -> Places:
        return next_of(places, at, self._end)


def _merged(*places: Places) -> Places:
    return np.sort(np.concatenate(places), kind="stable")
