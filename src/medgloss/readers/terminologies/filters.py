"""Filters by language, source and semantic type. A value that matches nothing is an error."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from medgloss.errors import MedglossError
from medgloss.readers.terminologies.options import ALL_LANGUAGES, TerminologyOptions

_MAX_LISTED = 250


@dataclass(frozen=True)
class Filters:
    """The user's filters in one release's own terms. `keeps_source` is for relations and definitions."""

    keeps_name: pl.Expr
    keeps_source: pl.Expr
    language_order: pl.Expr
    types: list[str]


def resolve_filters(
    names: pl.DataFrame,
    network: pl.DataFrame,
    options: TerminologyOptions,
    release: str,
    usual_language: str | None,
) -> Filters:
    """Match the options against what a release holds."""
    language, source = pl.col("language"), pl.col("source")
    pairs = names.select(language, source).unique().cast(pl.String)
    present = _present(pairs["language"])
    named = [value for value in options.languages if value.strip().casefold() != ALL_LANGUAGES]
    languages = _match(named, present, "--language", release) or [x for x in present if x == usual_language]

    keeps_name = keeps_source = source.is_not_null()
    if options.sources:
        keeps_name = keeps_source = source.is_in(
            _match(options.sources, _present(pairs["source"]), "--source", release)
        )
    if languages and len(named) == len(options.languages):
        in_languages = language.is_in(languages) | language.is_null()
        # A source that is wholly in other languages, such as a translation of MeSH, goes with its names.
        foreign = pairs.filter(~in_languages.any().over(source))["source"].to_list()
        keeps_name, keeps_source = keeps_name & in_languages, keeps_source & ~source.is_in(foreign)

    places = [pl.when(language == value).then(place) for place, value in enumerate(languages)]
    order = pl.coalesce(*places, pl.repeat(len(languages), pl.len()))
    return Filters(keeps_name, keeps_source, order, _types(network, options.semantic_types, release))


def _types(network: pl.DataFrame, wanted: Sequence[str], release: str) -> list[str]:
    """The names of the types asked for by id, name or group."""
    keys = ("semantic_group", "group_id", "name", "type_id")
    present = list(dict.fromkeys(value for key in keys for value in _present(network[key])))
    hint = ""
    if network["type_id"].count() and not network["semantic_group"].count():
        hint = " For groups, also give NLM's SemGroups.txt."
    values = _match(wanted, present, "--semantic-type", release, hint)
    return network.filter(pl.any_horizontal(pl.col(keys).is_in(values)))["name"].to_list() if values else []


def _present(column: pl.Series) -> list[str]:
    return sorted(column.unique().drop_nulls())


def _match(wanted: Sequence[str], present: list[str], option: str, release: str, hint: str = "") -> list[str]:
    matches: list[str] = []
    for value in wanted:
        found = [known for known in present if known.casefold() == value.strip().casefold()]
        if not found:
            listed = "; ".join(present[:_MAX_LISTED]) + ("; ..." if len(present) > _MAX_LISTED else "")
            way_out = f"It has: {listed}." if present else "It states none, so ingest it without this option."
            raise MedglossError(f"{release}: {option} {value!r} matches nothing. {way_out}{hint}")
        matches += found
    return list(dict.fromkeys(matches))
