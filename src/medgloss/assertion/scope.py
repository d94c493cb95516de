"""Which mentions each cue reaches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from medgloss.assertion.grammar import LONGEST_SCOPE, Grammar
from medgloss.assertion.layout import Layout
from medgloss.assertion.lexicon import Rule
from medgloss.assertion.phrases import Marks
from medgloss.assertion.places import (
    NOWHERE,
    Mask,
    Places,
    Spans,
    among,
    earliest,
    last_of,
    latest,
    next_of,
    ranges,
)

# The most tokens between a name and the edge of its item in a list. Further off, it is another matter.
_LONGEST_ITEM = 8


@dataclass(frozen=True)
class Reached:
    """Mentions, as row numbers, each with the tokens of a cue that reaches it."""

    rule: Rule
    mention: Places
    cue: Spans


@dataclass(frozen=True)
class Scopes:
    """`mentions` are in text order."""

    layout: Layout
    grammar: Grammar
    rules: Sequence[Rule]
    mentions: Spans

    def reached(self) -> Iterator[Reached]:
        for rule in (each for each in self.rules if each.reaches):
            cues = self.grammar.cues.having(rule)
            if len(cues.first):
                follow = self._backward if rule.role.startswith("after_") else self._forward
                cue, mention = follow(rule, cues)
                yield Reached(rule, mention, Spans(cues.first[cue], cues.stop[cue]))

    def _forward(self, rule: Rule, cues: Marks[Rule]) -> tuple[Places, Places]:
        layout, grammar, start = self.layout, self.grammar, cues.stop
        if rule.role == "before_name":
            end = earliest(grammar.past_fillers(start, 1) + 1, next_of(grammar.breaks, start))
        else:
            heads = layout.has(start, "colon") & ~layout.opens_text[start]
            # Exports that turn line ends into commas leave "Denies:,fever".
            start = (
                start
                + heads
                + (heads & layout.has(start + heads, "comma") & ~layout.opens_text[start + heads])
            )
            end = self._end_of_clause(rule, cues, start, heads)
        is_list = rule.role in ("before_phrase", "before_list")
        if is_list:
            end = self._end_of_list(rule, cues, start, end)
        # A cue that is part of a name stays within it, though "history of gout" may also open a list.
        negates = rule.flag == "negated"
        named = grammar.in_name[cues.first] | grammar.in_name[cues.stop] & negates
        end = np.where(named, earliest(end, grammar.edge(cues.stop, 1)), end)

        # The last word of "does not smoke" may be a name.
        cue, mention = ranges(*self.mentions.first.searchsorted([cues.first + 1 if negates else start, end]))
        first, start = self.mentions.first[mention], start[cue]
        kept = self.mentions.stop[mention] >= cues.stop[cue]
        item = latest(start, last_of(grammar.separators, first) + 1, last_of(layout.lines, first + 1))
        kept &= first - item <= (_LONGEST_ITEM if is_list else 2 * _LONGEST_ITEM)
        if is_list:
            kept &= ~grammar.paused(start, first) & self._is_head(rule, mention)
        return cue[kept], mention[kept]

    def _end_of_clause(self, rule: Rule, cues: Marks[Rule], start: Places, heads: Mask) -> Places:
        layout, grammar = self.layout, self.grammar
        end = next_of(grammar.breaks, start + layout.after_full_line(start))
        lists = np.flatnonzero(heads & layout.has(start, "line") & ~layout.opens_text[start])
        if len(lists):
            end[lists] = self._end_of_lines(start[lists])
        closer = next_of(grammar.closers, start)
        end = earliest(
            end,
            start + LONGEST_SCOPE,
            np.where(closer < next_of(grammar.openers, start), closer, NOWHERE),
            next_of(grammar.turns, start),
        )
        if not rule.is_cue:
            return end
        end = earliest(end, next_of(grammar.of("ends", rule.flag), start))
        # The next such cue takes over, which keeps the work in step with the text.
        end = earliest(end, next_of(cues.first[~grammar.in_name[cues.first]], start))
        return end if rule.role != "before_clause" else earliest(end, next_of(self._fresh(rule), start))

    def _end_of_list(self, rule: Rule, cues: Marks[Rule], start: Places, end: Places) -> Places:
        grammar = self.grammar
        end = earliest(end, next_of(grammar.stops, start))
        if rule.role == "before_phrase":
            end = earliest(end, next_of(grammar.dividers, start))
        # In "no fever, cough is worse", the last item is the verb's subject. In "those without fever and
        # cough were", the whole list is part of it.
        verb, opening = next_of(grammar.verbs, start), last_of(grammar.breaks, cues.first + 1)
        in_subject = (last_of(grammar.pauses, start) >= opening) & (last_of(grammar.verbs, start) < opening)
        last = last_of(grammar.separators, verb)
        cuts = among(grammar.commas, last) | among(grammar.ands, last) & ~in_subject
        end = np.where(verb < end, np.where(cuts & (last >= start), last, verb), end)
        # A list that closes with ", or" is all of one piece, however its items open.
        closing = last_of(grammar.ors[among(grammar.commas, grammar.ors - 1)], end)
        return earliest(end, next_of(self._fresh(rule), latest(start, closing + 2)))

    def _end_of_lines(self, start: Places) -> Places:
        """Where the list of short lines or bullets that opens at each place ends."""
        layout = self.layout
        lines, below = layout.lines[:-1], layout.lines[1:]
        bulleted = layout.has(lines, "bullet", "digits")
        after_bullet = np.roll(bulleted, 1) & ~layout.has(lines - 1, "colon")
        short = (below - lines <= _LONGEST_ITEM) & ~layout.has(below - 1, "stop") & ~after_bullet
        is_item = (bulleted | short | ~layout.is_break[lines]) & ~layout.has(lines, "blank")
        others = np.append(lines[~is_item], layout.size)
        return np.where(
            is_item[lines.searchsorted(start)],
            next_of(others, start + 1),
            next_of(self.grammar.breaks, start + 1),
        )

    def _fresh(self, rule: Rule) -> Places:
        """The items that open in a way of their own, as in "no fracture, mild swelling"."""
        first = self.grammar.of("fresh", rule.flag)
        return first[among(self.grammar.dividers, first - 1)]

    def _backward(self, rule: Rule, cues: Marks[Rule]) -> tuple[Places, Places]:
        grammar, mentions, end = self.grammar, self.mentions, cues.first
        start = latest(last_of(grammar.breaks, end + 1), last_of(end, end), end - LONGEST_SCOPE)
        if rule.role != "after_name":
            start = self._start_of_list(rule, start, end)
        named = grammar.in_name[cues.first] | grammar.in_name[cues.stop]
        start = np.where(named, latest(start, grammar.edge(end, -1)), start)

        cue, mention = ranges(*mentions.first.searchsorted([start, end]))
        first, stop, start, end = mentions.first[mention], mentions.stop[mention], start[cue], end[cue]
        kept = stop <= end
        if rule.role == "after_name":
            kept &= stop > grammar.past_fillers(end - 1, -1)
        else:
            item = earliest(end, next_of(grammar.separators, stop))
            kept &= (
                ~grammar.paused(start, first) & (item - stop <= _LONGEST_ITEM) & self._is_head(rule, mention)
            )
        return cue[kept], mention[kept]

    def _start_of_list(self, rule: Rule, start: Places, end: Places) -> Places:
        grammar = self.grammar
        opener = last_of(grammar.openers, end)
        bounds = (grammar.turns, grammar.stops, grammar.of("ends", rule.flag), self._predicates)
        start = latest(
            start,
            np.where(opener > last_of(grammar.closers, end), opener, 0),
            *(last_of(b, end) for b in bounds),
        )
        verb, last = last_of(grammar.verbs, end), last_of(grammar.separators, end)
        if rule.role == "after_phrase":
            return latest(start, verb, last_of(grammar.dividers, end), last_of(grammar.pauses, end) + 1)
        # Only the last item is the subject in "had fever and gout was excluded" and "given fever, gout was".
        cuts = among(grammar.commas, last) | among(grammar.ands, last) & (verb >= start)
        return latest(start, verb, np.where(cuts, last, 0))

    @cached_property
    def _predicates(self) -> Places:
        """The last tokens of the cues that close a statement. Chinese stacks them: 过敏史."""
        cues = self.grammar.cues.having(*(rule for rule in self.rules if rule.role == "after_list"))
        return np.sort(cues.stop[~self.layout.has(cues.first, "han")] - 1)

    def _is_head(self, rule: Rule, mention: Places) -> Mask:
        """Whether each mention is what its phrase is about, which gout is not in "no gout medication"."""
        stop = self.mentions.stop[mention]
        return np.asarray(~among(self.grammar.of("heads", rule.flag), stop) | self.layout.is_break[stop])
