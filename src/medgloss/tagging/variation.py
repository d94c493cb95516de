"""New training sentences for each epoch, in which rare names appear more often and in more contexts."""

import numpy as np

from medgloss.neural.ragged import Array, Ragged, ranges


def swap_mentions(
    tokens: Ragged, tags: Array, *, share: float, max_tokens: int, rng: np.random.Generator
) -> tuple[Ragged, Array]:
    """Replace a share of the mentions with others of their label. Each distinct name is as likely.

    A token is a row that begins with its id.
    """
    inside = tags > 0
    goes_on = inside & (tags % 2 == 0)
    # A segment is a mention, or any other token by itself.
    opens = ~goes_on
    opens[tokens.firsts] = True
    firsts = np.flatnonzero(opens)
    lengths = np.diff(firsts, append=len(tags))
    windows = np.searchsorted(tokens.firsts, firsts, "right") - 1
    sources = np.arange(len(firsts))
    for tag in np.unique(tags[inside & ~goes_on]):
        mentions = np.flatnonzero(tags[firsts] == tag)
        names = {tokens.values[firsts[i] : firsts[i] + lengths[i], 0].tobytes(): i for i in mentions}
        chosen = mentions[rng.random(len(mentions)) < share]
        sources[chosen] = rng.choice(list(names.values()), len(chosen))

    too_long = np.bincount(windows, lengths[sources]) > max_tokens
    sources = np.where(too_long[windows], np.arange(len(firsts)), sources)
    places = ranges(firsts[sources], lengths[sources])
    widths = np.bincount(windows, lengths[sources]).astype(np.int64)
    return Ragged(tokens.values[places], widths), tags[places]
