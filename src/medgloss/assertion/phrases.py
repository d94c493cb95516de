"""Finding thousands of short phrases in a batch's tokens at once."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from medgloss.assertion.layout import Layout
from medgloss.assertion.patterns import Pattern, parse
from medgloss.assertion.places import NOWHERE, Mask, Places, last_of, ranges
from medgloss.text.tokens import Tokens, tokenize

Words = tuple[str, ...]
# A state of the trie; whether the phrase must open a field, and close one; the primer it needs, and is.
_Entry = tuple[int, bool, bool, int, int]

# Chinese ends a clause with the comma that English lists with, whichever width it is typed in.
_CHINESE_COMMA = "，"
_NO_PRIMER = -1
_LONGEST_PHRASE = 32
_FILTER_SLOTS = 1 << 19


def spellings(tokens: Tokens) -> pl.Series:
    """Each vocabulary entry as lists spell it: small and narrow, with 1900 for a year and 0 for a number."""
    word = pl.col("word")
    narrow = word.str.normalize("NFKC").str.to_lowercase().str.replace_many(list("’‐‑–—−"), list("'-----"))
    return tokens.vocabulary.select(
        pl.when(word == _CHINESE_COMMA)
        .then(word)
        .when(word.str.contains(r"^(?:19|20)\d\d$"))
        .then(pl.lit("1900"))
        .when(word.str.contains(r"^\d"))
        .then(pl.lit("0"))
        .otherwise(narrow)
    ).to_series()


def split_words(phrases: Sequence[str]) -> list[Words]:
    tokens = tokenize(pl.Series(phrases, dtype=pl.String))
    words = spellings(tokens).gather(tokens.entry).to_list()
    bounds = np.searchsorted(tokens.doc, np.arange(len(phrases) + 1)).tolist()
    return [tuple(words[first:stop]) for first, stop in pairwise(bounds)]


def bare(words: Words) -> Words:
    """A phrase without its punctuation, if it has anything else."""
    return tuple(word for word in words if word[-1].isalnum()) or words


@dataclass(frozen=True)
class Marks[Role: Hashable]:
    """Phrases found in a batch. Each is the tokens from `first` up to `stop`."""

    first: Places
    stop: Places
    entry: Places
    roles: Mapping[Role, Mask]

    def __getitem__(self, rows: Mask | Places) -> "Marks[Role]":
        return Marks(self.first[rows], self.stop[rows], self.entry[rows], self.roles)

    def have(self, *roles: Role) -> Mask:
        """Whether each mark has any of the roles."""
        tables = [self.roles[role] for role in roles if role in self.roles]
        return np.asarray(np.any(tables, axis=0)[self.entry] if tables else self.entry < 0)

    def having(self, *roles: Role) -> "Marks[Role]":
        return self[np.flatnonzero(self.have(*roles))]


class Phrases[Role: Hashable]:
    """A trie of words, walked from every place at once. `fillers` may stand anywhere inside a phrase.

    An entry is a phrase with its conditions. A phrase that is `off` loses its roles in `switchable`.
    """

    def __init__(
        self,
        patterns: Iterable[tuple[str, Role]],
        classes: Mapping[str, Sequence[str]],
        *,
        fillers: Sequence[str] = (),
        off: Collection[Words] = (),
        switchable: Collection[Role] = (),
    ) -> None:
        self._ids = {word: number for number, word in enumerate(dict.fromkeys(fillers), 1)}
        self._n_fillers = len(self._ids)
        # The step that leads to each state but the root: from a state, by a word.
        steps: dict[tuple[int, int], int] = {}
        entries: dict[_Entry, list[Role]] = {}
        lengths: dict[int, int] = {}
        for words, conditions, role in _phrases(list(patterns), classes):
            state = 0
            for word in words:
                step = state, self._ids.setdefault(word, len(self._ids) + 1)
                state = steps.setdefault(step, len(steps) + 1)
            lengths[state] = min(len(words), _LONGEST_PHRASE)
            roles = entries.setdefault((state, *conditions), [])
            if role is not None and not (off and role in switchable and bare(words) in off):
                roles.append(role)

        self._width = len(self._ids) + 1
        sources, ids = np.array(list(steps), dtype=np.intp).T
        keys = sources * self._width + ids
        self._targets = np.argsort(keys) + 1
        self._keys = np.append(np.sort(keys), NOWHERE)
        # It turns away nearly every step that leads nowhere, before any search.
        self._may_lead = np.zeros(_FILTER_SLOTS, dtype=np.bool_)
        self._may_lead[keys % _FILTER_SLOTS] = True
        self._roots = np.zeros(self._width, dtype=np.intp)
        self._roots[ids[sources == 0]] = np.flatnonzero(sources == 0) + 1
        ordered = sorted(entries)
        states, self._opens, self._closes, self._needs, self._primes = map(
            np.array, zip(*ordered, strict=True)
        )
        self._entry_bounds = np.searchsorted(states, np.arange(len(steps) + 2))
        conditional = self._opens * 1 + self._closes + 2 * (self._needs != _NO_PRIMER)
        self._is_conditional = conditional > 0
        self._weights = np.array([lengths[state] for state in states]) * 5 + conditional
        self._roles: dict[Role, Mask] = defaultdict(lambda: np.zeros(len(ordered), dtype=np.bool_))
        for number, entry in enumerate(ordered):
            for role in entries[entry]:
                self._roles[role][number] = True
        self._roles = dict(self._roles)

    def encode(self, layout: Layout, spelt: pl.Series) -> NDArray[np.int32]:
        """Each token's word number, which is 0 for a word that no phrase has, and for the end."""
        ids = spelt.replace_strict(self._ids, default=0, return_dtype=pl.Int32).to_numpy()
        words = np.append(ids[layout.tokens.entry], np.int32(0))
        commas = layout.all("comma")
        chinese = layout.has(commas - 1, "han") | layout.has(commas + 1, "han")
        words[commas] = np.where(chinese, self._ids.get(_CHINESE_COMMA, 0), self._ids.get(",", 0))
        return words

    def is_filler(self, words: NDArray[np.int32]) -> Mask:
        return np.asarray((words > 0) & (words <= self._n_fillers))

    def find(self, layout: Layout, words: NDArray[np.int32], starts: Places) -> Marks[Role]:
        """Every phrase that begins at one of `starts` and meets its conditions, in no order."""
        first, stop, state = self._walk(layout, words, starts)
        rows, entry = ranges(self._entry_bounds[state], self._entry_bounds[state + 1])
        marks = Marks(first[rows], stop[rows], entry, self._roles)
        kept = self._primes[entry] == _NO_PRIMER
        rows = np.flatnonzero(~kept | self._is_conditional[entry])
        kept[rows] &= self._meets_conditions(layout, marks[rows])
        return marks[np.flatnonzero(kept)]

    def outermost(self, marks: Marks[Role]) -> Marks[Role]:
        """In text order, the marks that lie inside no longer one. Of equals, the most specific."""
        rank = (marks.stop - marks.first) * 256 + self._weights[marks.entry]
        order = np.argsort(marks.first * (_LONGEST_PHRASE + 1) * 256 - rank, kind="stable")
        marks, rank = marks[order], rank[order]
        leads = np.diff(marks.first, prepend=-1) > 0
        leader = np.maximum.accumulate(np.where(leads, np.arange(len(leads)), 0))
        covered = np.maximum.accumulate(np.append(0, marks.stop))[leader]
        return marks[np.flatnonzero((rank == rank[leader]) & (marks.stop > covered))]

    def _walk(
        self, layout: Layout, words: NDArray[np.int32], starts: Places
    ) -> tuple[Places, Places, Places]:
        """The tokens and state of every run that begins a phrase."""
        state = self._roots[words[starts]]
        live = np.flatnonzero(state > 0)
        first, state = starts[live], state[live]
        stop = first + 1
        found = [(first, stop, state)]
        for _ in range(_LONGEST_PHRASE - 1):
            word = words[stop]
            key = state * self._width + word
            live = np.flatnonzero(self._may_lead[key & (_FILTER_SLOTS - 1)] | self.is_filler(word))
            # An answer may follow its question's mark.
            at = stop[live]
            live = live[~layout.is_break[at] | layout.has(at - 1, "asks") & ~layout.has(at, "blank")]
            if not len(live):
                break
            first, stop, state, key = first[live], stop[live], state[live], key[live]
            slot = np.searchsorted(self._keys, key)
            moved = self._keys[slot] == key
            reached = self._targets[slot[moved]]
            found.append((first[moved], stop[moved] + 1, reached))
            # "(a)" is no empty box, and a rule of dashes holds no phrase.
            stays = np.flatnonzero(self.is_filler(words[stop]) & ~layout.has(stop - 1, "opener"))
            stays = stays[~np.all([self.is_filler(words[stop[stays] - back]) for back in (1, 2)], axis=0)]
            live = np.append(np.flatnonzero(moved), stays)
            first, stop, state = first[live], stop[live] + 1, np.append(reached, state[stays])
        first, stop, state = map(np.concatenate, zip(*found, strict=True))
        return first, stop, state

    def _meets_conditions(self, layout: Layout, marks: Marks[Role]) -> Mask:
        met = np.ones(len(marks.first), dtype=np.bool_)
        rows = np.flatnonzero(self._opens[marks.entry])
        met[rows] = layout.opens_field(marks.first[rows])
        rows = np.flatnonzero(self._closes[marks.entry])
        met[rows] &= layout.closes_field(marks.stop[rows])

        is_primer = self._primes[marks.entry] != _NO_PRIMER
        primers = marks[is_primer & met]
        stride = layout.size + 1
        primed_at = np.sort(self._primes[primers.entry] * stride + primers.stop - 1)
        rows = np.flatnonzero(self._needs[marks.entry] != _NO_PRIMER)
        base, first = self._needs[marks.entry[rows]] * stride, marks.first[rows]
        met[rows] &= last_of(primed_at, base + first) >= base + last_of(layout.breaks, first + 1)
        return met


def _phrases[Role: Hashable](
    patterns: Sequence[tuple[str, Role]], classes: Mapping[str, Sequence[str]]
) -> Iterator[tuple[Words, tuple[bool, bool, int, int], Role | None]]:
    """Each phrase, with the conditions of its entry and its role. Primers come last, and have no role."""
    parsed: list[tuple[Pattern, Role | None, int]]
    parsed = [(parse(pattern, classes), role, _NO_PRIMER) for pattern, role in patterns]
    primers = list(dict.fromkeys(each.primer for each, _, _ in parsed if each.primer))
    parsed += [(parse(primer, classes), None, number) for number, primer in enumerate(primers)]
    words = iter(split_words([phrase for each, _, _ in parsed for phrase in each.phrases]))
    for each, role, primes in parsed:
        needs = primers.index(each.primer) if each.primer else _NO_PRIMER
        for phrase in islice(words, len(each.phrases)):
            yield phrase, (each.opens, each.closes, needs, primes), role
