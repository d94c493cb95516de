"""Mapping concepts to OMOP's, through their source codes and the user's Athena files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.csv

from medgloss import frames
from medgloss.errors import MedglossError
from medgloss.progress import progress
from medgloss.readers.sources import Source, find_sources
from medgloss.readers.tables import as_text, find_column, read_table

KEY = ["terminology", "concept_id"]
# `part` counts from 0 the standard concepts that one source concept maps to.
MAPPING = frames.schema(
    dict.fromkeys(KEY, pl.String) | {"part": pl.Int32, "source_id": pl.Int32, "standard_id": pl.Int32}
)
# OMOP's own concept ids, as the codes of a vocabulary.
_OMOP = "OMOP"
# Sources that Athena names otherwise, in capitals and without marks.
_ATHENA_NAMES = {
    **dict.fromkeys(("SNOMEDCTUS", "SNOMEDCT", "SCTID", "SCT"), "SNOMED"),
    **dict.fromkeys(("NCI", "NCITHESAURUS"), "NCIT"),
    "MSH": "MESH",
    "LNC": "LOINC",
    "MDR": "MEDDRA",
    "CPT": "CPT4",
    "HP": "HPO",
    "RXCUI": "RXNORM",
}
# The vocabularies of most standard concepts, whose codes come first among equals.
_PREFERRED = ["SNOMED", "RXNORM", "LOINC"]
_CONCEPT = ("concept_id", "vocabulary_id", "concept_code", "standard_concept")
_RELATIONSHIP = ("concept_id_1", "concept_id_2", "relationship_id", "invalid_reason")
_BLOCK_BYTES = 1 << 24


def map_concepts(codes: pl.DataFrame, athena: Path, vocabulary: str | None, scratch: Path) -> pl.DataFrame:
    """A MAPPING for the concepts in `codes`, whose `source` and `code` are NULL where a concept has none."""
    concept_file, relationship_file = _find_files(athena, scratch)
    found = _source_concepts(concept_file, _candidates(codes, vocabulary), vocabulary)
    targets = found.filter("is_standard").select("source_id", standard_id="source_id")
    if relationship_file:
        others = found.filter(~pl.col("is_standard"))["source_id"]
        targets = pl.concat([targets, *_maps_to(relationship_file, others)])
    best = (
        found.with_columns(
            maps=pl.col("source_id").is_in(targets["source_id"].implode()),
            preferred=pl.col("vocabulary").is_in(_PREFERRED),
        )
        .sort("maps", "is_own", "is_standard", "preferred", -pl.col("source_id"), descending=True)
        .unique(KEY, keep="first")
    )
    return best.join(targets.unique(), on="source_id", how="left").select(
        *KEY,
        part=pl.col("standard_id").fill_null(0).rank("ordinal").over(KEY).cast(pl.Int32) - 1,
        source_id="source_id",
        standard_id=pl.col("standard_id").fill_null(0),
    )


def _find_files(athena: Path, scratch: Path) -> tuple[Source, Source | None]:
    sources = {source.relative.stem.upper(): source for source in find_sources(athena, scratch)}
    if "CONCEPT" not in sources:
        raise MedglossError(f"{athena}: holds no CONCEPT.csv. Give the folder or the zip from Athena.")
    if athena.is_file() and "/" not in sources["CONCEPT"].name:
        for path in sorted(athena.parent.glob("*")):
            if path.name.upper().startswith("CONCEPT_RELATIONSHIP."):
                return sources["CONCEPT"], next(find_sources(path, scratch))
    return sources["CONCEPT"], sources.get("CONCEPT_RELATIONSHIP")


def _candidates(codes: pl.DataFrame, vocabulary: str | None) -> pl.DataFrame:
    """Each concept's codes, and its own id: by its prefix, else by the name of its terminology."""
    prefixed = pl.col("concept_id").str.extract_groups(r"^([A-Za-z][\w-]*):(.+)$")
    named = pl.lit(vocabulary) if vocabulary else pl.col("terminology").str.extract(r"^[A-Za-z0-9]+", 0)
    own = codes.unique(KEY).select(
        *KEY,
        source=prefixed.struct[0].fill_null(named),
        code=prefixed.struct[1].fill_null(pl.col("concept_id")),
        is_own=True,
    )
    every = pl.concat([own, codes.with_columns(is_own=False)]).drop_nulls()
    return every.select(*KEY, "is_own", *_comparable(pl.col("source"), pl.col("code"))).unique()


