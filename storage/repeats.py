"""Which record stands when one ingest has several under one id."""

import polars as pl

from medgloss import frames
from medgloss.storage.staging import ID, Staging


def settle_repeats(keys: pl.DataFrame, staging: Staging) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The key that stands for each id, and a reject for each record that contradicts it.

    A source that revises its records is followed: a deletion voids earlier records up to its version, and
    the highest version left wins, the later of equals. Otherwise the fullest copy wins, the first of equals.
    """
    # Ids that merely share a hash come through what follows unharmed.
    is_repeated = keys.select(ID).hash_rows().is_duplicated()
    single, repeated = keys.filter(~is_repeated), keys.filter(is_repeated)
    deleted, version = pl.col("deleted"), pl.col("version")
    deleted_up_to = pl.when(deleted).then(version.fill_null(2**31 - 1)).otherwise(-1).cum_max(reverse=True)
    unversioned = version.is_null()
    ranked = (
        repeated.filter(deleted | (version.fill_null(0) > deleted_up_to.over(ID)))
        .filter(~deleted | deleted.all().over(ID))
        .sort("version", "order", descending=True, nulls_last=True)
        .filter((unversioned & ~deleted) | pl.struct(ID).is_first_distinct())
        .sort(~unversioned, "n_sections", "n_fields", "order", descending=[True, True, True, False])
    )
    winners = ranked.unique(ID, keep="first")
    rivals = (
        ranked.join(winners, on=ID, suffix="_won")
        .with_columns(other_patient=(pl.col("patient_id") != pl.col("patient_id_won")).fill_null(False))
        .filter(pl.col("other_patient") | (pl.col("content") != pl.col("content_won")))
    )
    involved = pl.concat([rivals.select(keys.columns), winners.join(rivals, on=ID, how="semi")])
    return pl.concat([single, winners]), _contradictions(rivals, involved, staging)


def _contradictions(rivals: pl.DataFrame, involved: pl.DataFrame, staging: Staging) -> pl.DataFrame:
    places: dict[int, tuple[str, str]] = {}
    parts: dict[int, set[int]] = {}
    for order, file, place, text, sections in staging.records(involved):
        places[order] = file, place
        pieces = [text[section["start_char"] : section["end_char"]] for section in sections or []]
        parts[order] = set(map(hash, pieces or [text]))
    rejects = []
    for order, won, other_patient in (
        rivals.select("order", "order_won", "other_patient").sort("order").rows()
    ):
        if other_patient or not parts[order] < parts[won]:
            other = "another patient's document" if other_patient else "a different text"
            rejects.append(
                (*places[order], f"its id is also that of {other}, kept from {', '.join(places[won])}")
            )
    return pl.DataFrame(rejects, schema=frames.REJECTS, orient="row")
