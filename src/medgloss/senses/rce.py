"""The heads of `rce` (recalled concept embeddings) and of its text-only baseline.

Both predict a class, a semantic type or the concept itself, and a candidate has its class's probability.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from medgloss.neural.ragged import Array, firsts_of
from medgloss.senses.bags import Lexicon, dots
from medgloss.senses.cases import Cases
from medgloss.senses.cleaned import cleaned_contexts
from medgloss.senses.clues import passage_topics
from medgloss.senses.encoding import Recaller
from medgloss.senses.options import SenseOptions


def read_contexts(cases: Cases, options: SenseOptions) -> tuple[pl.Series, pl.DataFrame]:
    """The texts that the encoder reads, and each case's span in them."""
    if options.clean_text:
        return cleaned_contexts(cases.texts, cases.first_occurrences, options.context_tokens)
    return cases.texts, cases.first_occurrences


def context_features(cases: Cases, recaller: Recaller, lexicon: Lexicon, options: SenseOptions) -> Array:
    """Each case's `h_text` and, for `rce`, its `h_abbr` and the topics of its passage.

    The topics stand in for the text beyond the encoder's window, which would cost far more to read.
    """
    states = recaller.contexts(*read_contexts(cases, options))
    parts = [states.cls]
    if options.method == "rce" and options.term_embedding:
        parts.append(states.span)
    if options.method == "rce" and options.passage_embedding:
        parts.append(passage_topics(cases, lexicon))
    return np.hstack(parts)


@dataclass(frozen=True)
class RceHead:
    """A feed-forward layer over the context's and one candidate's features, and the layers on top of it.

    A sense's features never change, so `of_senses` holds them already multiplied by their weights. `classes`
    gives each sense's row of `to_classes`, and `to_score` scores a candidate against others of its class.
    """

    of_context: Array
    of_senses: Array
    classes: Array
    to_classes: Array
    class_biases: Array
    to_score: Array

    def logits(self, contexts: Array, cases: Array, senses: Array) -> Array:
        hidden = np.maximum((contexts @ self.of_context)[cases] + self.of_senses[senses], 0)
        lengths, classes = np.bincount(cases), self.classes[senses]
        pooled = np.add.reduceat(hidden, firsts_of(lengths)) / lengths[:, None].astype(np.float32)
        of_class = dots(pooled, cases, self.to_classes, classes) + self.class_biases[classes]
        return share_classes(of_class, hidden @ self.to_score, cases, classes)


@dataclass(frozen=True)
class TextHead:
    """A linear layer over the fine-tuned encoder's `h_text`."""

    classes: Array
    to_classes: Array
    class_biases: Array

    def logits(self, contexts: Array, cases: Array, senses: Array) -> Array:
        classes = self.classes[senses]
        of_class = dots(contexts, cases, self.to_classes, classes) + self.class_biases[classes]
        return share_classes(of_class, np.zeros(len(senses)), cases, classes)


def share_classes(of_class: Array, scores: Array, cases: Array, classes: Array) -> Array:
    """Logits in which a case's candidates of one class share its probability by their scores."""
    rivals = np.unique(cases.astype(np.int64) << 32 | classes, return_inverse=True)[1]
    totals = np.full(rivals.max() + 1, -np.inf)
    np.logaddexp.at(totals, rivals, scores)
    logits: Array = of_class + scores - totals[rivals]
    return logits
