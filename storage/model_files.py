"""The files that a model's folder may hold, and which of them have words learnt from the user's texts."""

import json
import re
from pathlib import Path
from typing import Literal

import polars as pl

from medgloss.storage import tables
from medgloss.storage.manifest import Step

# A model cannot run without its "words". It runs with its "examples" blanked, and never reads the "unused".
Content = Literal["other", "words", "examples", "unused"]

_TOKENIZER = (
    r"(tokenizer|tokenizer_config|special_tokens_map|added_tokens|vocab)\.json"
    r"|(vocab|merges)\.txt|[\w.]+\.model"
)
_CHECKPOINT = rf"((generation_)?config\.json|model[\w.-]*\.safetensors(\.index\.json)?|{_TOKENIZER})"

# The file without which a folder is no model.
MAIN_FILE: dict[Step, str] = {
    "tagger": "tagger.json",
    "senses": "model.json",
    "linker": "linker.json",
    "word2vec": "vectors.parquet",
}

# The first pattern to match a file's path counts.
_CONTENTS: dict[Step, dict[str, Content]] = {
    "tagger": {
        r"gold_links\.parquet": "examples",
        # The gazetteer has hashes of the terminology's names.
        rf"tagger\.json|(head|gazetteer)\.safetensors|{_CHECKPOINT}": "other",
    },
    "senses": {
        # The first three hold words in clear. The others hold hashes of stems, which a guess can confirm.
        r"(senses|spellings|vectors)\.parquet|(lexicon|lexical|combined)\.safetensors": "words",
        r"model\.json|concept_vectors\.parquet|(centre|head|lstm|sense_vectors)\.safetensors": "other",
        rf"encoder/{_CHECKPOINT}": "other",
        r"encoder/.*": "unused",
    },
    "linker": {
        r"wordings\.parquet|labels\.safetensors": "words",
        r"(seen|substitutions)\.parquet|synonyms\.safetensors": "other",
        # Of the labelled strings, the generator's vocabulary has only the set of their characters.
        r"(linker|ranking|generator/vocabulary)\.json": "other",
        rf"(generator/\d+|reranker)/{_CHECKPOINT}": "other",
    },
    "word2vec": {r"vectors\.parquet": "words"},
}


def content_of(step: Step, name: str) -> Content | None:
    """What the file at this path within a model's folder holds, or None if no model has such a file."""
    return next((held for pattern, held in _CONTENTS[step].items() if re.fullmatch(pattern, name)), None)


def contents(step: Step, folder: Path) -> dict[str, Content | None]:
    names = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    found = {name: content_of(step, name) for name in names}
    if step == "tagger" and json.loads((folder / MAIN_FILE[step]).read_bytes()).get("own_vocabulary"):
        found |= {name: "words" for name in names if re.fullmatch(_TOKENIZER, name)}
    return found


def without_wordings(examples: Path) -> pl.DataFrame:
    """Only which concepts each label had, which is all that its semantic types are learnt from."""
    kept = ("label", "concept_ids")
    blanked = tables.scan(examples).with_columns(pl.when(False).then(pl.exclude(kept)).name.keep())
    return blanked.unique().sort(kept).collect()