def _comparable(source: pl.Expr, code: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    """Ontologies add a release's date to a source's name, lists drop ICD's dots, and HPO's codes vary."""
    plain = source.str.replace(r"_\d{4}_\d\d_\d\d$", "").str.replace_all(r"[\W_]", "").str.to_uppercase()
    vocabulary = plain.replace(_ATHENA_NAMES)
    bare = code.str.strip_chars().str.replace(r"^HP[:_]", "")
    dotless = pl.when(vocabulary.str.starts_with("ICD")).then(bare.str.replace(".", "", literal=True))
    return vocabulary.alias("vocabulary"), dotless.otherwise(bare).alias("code")


def _source_concepts(source: Source, candidates: pl.DataFrame, wanted: str | None) -> pl.DataFrame:
    found: list[pl.DataFrame] = []
    names = {_OMOP}
    by_id = candidates.filter(vocabulary=_OMOP)
    for rows in _read(source, _CONCEPT):
        names.update(rows["vocabulary_id"].unique().drop_nulls())
        concepts = rows.select(
            *_comparable(pl.col("vocabulary_id"), pl.col("concept_code")),
            source_id=_ids(rows, "concept_id", source),
            is_standard=pl.col("standard_concept").str.to_uppercase().eq_missing("S"),
        )
        numbered = concepts.with_columns(vocabulary=pl.lit(_OMOP), code=pl.col("source_id").cast(pl.String))
        found += (
            a.join(b, on=["vocabulary", "code"]) for a, b in ((concepts, candidates), (numbered, by_id))
        )
    if wanted:
        named = pl.DataFrame({"name": [wanted, *names]}).select(
            _comparable(pl.col("name"), pl.col("name"))[0]
        )
        if named.item(0, 0) not in named.to_series()[1:]:
            raise MedglossError(
                f"{source.name}: has no vocabulary {wanted!r}. "
                f"Give --vocabulary one of {', '.join(sorted(names))}."
            )
    return pl.concat(found)


def _maps_to(source: Source, source_ids: pl.Series) -> Iterator[pl.DataFrame]:
    current = ~pl.col("invalid_reason").str.to_uppercase().is_in(["D", "U"]).fill_null(False)
    for rows in _read(source, _RELATIONSHIP):
        maps = rows.filter(pl.col("relationship_id").str.to_lowercase() == "maps to", current)
        pairs = {
            "source_id": _ids(maps, "concept_id_1", source),
            "standard_id": _ids(maps, "concept_id_2", source),
        }
        yield pl.DataFrame(pairs).filter(pl.col("source_id").is_in(source_ids.implode()))


def _ids(rows: pl.DataFrame, column: str, source: Source) -> pl.Series:
    ids = rows[column].cast(pl.Int32, strict=False)
    if ids.has_nulls():
        value = rows[column].filter(ids.is_null())[0] or ""
        raise MedglossError(
            f"{source.name}: the {column} {value[:40]!r} is no integer. Download the file again."
        )
    return ids


def _read(source: Source, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
    """The columns as text. Athena's own layout, with its tens of millions of rows, has a fast path."""
    header = source.first_bytes().partition(b"\n")[0].rstrip(b"\r").split(b"\t")
    is_athenas = {name.encode() for name in columns} <= set(header) and header[-1] == b"invalid_reason"
    with progress(f"Reading {source.relative.name}", unit="rows") as advance:
        for rows in (_read_plain if is_athenas else _read_saved)(source, columns):
            cells = rows.select(pl.all().str.strip_chars().replace("", None))
            yield cells.filter(pl.any_horizontal(pl.all().is_not_null()))
            advance(len(rows))


def _read_plain(source: Source, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
    """Tabs part the cells, and a quote is an ordinary character."""
    schema = pa.schema((name, pa.string()) for name in columns)
    yield pl.DataFrame(schema.empty_table())
    try:
        with source.open() as stream:
            reader = pyarrow.csv.open_csv(
                stream,
                pyarrow.csv.ReadOptions(block_size=_BLOCK_BYTES),
                pyarrow.csv.ParseOptions(delimiter="\t", quote_char=False),
                pyarrow.csv.ConvertOptions(include_columns=columns, column_types=schema),
            )
            yield from map(pl.DataFrame, reader)
    except pa.ArrowInvalid:
        # Rows that are read twice map the same way, and the slower reader names the line.
        yield from _read_saved(source, columns)


def _read_saved(source: Source, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
    for batch in read_table(source, expected=columns):
        found = {name: find_column(batch.rows.columns, name) or "" for name in columns}
        if missing := [name for name in columns if not found[name]]:
            raise MedglossError(f"{source.name}: has no column {missing[0]}. Give the file from Athena.")
        for _, place, reason in batch.rejects.head(1).rows():
            raise MedglossError(f"{source.name}, {place}: {reason}. Download the file again.")
        yield pl.DataFrame({name: as_text(batch.rows[column]) for name, column in found.items()})
