"""A labelled set made as MeDAL was: a long form gives way to its abbreviation, and becomes the label."""

from collections.abc import Iterable, Iterator

import polars as pl
from xxhash import xxh3_64_intdigest

from medgloss import frames
from medgloss.errors import MedglossError
from medgloss.neural.batches import chunk_by_size
from medgloss.progress import progress
from medgloss.readers.labels.read import LabelledSet
from medgloss.senses.cases import term_keys
from medgloss.senses.options import SubstituteOptions
from medgloss.senses.rewriting import abbreviate
from medgloss.senses.words import Words
from medgloss.text.spans import without_overlaps
from medgloss.text.spelling import is_acronym
from medgloss.text.tokens import with_text

# A shorter synonym may be one more spelling of the abbreviation.
_SHORTEST_SYNONYM = 11
_CHUNK_BYTES = 4_000_000
_SENSE = ("short", "concept_id")
_NAME = pl.col("name")


def substitute(
    batches: Iterable[pl.DataFrame], inventory: pl.DataFrame, options: SubstituteOptions
) -> LabelledSet:
    """Make one text for each document and abbreviation whose long form it holds, labelled at its first use.

    The batches have `doc_id` and `text`, and `inventory` is a terminology's table of names. The texts made
    from one document share its id as `source_id`, so they fall in one split.
    """
    long_forms = _long_forms(inventory)
    found: list[pl.DataFrame] = []
    n_documents = 0
    with progress("Substituting", unit="documents") as advance:
        for documents in _chunks(batches):
            found.append(_find(documents, long_forms, options.seed))
            # Thinning only once the new rows outnumber the kept ones keeps the time linear.
            if sum(map(len, found[1:])) > len(found[0]):
                found = [_sample(found, options)]
            n_documents += documents.height
            advance(documents.height)
    if not found:
        raise MedglossError("There are no documents to substitute in. Run `medgloss ingest corpus` first.")

    rows = _sample(found, options)
    usable = rows.filter(pl.len().over(_SENSE) >= options.min_examples)
    usable = usable.filter(pl.col("concept_id").n_unique().over("short") > 1)
    if usable.is_empty():
        raise MedglossError(
            f"No abbreviation has two senses whose long forms are each in {options.min_examples:,} of the "
            f"{n_documents:,} documents. Ingest more documents, or lower --min-examples."
        )
    counts = usable.group_by("short").agg(pl.sum("weight")).sort(-pl.col("weight"), "short")
    kept = usable.join(counts[: options.abbreviations], on="short", how="semi")
    notes = {
        "documents read": n_documents,
        "abbreviations kept": kept["short"].n_unique(),
        "senses kept": kept.n_unique(_SENSE),
        "abbreviations left out as less common": counts.height - kept["short"].n_unique(),
        "abbreviations left out for lack of two senses with enough examples": rows["short"].n_unique()
        - counts.height,
    }
    return LabelledSet(
        *_rewrite(kept.sort("short", "doc_id")),
        pl.DataFrame(schema=frames.REJECTS),
        tuple(f"{what}: {count:,}" for what, count in notes.items()),
    )


def _long_forms(names: pl.DataFrame) -> pl.DataFrame:
    """Each ambiguous abbreviation, `short`, with each long form of its concepts, as a `term` and a phrase."""
    shorts = names.filter(is_acronym(_NAME), ~_NAME.str.contains(r"\s")).unique(["concept_id", "name"])
    # Of "CS" and "Cs", the spelling that has more senses stands for both.
    shorts = shorts.with_columns(term_keys(shorts["name"])).filter(_NAME.eq(_NAME.mode().min().over("term")))
    longs = names.filter(
        ~is_acronym(_NAME), pl.col("preferred") | (_NAME.str.len_chars() >= _SHORTEST_SYNONYM)
    )
    rows = longs.join(shorts.select("concept_id", short="name"), on="concept_id")
    phrases = Words.of(rows["name"]).as_phrases(rows.height, key="loose", among="is_word")
    rows = (
        rows.hstack(phrases)
        .with_columns(term_keys(rows["name"]))
        .filter(_NAME.str.len_chars() > pl.col("short").str.len_chars())
        # An inventory may list a singular and its plural as two senses.
        .sort(_NAME.str.len_chars(), "concept_id")
        .unique(["short", "term"], keep="first")
        .filter(pl.col("concept_id").n_unique().over("short") > 1)
    )
    if rows.is_empty():
        raise MedglossError(
            "The inventory has no abbreviation with two or more long forms. Give a table with the columns "
            "short_form and long_form and a row for each sense, or a terminology whose synonyms include them."
        )
    return rows.select(*_SENSE, "term", "key", "n_words")


