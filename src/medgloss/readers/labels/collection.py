"""Check the examples of many files, and gather them under distinct ids."""

from collections import Counter
from dataclasses import dataclass, field

import polars as pl
from xxhash import xxh3_64_hexdigest

from medgloss import frames
from medgloss.readers import limits
from medgloss.readers.batches import Reject
from medgloss.readers.labels.examples import Example, Note, Records, Span
from medgloss.readers.labels.fragments import same_wording
from medgloss.readers.labels.options import RANDOM_SPLIT, LabelOptions
from medgloss.readers.labels.split_names import split_named


@dataclass(slots=True)
class _Text:
    text: str
    source_id: str | None
    split: str | None
    file: str
    place: str


@dataclass
class Collection:
    """The texts and labels read so far, and all that was refused or left out."""

    options: LabelOptions
    rejects: list[tuple[str, str, str]] = field(default_factory=list)
    notes: Counter[str] = field(default_factory=Counter)
    label_names: set[str] = field(default_factory=set)
    _texts: dict[str, _Text] = field(default_factory=dict)
    _repeats: Counter[str] = field(default_factory=Counter)
    _rows: list[tuple[object, ...]] = field(default_factory=list)
    _frames: list[pl.DataFrame] = field(default_factory=list)

    def add(self, file: str, records: Records, file_split: str | None) -> None:
        for record in records:
            if isinstance(record, Note):
                self.notes[record.what] += 1
            elif isinstance(record, Reject):
                self.rejects.append((file, *record))
            elif fault := self._add_example(file, record, file_split):
                self.rejects.append((file, record.place, fault))

    def skip(self, file: str, what: str) -> None:
        self.rejects.append((file, "whole file", f"it is {what}, and is not read"))

    def texts(self) -> pl.DataFrame:
        rows = [(doc_id, kept.text, kept.source_id, kept.split) for doc_id, kept in self._texts.items()]
        return pl.DataFrame(rows, frames.LABELLED_TEXTS, orient="row")

    def labels(self) -> pl.DataFrame:
        self._flush()
        return pl.concat(self._frames)

    def _add_example(self, file: str, example: Example, file_split: str | None) -> str | None:
        """Keep the example, or say why not."""
        if not example.text.strip():
            return "the text is empty"
        if len(example.text) > limits.MAX_DOCUMENT_CHARS:
            return f"the text is longer than the limit of {limits.MAX_DOCUMENT_CHARS:,} characters"
        if self.options.split:
            split = None if self.options.split == RANDOM_SPLIT else self.options.split
        elif example.split and example.split.strip():
            if not (split := split_named(example.split)):
                return "the split is none of train, dev and test"
        else:
            split = file_split
        text = _Text(example.text, (example.source_id or "").strip() or None, split, file, example.place)
        doc_id = (example.doc_id or "").strip() or self._new_id(text)

        kept = self._texts.setdefault(doc_id, text)
        if kept.split and split and kept.split != split:
            self.notes["records whose id is also in another split, kept as SPLIT/ID"] += 1
            doc_id = f"{split}/{doc_id}"
            kept = self._texts.setdefault(doc_id, text)
        if kept.text != text.text:
            return f"the id {doc_id} already has a different text, in {kept.file}, {kept.place}"
        if kept is not text:
            self.notes["records that repeat an id and its text, joined to the first"] += 1
            kept.split = kept.split or split
        # A text is its own source, so that later passages of it stay on its side.
        kept.source_id = kept.source_id or (doc_id if example.doc_id else None)
        for span in example.spans:
            for part in self._unbroken(span):
                self._add_span(file, doc_id, example.text, part)
        return None

    def _unbroken(self, span: Span) -> list[Span]:
        if not span.pieces or span.label.strip() in self.options.drop:
            return [span]
        if self.options.discontinuous == "join":
            self.notes["discontinuous spans stretched from their first part to their last"] += 1
            return [span]
        self.notes["discontinuous spans split into their parts"] += 1
        return [span._replace(start=start, end=end) for start, end in span.pieces]

    def _new_id(self, text: _Text) -> str:
        """An id that does not depend on the text's place in its file. Repeats are numbered."""
        doc_id = stem = text.source_id or xxh3_64_hexdigest(text.text.encode())
        while doc_id in self._texts:
            self._repeats[stem] += 1
            doc_id = f"{stem}#{self._repeats[stem] + 1}"
        return doc_id

    def _add_span(self, file: str, doc_id: str, text: str, span: Span) -> None:
        label = span.label.strip()
        self.label_names.add(label)
        if label in self.options.drop:
            self.notes["spans left out by --drop"] += 1
        elif fault := _fault(span, text):
            self.rejects.append((file, span.place, f"the span {span.start}-{span.end} {fault}"))
        else:
            sliced = text[span.start : span.end]
            self._rows.append(
                (doc_id, span.start, span.end, sliced, label, span.concept_ids, span.concept_names)
            )
            if len(self._rows) >= limits.BATCH_ROWS:
                self._flush()

    def _flush(self) -> None:
        self._frames.append(pl.DataFrame(self._rows, frames.LABELS, orient="row"))
        self._rows = []


def _fault(span: Span, text: str) -> str | None:
    if span.start >= span.end:
        return "does not end after it starts"
    if span.start < 0 or span.end > len(text):
        return f"lies outside the text, which has {len(text):,} characters"
    if span.quoted is not None and not same_wording(span.quoted, text[span.start : span.end]):
        return "does not match the text at those offsets"
    if text[span.start : span.end].isspace():
        return "holds only white space"
    return None if span.label.strip() else "has no label"
