"""The hints for a training set, with a gazetteer made from the loaded terminologies."""

from collections.abc import Sequence

import polars as pl
import pyarrow as pa

from medgloss.tagging.examples import TaggedTexts
from medgloss.tagging.gazetteer import Gazetteer
from medgloss.tagging.hints import Hints
from medgloss.tagging.tags import span_keys
from medgloss.terminology.terminology import Terminology
from medgloss.terminology.variants import variants


def make_hints(train: TaggedTexts, terminologies: Sequence[Terminology]) -> Hints:
    """The gold spans decide only which semantic types are kept. None of them becomes a name."""
    if not terminologies:
        return Hints(None, [])
    names = pl.concat(map(_typed_names, terminologies)).to_arrow()
    mentions = pa.array([train.texts[doc][start:end] for doc, start, end, _ in span_keys(train.spans)])
    return Hints(*Gazetteer.of(names.cast(pa.schema({"name": pa.string(), "type": pa.string()})), mentions))


def _typed_names(terminology: Terminology) -> pl.DataFrame:
    """A concept with no semantic type takes its terminology's name for one."""
    types = terminology.scan("concepts").select(
        "concept_id", type=pl.col("semantic_type").fill_null(terminology.name)
    )
    names = terminology.scan("names").join(types, on="concept_id").select("name", concept="type").collect()
    return pl.concat([names, variants(names)]).select("name", type="concept")
