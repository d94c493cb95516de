"""From a training set and its options to a tagger's settings, lessons and untrained network."""

from collections.abc import Sequence

from transformers import AutoModel, AutoModelForTokenClassification

from medgloss.errors import MedglossError
from medgloss.neural.bert import is_bert
from medgloss.neural.checkpoint import Checkpoint
from medgloss.neural.networks import Network, make_network
from medgloss.tagging.checks import nothing_to_learn
from medgloss.tagging.descriptions import describe_labels, name_tags
from medgloss.tagging.examples import TaggedTexts
from medgloss.tagging.known_names import make_hints
from medgloss.tagging.lessons import TRAINING_CONFIDENCE, Lessons, Meanings
from medgloss.tagging.options import FLAT_METHODS, WORD2VEC, TaggerOptions
from medgloss.tagging.settings import Settings
from medgloss.tagging.short_forms import find_short_forms
from medgloss.tagging.tags import place_spans, tag_names
from medgloss.tagging.words import in_reading_order, split_words
from medgloss.terminology.terminology import Terminology

_MAX_TOKENS, _PUBLISHED_MAX_TOKENS = 128, 256
_THRESHOLD = 0.5
_CONFIDENCE = 0.999


def prepare_lessons(
    train: TaggedTexts, options: TaggerOptions, checkpoint: Checkpoint, terminologies: Sequence[Terminology]
) -> Lessons:
    labels, asks = train.labels, options.method == "mrc"
    reads_labels = options.uses_knowledge or asks
    described = describe_labels(labels, options, terminologies) if reads_labels else []
    questions = [each.question for each in described if asks]
    max_tokens = _window(checkpoint, _PUBLISHED_MAX_TOKENS if options.published else _MAX_TOKENS, questions)
    tokeniser = checkpoint.tokeniser(max_tokens=max_tokens)
    words = split_words(train.texts, in_reading_order(train.sentences), tokeniser)
    placed, altered = place_spans(
        words, train.spans, labels, flat=options.flatten or options.method in FLAT_METHODS
    )
    if not len(placed):
        raise nothing_to_learn()
    hints = None if options.published else make_hints(train, terminologies if options.gazetteer else ())
    # Labels and questions need every layer, and their tokens would be the first to leave.
    has_exits = (
        is_bert(checkpoint.config) and checkpoint.n_layers > 0 and not (options.published or reads_labels)
    )
    settings = Settings(
        labels=labels,
        max_tokens=tokeniser.max_tokens,
        threshold=_THRESHOLD,
        confidence=_CONFIDENCE if has_exits else None,
        int8_is_accurate=False,
        method=options.method,
        bilstm=options.bilstm,
        attention=options.attention,
        fusion=options.fusion if options.uses_knowledge else None,
        published=options.published,
        hint_types=hints.types if hints else None,
        questions=questions,
        own_vocabulary=options.encoder == WORD2VEC,
    )
    meanings = Meanings(
        tag_names=name_tags(described, train.language),
        definitions=[each.definition for each in described if options.definitions and each.definition],
        frozen=options.frozen_labels,
        # [CLS] gathers its summary only in the top layers of a whole encoder.
        by_summary=options.published and checkpoint.n_layers > 0 and not options.layers,
    )
    return Lessons(
        settings=settings,
        tokeniser=tokeniser,
        hints=hints,
        meanings=meanings if options.uses_knowledge else None,
        words=words,
        tokens=hints.tokens(words, find_short_forms(train.texts, words)) if hints else words.windows.tokens,
        placed=placed,
        altered=altered,
    )


def new_network(checkpoint: Checkpoint, lessons: Lessons, layers: int | None) -> Network:
    settings = lessons.settings
    # The exits of a pointer head tell only whether a token is in any span.
    names = tag_names(settings.labels if settings.is_flat else ["span"])
    model = checkpoint.torch_model(
        AutoModelForTokenClassification if settings.classifies_tokens else AutoModel,
        id2label=dict(enumerate(names)),
        label2id={name: number for number, name in enumerate(names)},
        ignore_mismatched_sizes=True,
        **({"num_hidden_layers": layers} if layers else {}),
    )
    model.get_input_embeddings().sparse = True
    network = make_network(model, checkpoint, TRAINING_CONFIDENCE if settings.confidence else None)
    if lessons.hints:
        network.add_hints(lessons.hints.n_rows)
    return network


def _window(checkpoint: Checkpoint, wanted: int, questions: Sequence[str]) -> int:
    """The tokens in a window of text, which leaves the encoder room for any question and its separator."""
    if not questions:
        return wanted
    widest = checkpoint.tokeniser(max_tokens=4 * wanted)
    longest = int(widest.split(questions).counts.max())
    if longest > widest.max_tokens // 2:
        raise MedglossError(
            f"A question in --label-file has {longest} tokens, and the limit is {widest.max_tokens // 2}. "
            "Shorten it."
        )
    return min(wanted, widest.max_tokens - longest - 1)
