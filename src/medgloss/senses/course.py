"""A training set, and what several methods need from it, each worked out once."""

from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from medgloss.errors import MedglossError
from medgloss.senses.bags import Lexicon, passage_bags, stems
from medgloss.senses.cleaned import cleaned_tokens
from medgloss.senses.clues import Clues, lexical_clues
from medgloss.senses.concepts import Glossary
from medgloss.senses.evidence import Evidence, fit_evidence
from medgloss.senses.instances import Examples
from medgloss.senses.lessons import Lessons, usable
from medgloss.senses.rewriting import without_definitions
from medgloss.senses.spellings import Spellings
from medgloss.word2vec.options import Word2VecOptions
from medgloss.word2vec.vectors import WordVectors, load_vectors

# Below this many tokens, rare words are too large a part of the text to do without.
_SMALL_CORPUS = 100_000


class Course:
    def __init__(self, train: Examples, dev: Examples, glossary: Glossary, *, seed: int) -> None:
        self.glossary, self._seed = glossary, seed
        self.spellings = Spellings.learn(train)
        self.dev = self.spellings.widen(dev, glossary)
        self._train, left_out = usable(self.spellings.widen(train, glossary))
        gold = train.gold.cast(pl.String).drop_nulls().unique()
        self.counts = left_out | {
            "n_instances": len(train.gold),
            "n_examples": len(self._train.gold),
            "n_missing_concepts": glossary.describe(gold)["name"].null_count(),
        }
        if self._train.gold.is_empty():
            raise MedglossError(
                "No training instance is a choice between senses. Of {n_instances:,}, {n_without_gold:,} "
                "have no gold concept, {n_gold_missing:,} have one that the terminology lacks, and "
                "{n_unambiguous:,} have a term with only one sense. Ingest the terminology or sense "
                "inventory that the labels refer to, or label a second sense.".format_map(self.counts)
            )
        self._word_vectors: dict[int, WordVectors] = {}

    @cached_property
    def lessons(self) -> Lessons:
        return Lessons.of([self._train], self.glossary)

    @cached_property
    def dev_lessons(self) -> Lessons | None:
        examples = usable(self.dev)[0]
        return Lessons.of([examples], self.glossary) if len(examples.gold) else None

    @cached_property
    def two_views(self) -> Lessons:
        """Each example as it is, and with its term's definition removed, which is when a model is needed."""
        return Lessons.of([self._train, without_definitions(self._train)], self.glossary)

    @cached_property
    def lexicon(self) -> Lexicon:
        cases = self.two_views.cases
        return Lexicon.learn(
            passage_bags(cases.words, stems(cases.words), len(cases.texts))[0], seed=self._seed
        )

    @cached_property
    def clues(self) -> Clues:
        return lexical_clues(self.two_views.cases, self.lexicon)

    @cached_property
    def evidence(self) -> Evidence:
        return fit_evidence(self.clues, self.two_views, seed=self._seed)

    @cached_property
    def tokens(self) -> pl.DataFrame:
        return cleaned_tokens(self._train.texts.unique(maintain_order=True))

    def word_vectors(self, dimensions: int) -> WordVectors:
        """Word2Vec on the training texts. One worker makes it the same on every run."""
        from medgloss.word2vec.training import train_word2vec

        if dimensions not in self._word_vectors:
            min_count = 1 if self.tokens.height < _SMALL_CORPUS else Word2VecOptions.min_count
            options = Word2VecOptions(dimensions=dimensions, min_count=min_count, seed=self._seed, workers=1)
            with TemporaryDirectory() as name:
                train_word2vec(
                    [self.tokens.lazy().rename({"doc": "doc_key"})], options, Path(name), Path(name)
                )
                self._word_vectors[dimensions] = load_vectors(Path(name))
        return self._word_vectors[dimensions]
