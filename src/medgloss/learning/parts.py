"""Sets for a tagger that hold only some of a corpus's sentences."""

import polars as pl

from medgloss.tagging.examples import TaggedTexts
from medgloss.text.spans import SPAN, apart_from

SIZE = (pl.col("end_char") - pl.col("start_char")).cast(pl.Int64)

_PART_SHARE, _PART_CHARACTERS = 0.1, 200_000


def held_out(sentences: pl.DataFrame, n_parts: int) -> list[pl.DataFrame]:
    """So many small runs of the sentences, and the rest. One long document can thus serve as a corpus."""
    limit = (_PART_SHARE * SIZE.sum()).clip(upper_bound=_PART_CHARACTERS)
    parts = sentences.select(((SIZE.cum_sum() - SIZE) // limit).clip(upper_bound=n_parts)).to_series()
    return [sentences.filter(parts == part) for part in range(n_parts + 1)]


def tagged_part(
    texts: pl.Series,
    sentences: pl.DataFrame,
    spans: pl.DataFrame,
    language: str,
    unsure: pl.DataFrame | None = None,
) -> TaggedTexts:
    """These sentences, with only the texts, spans and unsure stretches that they touch."""
    docs = sentences["doc"].unique().sort()

    def own(frame: pl.DataFrame) -> pl.DataFrame:
        kept = frame.join(apart_from(frame, sentences), on=SPAN, how="anti").sort(frame.columns)
        return kept.with_columns(doc=docs.search_sorted(kept["doc"]).cast(pl.Int32))

    return TaggedTexts(
        texts.gather(docs).to_list(),
        own(sentences.select(SPAN)).to_arrow(),
        own(spans.select(*SPAN, "label")).to_arrow(),
        language,
        None if unsure is None else own(unsure).to_arrow(),
    )


def n_characters(part: TaggedTexts) -> int:
    return int(pl.DataFrame(part.sentences).select(SIZE.sum()).item())
