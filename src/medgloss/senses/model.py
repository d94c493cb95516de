"""A trained sense model."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from safetensors import SafetensorError

from medgloss.errors import MedglossError
from medgloss.neural.batches import chunk_by_size
from medgloss.neural.encoder import Encoder
from medgloss.neural.ragged import Array
from medgloss.senses import stored
from medgloss.senses.bags import Lexicon
from medgloss.senses.cases import Cases, gather_cases
from medgloss.senses.choice import RULED_OUT, softmax
from medgloss.senses.clues import Centre, Clues, lexical_clues, with_encoder
from medgloss.senses.concepts import Glossary
from medgloss.senses.context_vectors import SenseVectors, load_representation
from medgloss.senses.encoding import Recaller
from medgloss.senses.evidence import Evidence
from medgloss.senses.instances import SCORES
from medgloss.senses.lessons import UNSEEN, sense_rows
from medgloss.senses.options import SenseOptions
from medgloss.senses.rce import RceHead, TextHead, context_features
from medgloss.senses.spellings import Spellings

# Takes cases and each pair's row among the trained senses, and gives each pair's logit.
Chooser = Callable[[Cases, Array], Array]
# Takes an encoder's folder and `max_tokens`.
EncoderLoader = Callable[..., Encoder]

_CHUNK_CHARACTERS = 4_000_000
# What a candidate of an instance takes in memory, counted in characters of text.
_PAIR_CHARACTERS = 50


@dataclass(frozen=True, kw_only=True)
class SenseModel:
    """Scores candidates. It is safe to share between threads.

    The evidence gives each unseen sense its probability. What is left goes to the term's trained senses, and
    the `chooser`, or without one the evidence again, shares it out; `sharpness` calibrates that.
    """

    method: str
    threshold: float
    sharpness: float
    senses: pl.DataFrame
    spellings: Spellings
    find_clues: Callable[[Cases], Clues]
    evidence: Evidence
    chooser: Chooser | None

    def score(self, texts: pl.Series, instances: pl.DataFrame, glossary: Glossary) -> pl.DataFrame:
        """The probability of each instance's candidates, best first.

        The senses that training saw for an instance's spelling are candidates too. A score depends only on
        the text, the term as written there and the set of candidates.
        """
        rows = instances.select(
            "doc",
            "start_char",
            "end_char",
            self.spellings.candidates(texts, instances, glossary),
            instance=pl.int_range(pl.len(), dtype=pl.Int32),
        ).with_columns(n=pl.col("candidates").list.len())
        parts = [rows.filter(n=1).select("instance", concept_id=pl.col("candidates").list.first(), score=1.0)]
        rows = rows.filter(pl.col("n") > 1).sort("doc")
        docs = rows.group_by("doc", maintain_order=True).agg(pl.len(), pl.col("n").sum())
        sizes = texts.str.len_bytes().gather(docs["doc"]).cast(pl.Int64) + _PAIR_CHARACTERS * docs["n"]
        bounds = np.append([0], docs["len"].cum_sum().to_numpy())
        for part in chunk_by_size(sizes.fill_null(0).to_numpy(), _CHUNK_CHARACTERS):
            chunk = rows[int(bounds[part.start]) : int(bounds[part.stop])]
            cases, of_instance = gather_cases(texts, chunk, glossary)
            scored = cases.pairs.select("case", "concept_id", score=self._probabilities(cases))
            parts.append(chunk.select("instance", case=of_instance).join(scored, on="case").drop("case"))
        return pl.concat(each.cast(SCORES) for each in parts).sort("instance", -pl.col("score"), "concept_id")

    def _probabilities(self, cases: Cases) -> Array:
        senses, lengths = sense_rows(self.senses, cases), cases.candidates.lengths
        seen, logits, unseen = senses != UNSEEN, np.zeros(len(senses)), np.zeros(len(senses))
        if self.chooser is None or not seen.all():
            clues = self.find_clues(cases)
            unseen = softmax(self.evidence.open_logits(clues, cases, senses), lengths) * ~seen
        rivals = seen & (np.bincount(cases.pair_cases, seen)[cases.pair_cases] > 1)
        if self.chooser is None:
            logits = self.evidence.closed_logits(clues, cases, senses)
        elif rivals.any():
            logits[rivals] = self.chooser(cases.keep(rivals), senses[rivals])
        left = np.maximum(1 - np.bincount(cases.pair_cases, unseen), 0)[cases.pair_cases]
        return np.where(
            seen, left * softmax(np.where(seen, self.sharpness * logits, RULED_OUT), lengths), unseen
        )


def load_senses(
    folder: Path, *, transformer: bool = True, device: str = "auto", threads: int | None = None
) -> SenseModel:
    """Load a model. Without `transformer`, one that needs it gives the `lexical` model that it holds."""
    return open_model(folder, partial(Encoder.load, device=device, threads=threads) if transformer else None)


def open_model(folder: Path, load_encoder: EncoderLoader | None) -> SenseModel:
    try:
        settings = json.loads((folder / stored.SETTINGS).read_bytes())
        if settings["format"] != stored.FORMAT:
            raise ValueError("another version of medgloss wrote it")
        return _open(folder, SenseOptions(**settings["options"]), settings["sharpness"], load_encoder)
    except (OSError, ValueError, KeyError, TypeError, SafetensorError, pl.exceptions.PolarsError) as error:
        raise MedglossError(
            f"Cannot load the sense model in {folder}: {error}. Restore the folder, or run `medgloss train "
            "senses` again."
        ) from error


def _open(
    folder: Path, options: SenseOptions, sharpness: float, load_encoder: EncoderLoader | None
) -> SenseModel:
    method = options.method
    lexicon = stored.load_part(Lexicon, folder, "lexicon")
    find_clues: Callable[[Cases], Clues] = partial(lexical_clues, lexicon=lexicon)
    chooser: Chooser | None = None
    if options.uses_transformer and load_encoder:
        encoder = load_encoder(folder / stored.ENCODER, max_tokens=options.context_tokens)
        recaller = Recaller(encoder, max_tokens=options.context_tokens)
        if method == "combined":
            recaller.restore(folder / stored.CONCEPT_VECTORS)
            find_clues = partial(_all_clues, find_clues, stored.load_part(Centre, folder, "centre"), recaller)
        else:
            head = (
                stored.load_part(RceHead, folder, "head")
                if method == "rce"
                else stored.load_part(TextHead, folder, "head")
            )
            read = partial(context_features, recaller=recaller, lexicon=lexicon, options=options)
            chooser = partial(_ask_head, head, read)
    elif options.uses_transformer:
        method, sharpness = "lexical", 1.0
    elif method != "lexical":
        vectors = stored.load_part(SenseVectors, folder, "sense_vectors")
        chooser = partial(vectors.logits, load_representation(method, folder))
    return SenseModel(
        method=method,
        threshold=options.threshold,
        sharpness=sharpness,
        senses=pl.read_parquet(folder / stored.SENSES, glob=False),
        spellings=Spellings(pl.read_parquet(folder / stored.SPELLINGS, glob=False)),
        find_clues=find_clues,
        evidence=stored.load_part(Evidence, folder, "combined" if method == "combined" else "lexical"),
        chooser=chooser,
    )


def _all_clues(lexical: Callable[[Cases], Clues], centre: Centre, recaller: Recaller, cases: Cases) -> Clues:
    states = recaller.contexts(cases.texts, cases.first_occurrences)
    return with_encoder(lexical(cases), cases, states, centre, recaller)


def _ask_head(head: RceHead | TextHead, read: Callable[[Cases], Array], cases: Cases, senses: Array) -> Array:
    return head.logits(read(cases), cases.pair_cases, senses)
