"""Training a sense model by any method."""

import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from medgloss.errors import MedglossError
from medgloss.neural.checkpoint import Checkpoint
from medgloss.neural.encoder import Encoder
from medgloss.senses import stored
from medgloss.senses.cases import term_keys
from medgloss.senses.choice import fit_choice
from medgloss.senses.clues import Centre, with_encoder
from medgloss.senses.concepts import Glossary
from medgloss.senses.context_vectors import SenseVectors, load_representation
from medgloss.senses.course import Course
from medgloss.senses.encoding import Recaller
from medgloss.senses.evidence import fit_evidence
from medgloss.senses.instances import Examples, best_senses
from medgloss.senses.model import EncoderLoader, SenseModel, open_model
from medgloss.senses.options import SenseOptions
from medgloss.senses.rce import context_features
from medgloss.text.tokens import with_text

# At 0 all candidates would tie, and a small development split could erase the model's ranking.
_LEAST_SHARPNESS = 0.05


@dataclass(frozen=True, kw_only=True)
class SenseSummary:
    """What training saw. Of `n_instances`, it learnt from `n_examples`; the next five counts are the rest.

    `n_missing_concepts` is the number of gold concepts that the terminology lacks. `dev_accuracy` is None
    where no development instance has a gold concept.
    """

    n_instances: int
    n_examples: int
    n_without_gold: int
    n_gold_missing: int
    n_unambiguous: int
    n_repeated: int
    n_over_limit: int
    n_terms: int
    n_senses: int
    n_terms_with_one_sense: int
    n_missing_concepts: int
    dev_accuracy: float | None


def train_senses(
    train: Examples, dev: Examples, glossary: Glossary, options: SenseOptions, out: Path
) -> SenseSummary:
    """Write a model into `out`. The development split chooses the epoch and calibrates the scores."""
    course = Course(train, dev, glossary, seed=options.seed)
    return train_method(course, options, out, partial(Encoder.load, device=options.device))


def train_method(
    course: Course, options: SenseOptions, out: Path, load_encoder: EncoderLoader
) -> SenseSummary:
    """Train one method. Several can share a course, and with it the work that they have in common."""
    out.mkdir(parents=True, exist_ok=True)
    if options.uses_transformer:
        _copy_encoder(Checkpoint.find(options.encoder), out / stored.ENCODER)
    senses = course.two_views.senses
    if options.method == "combined":
        _train_combined(course, options, out, load_encoder)
    elif options.uses_transformer:
        _train_head(course, options, out, load_encoder)
    elif options.method != "lexical":
        _train_sense_vectors(course, options, out)
    stored.save_lexical(out, senses, course.spellings.table, course.lexicon, course.evidence)

    stored.write_settings(out, options, sharpness=1.0)
    sharpness, accuracy = _calibrate(open_model(out, load_encoder), course.dev, course.glossary)
    stored.write_settings(out, options, sharpness=sharpness)
    return SenseSummary(
        **course.counts,
        n_terms=senses["term"].n_unique(),
        n_senses=senses.height,
        n_terms_with_one_sense=int(senses["term"].is_unique().sum()),
        dev_accuracy=accuracy,
    )


def _copy_encoder(checkpoint: Checkpoint, folder: Path) -> None:
    """A model holds its encoder, so that it works offline and after the original changes."""
    folder.mkdir(exist_ok=True)
    for path in checkpoint.folder.iterdir():
        if path.suffix in (".json", ".safetensors", ".txt", ".model"):
            shutil.copyfile(path, folder / path.name)


def _train_combined(course: Course, options: SenseOptions, out: Path, load_encoder: EncoderLoader) -> None:
    cases = course.two_views.cases
    recaller = Recaller(
        load_encoder(out / stored.ENCODER, max_tokens=options.context_tokens),
        max_tokens=options.context_tokens,
    )
    states = recaller.contexts(cases.texts, cases.first_occurrences)
    centre = Centre(states.mean.mean(axis=0), states.span.mean(axis=0))
    clues = with_encoder(course.clues, cases, states, centre, recaller)
    stored.save_part(fit_evidence(clues, course.two_views, seed=options.seed), out, "combined")
    stored.save_part(centre, out, "centre")
    recaller.save(out / stored.CONCEPT_VECTORS)


def _train_head(course: Course, options: SenseOptions, out: Path, load_encoder: EncoderLoader) -> None:
    from medgloss.senses.classes import Questions, sense_classes

    senses = course.lessons.senses
    described = course.glossary.describe(senses["concept_id"]).with_columns(senses["term"])
    classes = sense_classes(described, options.predict)
    train = Questions.of(course.lessons, senses)
    if train is None:
        raise MedglossError(
            f"No term has examples of two senses, so {options.method} has nothing to tell apart. Label a "
            "second sense, or choose --method combined, which also reads the terminology."
        )
    # With nothing to ask in the development split, the training split chooses the epoch.
    dev = (course.dev_lessons and Questions.of(course.dev_lessons, senses)) or train
    if options.method == "text":
        from medgloss.senses.text_training import train_text

        stored.save_part(train_text(train, dev, classes, options, out / stored.ENCODER), out, "head")
        return
    from medgloss.senses.rce_training import sense_features, train_rce

    encoder = load_encoder(out / stored.ENCODER, max_tokens=options.context_tokens)
    features = sense_features(described, encoder, partial(course.word_vectors, options.dimensions), options)
    recaller = Recaller(encoder, max_tokens=options.context_tokens)
    sides = [(each, context_features(each.cases, recaller, course.lexicon, options)) for each in (train, dev)]
    head = train_rce(sides, features, classes, options, encoder_width=encoder.width)
    stored.save_part(head, out, "head")


def _train_sense_vectors(course: Course, options: SenseOptions, out: Path) -> None:
    vectors = course.word_vectors(options.dimensions)
    vectors.save(out)
    if options.method == "bilstm":
        from medgloss.senses.bilstm import train_bilstm

        train_bilstm(course.tokens, vectors, options, out)
    representation = load_representation(options.method, out)
    stored.save_part(SenseVectors.learn(representation, course.lessons), out, "sense_vectors")


def _calibrate(model: SenseModel, dev: Examples, glossary: Glossary) -> tuple[float, float | None]:
    """The sharpness that fits the choices among trained senses, and the accuracy on all instances."""
    gold = dev.gold.cast(pl.String)
    if gold.null_count() == len(gold):
        return 1.0, None
    scores = model.score(dev.texts, dev.instances, glossary)
    n_right = (best_senses(scores, len(gold), threshold=0)["concept_id"] == gold).sum()
    terms = term_keys(with_text(dev.instances, dev.texts.to_list())["text"])
    rows = (
        scores.with_columns(
            terms.gather(scores["instance"]), chosen=pl.col("concept_id") == gold.gather(scores["instance"])
        )
        .join(model.senses, on=["term", "concept_id"], how="semi", maintain_order="left")
        .filter(pl.col("chosen").any().over("instance"))
    )
    logits = np.log(rows["score"].to_numpy() + 1e-300)[:, None]
    sharpness = fit_choice(
        logits, rows["instance"].to_numpy(), rows["chosen"].to_numpy().astype(np.bool_), np.ones(1)
    )
    return max(float(sharpness[0]), _LEAST_SHARPNESS), int(n_right) / gold.count()
