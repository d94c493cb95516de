"""Arrays and tables in files that are mapped into memory, so that opening one costs nothing."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray


def map_array(path: Path) -> NDArray[Any]:
    return np.asarray(np.load(path, mmap_mode="r"))


def map_table(path: Path) -> pa.Table:
    return pa.ipc.open_file(pa.memory_map(str(path))).read_all()


def write_table(frame: pl.DataFrame, path: Path) -> None:
    # One batch, since taking rows from several copies them all first.
    table = frame.to_arrow(compat_level=pl.CompatLevel.oldest()).combine_chunks()
    with pa.ipc.new_file(path, table.schema) as file:
        file.write_table(table)
