"""The section that each mention stands in."""

import polars as pl


def with_sections(mentions: pl.DataFrame, sections: pl.Series) -> pl.DataFrame:
    """Add the label of the last section to open around each mention's start. Mentions are in text order."""
    place = pl.col("doc").cast(pl.Int64) * 2**32 + pl.col("start_char")
    opened = (
        sections.to_frame("section")
        .with_row_index("doc")
        .explode("section")
        .drop_nulls()
        .unnest("section")
        .select(place=place, of="doc", section="label", closes="end_char")
        .sort("place", maintain_order=True)
    )
    inside = (pl.col("of") == pl.col("doc")) & (pl.col("start_char") < pl.col("closes"))
    return (
        mentions.with_columns(place=place)
        .join_asof(opened, on="place")
        .select(*mentions.columns, section=pl.when(inside).then("section"))
    )
