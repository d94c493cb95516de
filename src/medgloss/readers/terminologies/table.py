"""Terminology tables: one row a concept, or one row a name."""

import polars as pl

from medgloss.readers.sources import Source
from medgloss.readers.terminologies.columns import has_fields, items, read_fields, refused, semantic_types
from medgloss.readers.terminologies.draft import Draft, split_xrefs

# Beside medgloss's own headers, those of OMOP, BioPortal, CTD, MedCAT and scispaCy.
SPELLINGS = {
    "concept_id": (
        *("concept_id", "cui", "class_id", "term_id", "disease_id", "chemical_id", "concept_code", "code"),
        *("id", "identifier", "编码", "代码"),
    ),
    "name": (
        *("name", "preferred_name", "preferred_label", "preferred_term", "pref_label", "concept_name"),
        *("canonical_name", "disease_name", "#disease_name", "chemical_name", "#chemical_name", "term"),
        *("label", "display", "str", "long_description", "description", "名称"),
    ),
    "synonyms": ("synonyms", "synonym", "aliases", "alias", "alt_labels", "other_names", "同义词"),
    "abbreviations": ("abbreviations", "abbreviation"),
    "semantic_type": (
        *("semantic_type", "semantic_types", "sty", "type", "types", "type_ids", "tui", "category"),
        "domain_id",
    ),
    "definition": ("definition", "definitions", "def", "description"),
    "parents": ("parents", "parent", "parent_ids", "parent_id", "parent_code", "is_a"),
    "xrefs": ("xrefs", "xref", "dbxrefs", "cross_references", "alt_disease_ids"),
    "preferred": ("preferred", "is_preferred", "ispref", "name_status"),
    "language": ("language", "lang", "lat", "language_code"),
    "source": ("source", "sab", "vocabulary", "vocabulary_id"),
    "code": ("concept_code", "source_code", "code"),
}
_REQUIRED = ("concept_id", "name")
_YES = ("true", "t", "yes", "y", "p", "1")


def is_table(source: Source) -> bool:
    return has_fields(source, SPELLINGS, _REQUIRED)


def read_terminology_table(source: Source) -> Draft:
    rows, rejects = read_fields(source, SPELLINGS, _REQUIRED)
    rejects.append(refused(rows.filter(pl.col("concept_id").is_null()), source, "the row has no concept id"))
    rows = rows.drop_nulls("concept_id")

    marked = pl.col("preferred").str.to_lowercase().is_in(_YES)
    about = ("language", "source", "code")
    names = pl.concat(
        [
            rows.drop_nulls("name").select(
                "concept_id", "name", *about, rank=pl.when(marked).then(0).otherwise(1)
            ),
            items(rows, "synonyms", "name", *about).with_columns(rank=2),
            items(rows, "abbreviations", "name", *about).with_columns(rank=2),
        ]
    )
    nameless = rows.filter(pl.col("name").is_null()).join(
        names, on="concept_id", how="anti", maintain_order="left"
    )
    rejects.append(refused(nameless, source, "the concept has no name"))
    return Draft(
        names=names,
        types=semantic_types(rows),
        definitions=rows.select("concept_id", "definition").drop_nulls(),
        relations=[items(rows, "parents", "related_id", "source").with_columns(relation=pl.lit("parent"))],
        codes=split_xrefs(items(rows, "xrefs", "xref")),
        rejects=rejects,
    )
