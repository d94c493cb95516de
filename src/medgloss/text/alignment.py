"""Whether words spell out a short form, and which words do.

Each way of drawing the short form's characters from the words has a cost: nothing for an initial, a little
for a letter inside a word, more for a word passed over. The cheapest way wins, if it is cheap enough for
a short form of that length.
"""

import re
from functools import lru_cache

from medgloss.text.function_words import FUNCTION_WORDS

_WORD = re.compile(r"([^\W_\u3000-\u9fff]+(?:['’]s\b)?)")
# A long form reaches past neither a clause's end nor Chinese text.
_BARRIER = re.compile(r"[;:=<>]\s|[\u3000-\u9fff\uff00-\uffef]")
# A chemical's leading locants belong to its name: "1,2-dichloroethane (DCE)".
_LOCANTS = re.compile(r"(?<![\w-])(?:(?:\d+|[A-Za-z])['’]?[,-])+$")
_NUMBERS = {
    word: str(value)
    for words in ("one two three four five six seven eight nine", "i ii iii iv v vi vii viii ix")
    for value, word in enumerate(words.split(), 1)
}
_HALVES = re.compile(r"([A-Z]+(?=[a-z])|[A-Z][a-z]+(?=-))-?(?!s$)([a-z]+|[A-Z])")
_MARKED = re.compile(r"([A-Z][A-Za-z]+?)-?(?:\d|[Xx])")
_GREEK = str.maketrans("αβγδκ", "abgdk")

_INNER_LETTER = 0.4
_WORD_WITHOUT_INITIAL = 1.3
_SKIPPED_WORD = 1.0
_SKIPPED_SMALL_WORD = 0.15
_SKIPPED_LAST_WORD = 1.2
_REORDERED = 1.4
_LOOSE_ALLOWANCE = 0.45
_NEVER = 99.0


def long_form_start(short_form: str, before: str) -> int | None:
    """Where the long form starts in the text `before` the bracket, if that text ends with one."""
    # Words and the gaps between them, in turn. A space parts words, so only the last few runs are split.
    n_words = len(short_form) + 5
    runs = before.rsplit(" ", n_words + 1)
    parts = _WORD.split(before[len(runs[0]) :])
    parts = (parts if len(parts) > 2 * n_words else _WORD.split(before))[-2 * n_words :]
    parts = parts[len(parts) % 2 :]
    if not parts or len(parts[-1]) > 2 or parts[-1].endswith((",", ".")):
        return None
    count = _count_words(short_form, tuple(map(str.lower, parts[::2])))
    if not count:
        return None
    start = len(before) - sum(map(len, parts[-2 * count :]))
    if before[start - 1 : start] in ("-", ",") and (
        locants := _LOCANTS.search(before, max(start - 20, 0), start)
    ):
        start = locants.start()
    elif before[start].isdigit() and before[:start].lower().endswith("type "):
        start -= len("type ")
    long_form = before[start:]
    balanced = long_form.count("(") == long_form.count(")") and long_form.count("[") == long_form.count("]")
    return (
        start if balanced and not _BARRIER.search(long_form) and _is_longer(short_form, long_form) else None
    )


def spells_out(short_form: str, long_form: str) -> bool:
    """Whether all of `long_form` is an expansion of `short_form`."""
    words = tuple(_WORD.findall(long_form.lower()))
    return bool(words) and _is_longer(short_form, long_form) and _count_words(short_form, words) == len(words)


def _is_longer(short_form: str, long_form: str) -> bool:
    return len(long_form) > len(short_form) + 1 and short_form not in long_form.split()


def _count_words(short_form: str, words: tuple[str, ...]) -> int:
    """How many of the last words make the long form; 0 for none."""
    letters = _letters(short_form)
    initials = "".join([word[0] for word in words[-len(letters) :]])
    if initials == letters and words[-len(letters)] not in FUNCTION_WORDS:
        return len(letters)
    if len(letters) < 2:
        return 0
    # Capitals announce an abbreviation, where small letters may be any word in brackets.
    allowance = min(
        0.7 * len(letters) + 0.3 if short_form != short_form.lower() else 0.35 * len(letters), 4.0
    )
    cost, count = min(_in_order(letters, words, allowance), _reordered(letters, words))
    return count if cost <= allowance else _count_loosely(short_form, words)


