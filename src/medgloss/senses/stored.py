"""The files of a model's folder, and dataclasses of arrays as safetensors."""

import json
from dataclasses import asdict, fields, is_dataclass
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np
import polars as pl
from safetensors.numpy import load_file, save_file
from scipy import sparse

from medgloss.neural.ragged import Array
from medgloss.senses.options import SenseOptions

FORMAT = 1
SETTINGS = "model.json"
SENSES = "senses.parquet"
SPELLINGS = "spellings.parquet"
CONCEPT_VECTORS = "concept_vectors.parquet"
ENCODER = "encoder"
LSTM = "lstm.safetensors"


_SPARSE = ("data", "indices", "indptr", "shape")


def write_settings(folder: Path, options: SenseOptions, *, sharpness: float) -> None:
    settings = {"format": FORMAT, "options": asdict(options), "sharpness": sharpness}
    (folder / SETTINGS).write_text(json.dumps(settings, indent=2), encoding="utf-8")


def save_lexical(
    folder: Path, senses: pl.DataFrame, spellings: pl.DataFrame, lexicon: object, evidence: object
) -> None:
    """The `lexical` model, which every model holds."""
    senses.write_parquet(folder / SENSES)
    spellings.write_parquet(folder / SPELLINGS)
    save_part(lexicon, folder, "lexicon")
    save_part(evidence, folder, "lexical")


def save_part(part: object, folder: Path, name: str) -> None:
    """Write a dataclass whose fields are arrays, sparse rows, or such dataclasses."""
    save_file(_flatten(part, ""), folder / f"{name}.safetensors")


def load_part[Part](kind: type[Part], folder: Path, name: str) -> Part:
    part: Part = _rebuild(kind, load_file(folder / f"{name}.safetensors"), "")
    return part


def _flatten(value: Any, key: str) -> dict[str, Array]:
    if isinstance(value, np.ndarray | tuple):
        return {key: np.ascontiguousarray(value)}
    names = _SPARSE if sparse.issparse(value) else [field.name for field in fields(value)]
    return {k: v for name in names for k, v in _flatten(getattr(value, name), f"{key}.{name}").items()}


def _rebuild(kind: Any, arrays: dict[str, Array], key: str) -> Any:
    if key in arrays:
        return arrays[key]
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(
            **{name: _rebuild(hint, arrays, f"{key}.{name}") for name, hint in get_type_hints(kind).items()}
        )
    *entries, shape = (arrays[f"{key}.{name}"] for name in _SPARSE)
    return sparse.csr_array(tuple(entries), shape=tuple(shape))
