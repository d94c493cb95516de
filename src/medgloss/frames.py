"""The columns of the frames that pass between readers, stages and storage.

Offsets are 0-based code points into the document's text, end exclusive.
"""

from collections.abc import Mapping

import polars as pl

from medgloss.assertion.options import FLAGS

Columns = Mapping[str, pl.DataType | type[pl.DataType]]


def schema(columns: Columns) -> pl.Schema:
    """`pl.Schema`, typed so that a literal can mix plain and nested types."""
    return pl.Schema(columns)


SECTION = pl.Struct({"label": pl.String, "start_char": pl.Int32, "end_char": pl.Int32})

# The source's other fields follow these columns.
DOCUMENTS = schema(
    {
        "doc_id": pl.String,
        "text": pl.String,
        "patient_id": pl.String,
        "encounter_id": pl.String,
        "date": pl.Date,
        "sections": pl.List(SECTION),
    }
)

# What a reader adds to each document: where it stood, and what decides between records of one id.
# `version` is NULL unless the source revises its records; a `deleted` row has only an id.
ORIGIN = schema({"_file": pl.String, "_place": pl.String, "_version": pl.Int32, "_deleted": pl.Boolean})

REJECTS = schema({"file": pl.String, "place": pl.String, "reason": pl.String})

# A terminology is a folder with one Parquet file for each of these tables.
TERMINOLOGY = {
    # `semantic_type` is the first of `semantic_types`.
    "concepts": schema(
        {
            "concept_id": pl.String,
            "name": pl.String,
            "semantic_type": pl.String,
            "semantic_types": pl.List(pl.String),
            "definition": pl.String,
        }
    ),
    # Every name, the preferred one included.
    "names": schema(
        {
            "concept_id": pl.String,
            "name": pl.String,
            "preferred": pl.Boolean,
            "language": pl.String,
            "source": pl.String,
        }
    ),
    # `relation` says what `related_id` is to `concept_id`, such as `parent`; `detail` refines it.
    "relations": schema(
        {
            "concept_id": pl.String,
            "relation": pl.String,
            "related_id": pl.String,
            "detail": pl.String,
            "source": pl.String,
        }
    ),
    # The concept's codes in other vocabularies: `OMIM:613097` is source `OMIM`, code `613097`.
    "codes": schema({"concept_id": pl.String, "source": pl.String, "code": pl.String}),
    "retired": schema({"concept_id": pl.String, "replaced_by": pl.String}),
    "semantic_types": schema(
        {
            "type_id": pl.String,
            "name": pl.String,
            "semantic_group": pl.String,
            "parent": pl.String,
            "definition": pl.String,
        }
    ),
}

# Texts that share a `source_id`, such as a PMID, always fall in the same split.
LABELLED_TEXTS = schema({"doc_id": pl.String, "text": pl.String, "source_id": pl.String, "split": pl.String})

# A set gives its gold concepts by id, by name, or not at all. An empty list means "no concept fits";
# NULL means that the set does not say.
LABELS = schema(
    {
        "doc_id": pl.String,
        "start_char": pl.Int32,
        "end_char": pl.Int32,
        "text": pl.String,
        "label": pl.String,
        "concept_ids": pl.List(pl.String),
        "concept_names": pl.List(pl.String),
    }
)

# In the frames of annotation, `doc` is a row number in the batch of texts.
_SPAN = {"doc": pl.Int32, "start_char": pl.Int32, "end_char": pl.Int32}

TAGGED = schema(_SPAN | {"label": pl.String, "score": pl.Float32})

# `score` is the link's, and `span_score` the tagger's, which is NULL where the dictionary found the span.
MENTIONS = schema(
    _SPAN
    | {
        "text": pl.String,
        "label": pl.String,
        "concept_id": pl.String,
        "concept_name": pl.String,
        "semantic_type": pl.String,
        "score": pl.Float32,
        "method": pl.String,
        "terminology": pl.String,
        "span_score": pl.Float32,
        "section": pl.String,
        **dict.fromkeys(FLAGS, pl.Boolean),
        "cue": pl.String,
        "affirmed": pl.Boolean,
    }
)

CANDIDATES = schema(_SPAN | {"concept_id": pl.String, "concept_name": pl.String, "score": pl.Float32})

ABBREVIATIONS = schema({"doc": pl.Int32, "short_form": pl.String, "long_form": pl.String})

# `position` counts a text's kept tokens from 0.
TOKENS = schema(
    {"doc": pl.Int32, "position": pl.Int32, "start_char": pl.Int32, "end_char": pl.Int32, "token": pl.String}
)


def detached(strings: pl.Series) -> pl.Series:
    """A copy of a few rows, which would otherwise keep alive all that they were taken from."""
    return pl.Series(strings.name, strings.to_list(), pl.String)
