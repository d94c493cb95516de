"""The cues of a batch, and the words and marks around them that bound their scopes."""

from functools import cache

import numpy as np
import polars as pl

from medgloss.assertion.layout import Layout
from medgloss.assertion.lexicon import Lexicon, Rule
from medgloss.assertion.phrases import Marks
from medgloss.assertion.places import Mask, Places, Spans, among, covering, last_of, merged, next_of

# In tokens. It bounds the work for one cue.
LONGEST_SCOPE = 150
_LONGEST_NAME = 40
_MOST_FILLERS = 3


class Grammar:
    """Each attribute of places is named for a key of `[grammar]` in the cue lists, or merges some."""

    def __init__(
        self,
        layout: Layout,
        spelt: pl.Series,
        lexicon: Lexicon,
        *,
        names: Spans,
        defined: Spans,
        headings: Places,
        flagged: Places,
    ) -> None:
        """`defined` are the uses of abbreviations, which are no cues: "NO" may be nitric oxide.

        `flagged` are the names to which a section gives a flag.
        """
        size = layout.size + 1
        words = lexicon.cues.encode(layout, spelt)
        words[covering(defined, size)] = 0
        self._words, self._phrases = words, lexicon.cues
        self.in_name = covering(Spans(names.first + 1, names.stop), size)
        self.breaks = merged(layout.breaks[~self.in_name[layout.breaks]], headings)

        found = lexicon.cues.find(layout, words, np.flatnonzero(words > 0))
        found = found[covering(self._around(found, layout, lexicon, flagged), size)[found.first]]
        self._marks = lexicon.cues.outermost(found)
        self.cues = self._marks.having(*(rule for rule in lexicon.rules if rule.reaches))
        # A phrase that only bounds one flag hides no grammar from the others: the "with" of "treated with".
        shared = [rule for rule in lexicon.rules if rule.is_cue or not rule.flag]
        own = set(lexicon.rules).difference(shared)
        common = self._bounding(
            lexicon.cues.outermost(found[found.have(*shared) | ~found.have(*own)]), layout
        )
        bounds = self._bounding(self._marks, layout)
        self.of = cache(lambda role, flag=None: (bounds if flag else common).having(Rule(role, flag)).first)

        self.turns, self.stops, self.pauses = map(self.of, ("turn", "stop", "pause"))
        self.commas, self.ands, self.ors = map(self.of, ("comma", "and", "or"))
        self.dividers = merged(self.commas, self.ands)
        self.separators = merged(self.dividers, self.ors)
        name_ends = np.sort(names.stop[~self.in_name[names.stop]], kind="stable")
        past = name_ends[layout.has(name_ends, "past") & ~layout.has(name_ends, "tight")]
        self.verbs = merged(self.of("verb"), past[~among(self._marks.first, past)])
        # "No pain with coughing or sneezing" denies neither.
        self._resumes = merged(self.commas, self.ors[~among(name_ends, self.ors)])
        self.openers, self.closers = layout.all("opener"), layout.all("closer")

    def holding(self, role: str, spans: Spans) -> Mask:
        """Whether each span holds a phrase of the role."""
        return next_of(self._marks.having(Rule(role)).first, spans.first) < spans.stop

    def paused(self, start: Places, at: Places) -> Mask:
        """Whether a preposition since `start` has turned to another matter: "no relief with aspirin"."""
        pause = last_of(self.pauses, at)
        return (pause >= start) & (pause > last_of(self._resumes, at))

    def past_fillers(self, at: Places, step: int) -> Places:
        for _ in range(_MOST_FILLERS):
            at = at + step * self._phrases.is_filler(self._words[at])
        return at

    def edge(self, at: Places, step: int) -> Places:
        """The nearest place in that direction that is inside no name."""
        for _ in range(_LONGEST_NAME):
            inside = self.in_name[at]
            if not inside.any():
                break
            at = at + step * inside
        return at

    def _bounding(self, marks: Marks[Rule], layout: Layout) -> Marks[Rule]:
        """The "in" of "in-stent" and the "with" of a concept's name bound nothing."""
        stop = marks.stop
        hyphenated = layout.has(stop, "hyphen") & layout.has(stop, "tight") & layout.has(stop - 1, "letters")
        return marks[np.flatnonzero(~self.in_name[marks.first] & ~hyphenated)]

    def _around(self, found: Marks[Rule], layout: Layout, lexicon: Lexicon, flagged: Places) -> Spans:
        """Where grammar matters. Most sentences have no cue, and their words need no further look."""
        cues = found.having(*(rule for rule in lexicon.rules if rule.is_cue))
        # A cue before a colon or a line end may reach the lines below it.
        goes_on = layout.has(cues.stop, "colon", "line") & ~layout.opens_text[cues.stop]
        last = np.minimum(cues.stop + goes_on * LONGEST_SCOPE, layout.size)
        first, stop = np.append(cues.first, flagged), np.append(last, flagged + 1)
        return Spans(last_of(self.breaks, first + 1), next_of(self.breaks, stop))
