"""Word vectors as a Parquet file, which DuckDB queries and later models load."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from medgloss.errors import MedglossError

VECTORS_FILE = "vectors.parquet"
UNKNOWN = -1


@dataclass(frozen=True)
class WordVectors:
    """Row i of `matrix` is the vector of `words[i]`, which training saw `counts[i]` times."""

    words: pl.Series
    counts: NDArray[np.int64]
    matrix: NDArray[np.float32]

    def rows(self, tokens: pl.Series) -> NDArray[np.int32]:
        """Each token's row in `matrix`, or UNKNOWN for one with no vector."""
        rows = np.arange(len(self.words), dtype=np.int32)
        found = tokens.cast(pl.String).replace_strict(
            self.words, rows, default=UNKNOWN, return_dtype=pl.Int32
        )
        return found.to_numpy().astype(np.int32)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        table = pl.DataFrame({"word": self.words, "count": self.counts, "vector": self.matrix})
        table.write_parquet(folder / VECTORS_FILE)


def load_vectors(folder: Path) -> WordVectors:
    """The vectors that `train_word2vec` left in a folder."""
    path = folder / VECTORS_FILE
    try:
        table = pl.read_parquet(path, columns=["word", "count", "vector"], glob=False)
    except (OSError, pl.exceptions.PolarsError) as error:
        raise MedglossError(f"{path} is missing or damaged. Run `medgloss train word2vec` again.") from error
    matrix = table["vector"].to_numpy(writable=True)
    return WordVectors(table["word"], table["count"].to_numpy(), matrix)
