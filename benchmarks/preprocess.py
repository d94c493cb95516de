"""Preprocessing beside a plain NLTK loop that protects the same words and gives the same tokens."""

import re
import time
import unicodedata
from collections.abc import Callable, Iterable
from pathlib import Path

import nltk.corpus
import polars as pl
from nltk.stem import WordNetLemmatizer

from benchmarks.report import Row
from medgloss.preprocess.lexicon import bare, misleads_lemmatiser, word_cleaner, word_list
from medgloss.preprocess.options import PreprocessOptions
from medgloss.preprocess.tokens import clean_tokens
from medgloss.preprocess.wordnet import ShippedWordNet, lemmatise

SHARD_DOCUMENTS = 2500
REPEATS = 3

Token = tuple[int, int, int, int, str]


def plain_loop() -> Callable[[Iterable[str]], list[Token]]:
    """NLTK's stock lemmatiser, called word by word on English text."""
    nltk.corpus.wordnet = ShippedWordNet()  # In place of nltk.download("wordnet").
    lemmatiser = WordNetLemmatizer()
    stop = {*word_list("general_stop_words"), *word_list("biomedical_stop_words")}
    protected = set(word_list("protected_words"))
    corrected = set(word_list("corrected_plurals"))
    marks = "".join(chr(point) for point in range(0x300, 0x370) if unicodedata.category(chr(point)) == "Mn")
    run = rf"(?:[^\W_]+|[{marks}])++"
    pattern = re.compile(rf"{run}(?:['’]{run})*")

    def loop(texts: Iterable[str]) -> list[Token]:
        rows = []
        for doc, text in enumerate(texts):
            position, kept_end = 0, -2
            for match in pattern.finditer(text):
                start, end = match.span()
                word = bare(match[0])
                token = word.lower()
                if match[0] in ("A", "I"):
                    if start == kept_end + 1 and text[kept_end] in " -":
                        rows.append((doc, position, start, end, token))
                        position += 1
                    continue
                if word not in protected and token not in protected:
                    if not word or token in stop:
                        continue
                    if not misleads_lemmatiser(word):
                        token = token[:-1] if token in corrected else lemmatiser.lemmatize(token)
                    if token in stop:
                        continue
                rows.append((doc, position, start, end, token))
                position, kept_end = position + 1, end
        return rows

    return loop


def read_abstracts(data: Path) -> pl.Series:
    files = sorted((data / "abstracts").glob("*.csv"))
    text = pl.concat_str("title", "abstract", separator=" ", ignore_nulls=True).alias("text")
    table = pl.concat(pl.read_csv(file, infer_schema=False).select("pubmedID", text) for file in files)
    fullest_first = table.sort(pl.col("text").str.len_chars(), descending=True, maintain_order=True)
    return fullest_first.unique("pubmedID", keep="first").sort("pubmedID")["text"]


def run(data: Path, scratch: Path) -> list[Row]:
    """Both sides are timed in CPU seconds with WordNet loaded, and medgloss with no word remembered."""
    texts = read_abstracts(data)
    shards = [texts[start : start + SHARD_DOCUMENTS] for start in range(0, len(texts), SHARD_DOCUMENTS)]
    loop = plain_loop()
    lemmatise("warm")

    ours_s = theirs_s = float("inf")
    for _ in range(REPEATS):
        word_cleaner.cache_clear()
        started = time.process_time()
        ours = [clean_tokens(shard, PreprocessOptions()) for shard in shards]
        ours_s = min(ours_s, time.process_time() - started)

        spent = 0.0
        for shard, tokens in zip(shards, ours, strict=True):
            started = time.process_time()
            theirs = loop(shard.to_list())
            spent += time.process_time() - started
            if theirs != tokens.rows():
                raise AssertionError("medgloss and the plain loop give different tokens")
        theirs_s = min(theirs_s, spent)

    unit, note = "documents/CPU s", f"the same {sum(map(len, ours)):,} tokens and offsets"
    return [
        Row("preprocess", "medgloss", len(texts) / ours_s, unit),
        Row("preprocess", "plain NLTK loop", len(texts) / theirs_s, unit, theirs_s / ours_s, note),
    ]
