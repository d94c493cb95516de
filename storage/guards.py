"""The signs of a bad night, each given as a sentence."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from medgloss.storage.manifest import Manifest, Shard
from medgloss.storage.outcomes import Ingested
from medgloss.storage.sources import NightlySettings, Sources

# Fewer records than these say too little, whatever their share.
_FEW_RECORDS = 5
_FEW_DOCUMENTS = 20


def bad_ingest(label: str, ingested: Ingested, n_before: int, limits: NightlySettings) -> Iterator[str]:
    """`n_before` is how many documents the corpus had."""
    counts = [each for counts in ingested.counts.values() for each in counts.items()]
    n_read = sum(count for what, count in counts if what not in ("names", "labels", "deleted"))
    n_deleted = sum(count for what, count in counts if what == "deleted")
    n_rejected = 0 if ingested.is_repeat else ingested.n_rejected
    if _many(n_rejected, n_read + n_rejected, limits.max_rejected_share):
        yield (
            f"sources.{label}: {n_rejected:,} of {n_read + n_rejected:,} records were rejected, more than "
            f"max_rejected_share allows. The first: {ingested.first_reject}."
        )
    if _many(n_deleted, n_before, limits.max_deleted_share):
        yield (
            f"sources.{label}: {n_deleted:,} of {n_before:,} documents would be deleted, more than "
            "max_deleted_share allows."
        )


def bad_annotations(before: Manifest, after: Manifest, limits: NightlySettings) -> Iterator[str]:
    """A corpus must keep its share of mentions. What one night adds varies more, and must keep half that."""
    known = before.folders()
    for corpus in after.corpora:
        shards = _annotated(after, corpus)
        fresh = [shard for shard in shards if shard.outputs["annotations"].folder not in known]
        n_fresh = sum(shard.n_texts for shard in fresh)
        n_failed = sum(shard.outputs["annotations"].n_failed for shard in fresh)
        if _many(n_failed, n_fresh, limits.max_rejected_share):
            yield f"{corpus}: {n_failed:,} of {n_fresh:,} documents could not be annotated."
        usual = _mentions_per_document(_annotated(before, corpus))
        least = usual * limits.min_mention_share
        for what, some, floor in (
            ("the corpus", shards, least),
            (f"the {n_fresh:,} documents annotated now", fresh, least / 2 * (n_fresh >= _FEW_DOCUMENTS)),
        ):
            if fresh and (found := _mentions_per_document(some)) < floor:
                yield (
                    f"{corpus}: mentions per document fell from {usual:.1f} to {found:.1f} in {what}, "
                    "further than min_mention_share allows."
                )
                break


def quiet_sources(manifest: Manifest, sources: Sources) -> Iterator[str]:
    for label, _, source in sources.listed():
        if (state := manifest.sources.get(label)) and source.quiet_days:
            days = (datetime.now(UTC) - state.last_news).total_seconds() / 86_400
            if days > source.quiet_days:
                yield f"sources.{label} has gone quiet: nothing new since {state.last_news:%Y-%m-%d}."


def _many(count: int, total: int, share: float) -> bool:
    return count > share * total and (count >= _FEW_RECORDS or share == 0)


def _annotated(manifest: Manifest, corpus: str) -> list[Shard]:
    return [each for each in manifest.shards if each.corpus == corpus and "annotations" in each.outputs]


def _mentions_per_document(shards: Iterable[Shard]) -> float:
    weighted = [(shard.n_texts, shard.outputs["annotations"]) for shard in shards]
    n_mentions = sum(n_texts * output.n_rows / max(output.n_texts, 1) for n_texts, output in weighted)
    return n_mentions / max(sum(n_texts for n_texts, _ in weighted), 1)
