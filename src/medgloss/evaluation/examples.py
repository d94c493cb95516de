"""One split of a labelled set, in the forms that models learn from and are scored on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl
import xxhash

from medgloss.annotation.ambiguity import candidate_ids
from medgloss.errors import MedglossError
from medgloss.linking.examples import gold_links
from medgloss.senses.instances import Examples
from medgloss.tagging.examples import TaggedTexts
from medgloss.terminology.terminology import Terminology
from medgloss.text.batch import TextBatch, batches_of
from medgloss.text.language import language
from medgloss.text.sentences import split_sentences
from medgloss.text.spans import SPAN


@dataclass(frozen=True)
class Labelled:
    """Frames as LABELLED_TEXTS and LABELS describe them. A label's `doc` is its text's row number."""

    texts: pl.DataFrame
    labels: pl.DataFrame

    @classmethod
    def of(cls, texts: pl.DataFrame, labels: pl.DataFrame) -> "Labelled":
        """These texts, with those of the labels that are theirs."""
        rows = texts.select("doc_id", doc=pl.int_range(pl.len(), dtype=pl.Int32))
        return cls(texts, labels.drop("doc", strict=False).join(rows, on="doc_id", maintain_order="left"))

    def hold_out(self) -> tuple["Labelled", "Labelled"]:
        """Nine tenths of the documents, and the tenth whose texts hash lowest."""
        lot = pl.min("lot").over(pl.coalesce("source_id", "doc_id"))
        rank = self.texts.with_columns(lot=self._hashes()).select(lot.rank("dense")).to_series()
        held = rank <= max(rank.n_unique() // 10, 1)
        return Labelled.of(self.texts.filter(~held), self.labels), Labelled.of(
            self.texts.filter(held), self.labels
        )

    def language(self) -> str:
        return str(self.texts.select(language(pl.col("text")).mode().min()).item())

    def digest(self) -> str:
        """A key that two splits share only if their texts and labels are the same."""
        labels = self.labels.with_columns(of=self._hashes().gather(self.labels["doc"]))
        rows = labels.drop("doc", "doc_id").select(pl.struct(pl.all()).struct.json_encode().sort())
        return xxhash.xxh3_128_hexdigest(rows.write_csv().encode())

    def batches(self) -> Iterator[tuple[int, TextBatch]]:
        return batches_of(self.texts["text"])

    def for_tagger(self) -> TaggedTexts:
        texts = self.texts["text"]
        spans = self.labels.select(*SPAN, "label").unique(maintain_order=True)
        return TaggedTexts(
            texts.to_list(), split_sentences(texts).to_arrow(), spans.to_arrow(), self.language()
        )

    def for_linking(self) -> pl.DataFrame:
        doc = pl.col("doc")
        return pl.concat(
            gold_links(batch, self.labels.with_columns(doc - first).filter(doc >= 0, doc < len(batch.texts)))
            for first, batch in self.batches()
        )

    def for_senses(self, terminology: Terminology) -> Examples:
        """A gold concept that the terminology lacks keeps its id or name, and so counts as out of reach."""
        rows = self.labels.with_columns(
            candidates=candidate_ids(self.labels["text"], terminology.index),
            given=pl.col("concept_ids").list.first(),
            long_form=pl.col("concept_names").list.first(),
        )
        named = candidate_ids(rows["long_form"].fill_null(""), terminology.index)
        rows = rows.with_columns(named=named).join(
            terminology.resolve(rows["given"]), on="given", how="left", maintain_order="left"
        )
        by_name = pl.col("named").list.set_intersection("candidates").list.sort().list.first()
        gold = pl.coalesce("concept_id", by_name, pl.col("named").list.first(), "given", "long_form")
        return Examples(
            self.texts["text"], rows.select(*SPAN, "text", "candidates"), rows.select(gold).to_series()
        )

    def in_best_terminology(self, terminologies: Sequence[Terminology]) -> tuple[Terminology, Examples]:
        """The terminology that offers the most instances their gold concept, and `for_senses` in it."""
        made = [(terminology, self.for_senses(terminology)) for terminology in terminologies]
        counts = [
            each.instances.select(pl.lit(each.gold).is_in(pl.col("candidates")).sum()).item()
            for _, each in made
        ]
        if not any(counts):
            raise MedglossError(
                "No loaded terminology has a gold concept of this dataset under the term that the dataset "
                "marks. Load the dataset's terminology or sense inventory with `medgloss ingest terminology`."
            )
        return made[counts.index(max(counts))]

    def _hashes(self) -> pl.Series:
        return pl.Series(
            [xxhash.xxh3_64_intdigest(text.encode()) for text in self.texts["text"]], dtype=pl.UInt64
        )
