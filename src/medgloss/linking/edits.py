"""Which differences between a string and a name matter: a linear model over the words themselves.

It learns that "left" may be lost and "laparoscopic" may not be added, and that "polyp" may become "lesion".
"""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from medgloss.linking.candidates import Candidates
from medgloss.linking.choice import Choices, minimised
from medgloss.linking.words import crossed, rows_of
from medgloss.neural.ragged import Array

_BITS = 20
_MIX = np.uint32(0x9E3779B1)
_PENALTY, _STEPS = 1.0, 20


def edit_features(found: Candidates) -> csr_array:
    """A row for each candidate, and a column for each hashed feature."""
    rows, columns = [], []
    for kind, (row, key) in enumerate(_features(found)):
        rows.append(row.astype(np.int32))
        columns.append((((key ^ key >> 15) + np.uint32(kind)) * _MIX >> (32 - _BITS)).astype(np.int32))
    places = np.concatenate(rows), np.concatenate(columns)
    return csr_array((np.ones(len(places[0]), np.float32), places), (len(found.rows), 1 << _BITS))


def _features(found: Candidates) -> Iterator[tuple[Array, Array]]:
    comparison, query = found.comparison, found.rows["query"].to_numpy()
    hashes, words = comparison.bags.root_hashes, comparison.bags.matrix[query]
    vocabulary = comparison.bags.vocabulary
    single = (~vocabulary["han"] | (vocabulary["word"].str.len_chars() == 1)).to_numpy()

    def each(matrix: csr_array) -> tuple[Array, Array]:
        return rows_of(matrix), hashes[matrix.indices]

    def singles(matrix: csr_array) -> csr_array:
        kept = matrix.multiply(single).tocsr()
        kept.eliminate_zeros()
        return kept

    def both(left: csr_array, right: csr_array) -> tuple[Array, Array]:
        one, other = crossed(left, right)
        return rows_of(left)[one], hashes[left.indices][one] * _MIX + hashes[right.indices][other]

    name, wording = (
        found.rows.select(pl.coalesce(each, "query")).to_series().to_numpy() for each in ("name", "wording")
    )
    lost, added = comparison.differences(query, name)
    yield each(lost)
    yield each(added)
    yield each(words - lost)
    yield both(singles(lost), singles(added))
    lost, added = comparison.differences(query, wording)
    yield each(lost + added)


def fit_edits(features: csr_array, odds: Array, choices: Choices) -> Array:
    """The weights that best correct `odds`."""
    counts = np.bincount(features.indices, minlength=features.shape[1])
    used = np.flatnonzero((counts >= 3) | (choices.right @ features > 0))
    features = features[:, used]

    def loss(weights: Array) -> tuple[float, Array]:
        value, pull = choices.loss(odds + features @ weights)
        return value, pull.astype(np.float32) @ features

    weights = np.zeros(1 << _BITS, np.float32)
    weights[used] = minimised(loss, np.zeros(len(used)), penalty=_PENALTY, steps=_STEPS)
    return weights