@lru_cache(maxsize=1 << 14)
def _letters(short_form: str) -> str:
    return "".join(filter(str.isalnum, re.sub(r"(?<=[A-Z])s$", "", short_form))).lower().translate(_GREEK)


def _count_loosely(short_form: str, words: tuple[str, ...]) -> int:
    """Short forms that match all but exactly once their halves are swapped, or a last mark is dropped.

    The first kind is "regulatory T (Treg)", and the second "Spodoptera frugiperda (Sf9)".
    """
    halves = _HALVES.fullmatch(short_form)
    marked = _MARKED.fullmatch(short_form)
    forms = ([halves[2] + halves[1]] if halves else []) + ([marked[1]] if marked else [])
    # A word such as "cells" may follow the swapped halves.
    allowance = _LOOSE_ALLOWANCE + _SKIPPED_LAST_WORD * (len(short_form) > 2 and bool(halves))
    cost, count = min((_in_order(form.lower(), words, allowance) for form in forms), default=(_NEVER, 0))
    return count if cost <= allowance else 0


def _in_order(letters: str, words: tuple[str, ...], allowance: float) -> tuple[float, int]:
    # Walking back from the bracket, `costs[n]` is the cheapest way to have the first n letters left over.
    costs = {len(letters): 0.0}
    best = (_NEVER, 0)
    for count, word in enumerate(reversed(words), 1):
        small = word in FUNCTION_WORDS or len(word) == 1 or word.isdigit()
        skip = _SKIPPED_LAST_WORD if count == 1 and not word.isdigit() else _SKIPPED_WORD
        skip = _SKIPPED_SMALL_WORD if small and count > 1 else skip
        limit = min(best[0], allowance)
        reached = {left: cost + skip for left, cost in costs.items() if cost + skip <= limit}
        for left, cost in costs.items():
            for rest, price in _draws(letters[:left], word):
                if rest == 0 and (word not in FUNCTION_WORDS or (len(word) == 1 and word != "a")):
                    best = min(best, (cost + price, count))
                elif rest and cost + price <= reached.get(rest, allowance):
                    reached[rest] = cost + price
        if not (costs := reached):
            break
    return best


@lru_cache(maxsize=1 << 16)
def _draws(letters: str, word: str) -> tuple[tuple[int, float], ...]:
    """The ways for one word to give the last of the letters: how many it leaves, and at what cost."""
    word = word.translate(_GREEK)
    draws = [(len(letters) - 1, 0.0)] if _NUMBERS.get(word) == letters[-1] else []
    reach = len(word)
    for rest in range(len(letters) - 1, -1, -1):
        reach = word.rfind(letters[rest], 0, reach)
        if reach < 0:
            break
        drawn = letters[rest:]
        if word[0] == drawn[0]:
            each = _INNER_LETTER / 2 if word.startswith(drawn) else _INNER_LETTER
            draws.append((rest, each * (len(drawn) - 1)))
        elif rest or word[0].isdigit():
            draws.append((rest, _WORD_WITHOUT_INITIAL + _INNER_LETTER * (len(drawn) - 1)))
    return tuple(draws)


def _reordered(letters: str, words: tuple[str, ...]) -> tuple[float, int]:
    """Initials in another order, as in "diabetes mellitus type 1 (T1DM)"."""
    content = [count for count, word in enumerate(reversed(words), 1) if word not in FUNCTION_WORDS]
    used = content[: len(letters)]
    if len(letters) > 2 and sorted(words[-count][0] for count in used) == sorted(letters):
        return _REORDERED, used[-1]
    return _NEVER, 0