def _chunks(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    for batch in batches:
        documents = batch.select("doc_id", "text").drop_nulls()
        for part in chunk_by_size(documents["text"].str.len_bytes().cast(pl.Int64).to_numpy(), _CHUNK_BYTES):
            yield documents[part]


def _find(documents: pl.DataFrame, long_forms: pl.DataFrame, seed: int) -> pl.DataFrame:
    """A row for each document and abbreviation of which it spells out just one sense, with the places."""
    words, strings = Words.of(documents["text"]), documents["text"].to_list()
    spans = with_text(words.spans(words.find(long_forms, key="loose", among="is_word")), strings)
    # A phrase is found in any word order and across any punctuation, and a long form is not.
    forms = spans["text"].unique().to_frame().filter(~pl.col("text").str.contains(r"[.,;:!?]\s|[()\[\]]"))
    forms = forms.with_columns(term_keys(forms["text"])).join(long_forms, on="term", how="semi")
    longest_first = spans.join(forms, on="text").sort(pl.col("start_char") - pl.col("end_char"), "start_char")
    rows = (
        without_overlaps(longest_first)
        .join(long_forms, on="term")
        .sort("start_char")
        .group_by("doc", "short")
        .agg(pl.col("concept_id").unique(), "start_char", "end_char")
        .filter(pl.col("concept_id").list.len() == 1)
    )
    lots = pl.Series([xxh3_64_intdigest(text.encode(), seed) for text in strings], dtype=pl.UInt64)
    return (
        rows.hstack(documents.with_columns(lot=lots)[rows["doc"]])
        .with_columns(pl.col("concept_id").list.first(), weight=pl.lit(1, pl.Int64))
        .drop("doc")
    )


def _sample(parts: list[pl.DataFrame], options: SubstituteOptions) -> pl.DataFrame:
    """Each sense's distinct texts of lowest `lot`. Its first row's `weight` counts all that were found."""
    turn = pl.int_range(pl.len()).over(_SENSE)
    rows = (
        pl.concat(parts)
        .sort("lot", "doc_id")
        .with_columns(weight=pl.when(turn == 0).then(pl.sum("weight").over(_SENSE)).otherwise(0))
        .unique([*_SENSE, "lot"], keep="first", maintain_order=True)
    )
    if options.max_examples:
        rows = rows.filter(turn < options.max_examples)
    texts = rows.select("doc_id", "text").unique("doc_id")
    texts = texts.with_columns(frames.detached(texts["text"]))
    return rows.drop("text").join(texts, on="doc_id").select(rows.columns)


def _rewrite(rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    texts, starts = [], []
    for text, short, *bounds in rows.select("text", "short", "start_char", "end_char").iter_rows():
        rewritten, places = abbreviate(
            text, ((start, end, short) for start, end in zip(*bounds, strict=True))
        )
        texts.append(rewritten)
        starts.append(places[0])
    rows = rows.with_columns(
        doc_id=pl.concat_str("doc_id", "short", separator="#"),
        source_id="doc_id",
        start_char=pl.Series(starts),
        end_char=pl.Series(starts) + pl.col("short").str.len_chars(),
        label="short",
        concept_ids=pl.concat_list("concept_id"),
        concept_names=None,
        split=None,
    )
    return (
        rows.with_columns(text=pl.Series(texts))
        .select(frames.LABELLED_TEXTS.names())
        .cast(frames.LABELLED_TEXTS),
        rows.with_columns(text="short").select(frames.LABELS.names()).cast(frames.LABELS),
    )
