"""What the API gives back: frames, with the texts that a notebook shows highlighted."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from medgloss.report.highlight import document_html

# More would make a notebook slow to open.
_SHOWN_TEXTS = 10
_SHOWN_CHARACTERS = 100_000


@dataclass(frozen=True, eq=False, repr=False)
class Document:
    """One text and its mentions."""

    text: str
    mentions: pl.DataFrame
    title: str = ""

    def __repr__(self) -> str:
        return f"<Document {self.title!r}: {len(self.text):,} characters, {len(self.mentions):,} mentions>"

    def html(self) -> str:
        """The whole text with its mentions highlighted, as a fragment that needs no other file."""
        return document_html(self.text, self.mentions.iter_rows(named=True), self.title)

    def _repr_html_(self) -> str:
        if len(self.text) <= _SHOWN_CHARACTERS:
            return self.html()
        title = f"{self.title} (the first {_SHOWN_CHARACTERS:,} of {len(self.text):,} characters)"
        shown = self.mentions.filter(pl.col("end_char") <= _SHOWN_CHARACTERS)
        return Document(self.text[:_SHOWN_CHARACTERS], shown, title).html()


@dataclass(frozen=True, eq=False, repr=False)
class Annotated:
    """Texts with what was found in them. Each frame is sorted by `doc`, a position in `texts`."""

    texts: list[str]
    mentions: pl.DataFrame
    abbreviations: pl.DataFrame
    sense_candidates: pl.DataFrame

    def __repr__(self) -> str:
        return f"<Annotated: {len(self):,} texts, {len(self.mentions):,} mentions>"

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, position: int) -> Document:
        doc = range(len(self))[position]
        first, after = self.mentions["doc"].search_sorted(pl.Series([doc, doc + 1]), side="left")
        return Document(self.texts[doc], self.mentions[first:after], f"Text {doc}")

    def __iter__(self) -> Iterator[Document]:
        return (self[doc] for doc in range(len(self)))

    def _repr_html_(self) -> str:
        shown = "".join(self[doc]._repr_html_() for doc in range(min(len(self), _SHOWN_TEXTS)))
        if len(self) > _SHOWN_TEXTS:
            shown += f"<p>The first {_SHOWN_TEXTS} of {len(self):,} texts.</p>"
        return shown
