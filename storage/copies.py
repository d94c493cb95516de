"""Finding the labelled texts that were taken from some documents, whatever their spacing and ids."""

from collections import defaultdict

import polars as pl

# A shorter passage could stand in anyone's document.
_PASSAGE_WORDS = 8


def plain_words(texts: pl.Series) -> pl.Series:
    """Each text's words in lower case, with one space around each."""
    return " " + texts.str.to_lowercase().str.extract_all(r"\p{Han}|[\w--\p{Han}]+").list.join(" ") + " "


def find_copies(texts: pl.DataFrame, documents: pl.DataFrame) -> pl.DataFrame:
    """The `text` of each labelled copy, with the `request` of its document.

    A copy is the document, a passage of it, a text that holds it, a text that `substitute` made from it, or
    one that has its id and most of its words in common with it.
    """
    texts = texts.with_columns(words=plain_words(texts["text"]))
    documents = documents.select("request", "corpus", "doc_id", words=plain_words(documents["text"]))
    documents = documents.with_columns(source=pl.concat_str("corpus", "doc_id", separator="/"))
    own, theirs = (pl.col(name).str.strip_chars().str.split(" ") for name in ("words", "words_right"))
    alike = 2 * own.list.set_intersection(theirs).list.len() > own.list.unique().list.len()
    long = documents.filter(own.list.len() >= _PASSAGE_WORDS)
    held = pl.col("words").str.extract_many(long["words"].unique().implode(), overlapping=True)
    found = [
        texts.join(documents, on="words"),
        texts.join(documents, left_on="source_id", right_on="source"),
        *(
            texts.join(documents, left_on=id_, right_on="doc_id").filter(alike)
            for id_ in ("doc_id", "source_id")
        ),
        texts.with_columns(held).explode("words").join(long, on="words"),
        _passages(texts, long),
    ]
    return pl.concat(each.select("request", "text") for each in found).unique()


def _passages(texts: pl.DataFrame, documents: pl.DataFrame) -> pl.DataFrame:
    """A text is compared only with the documents in which its first words occur."""
    holders = defaultdict(set)
    for request, whole in documents.select("request", "words").rows():
        words = whole.split()
        for start in range(len(words) - _PASSAGE_WORDS + 1):
            holders[hash(tuple(words[start : start + _PASSAGE_WORDS]))].add((request, whole))
    rows = [
        (request, text)
        for text, words in texts.select("text", "words").iter_rows()
        for request, whole in holders.get(hash(tuple(words.split(None, _PASSAGE_WORDS)[:_PASSAGE_WORDS])), ())
        if words in whole
    ]
    return pl.DataFrame(rows, {"request": pl.String, "text": pl.String}, orient="row")
