"""The settings of the `generate-rerank` method."""

from dataclasses import dataclass

from medgloss.errors import MedglossError

MOST_WORDS = 20_000

HELP = {
    "encoder": "A Hugging Face name or a folder. By default, a small one for the language.",
    "seed": "Seeds the weights and the order of the examples.",
    "device": "auto, cpu or cuda.",
    "generator_layers": "generate-rerank: the layers of the generator's encoder, and of its decoder.",
    "generator_width": "generate-rerank: the width of the generator's states.",
    "generator_feedforward": "generate-rerank: the width of its feed-forward layers.",
    "generator_heads": "generate-rerank: its attention heads.",
    "generator_dropout": "generate-rerank: its dropout.",
    "generator_epochs": "generate-rerank: its passes over the examples.",
    "generator_learning_rate": "generate-rerank: its highest learning rate.",
    "generator_batch_tokens": "generate-rerank: the tokens in a batch of its examples.",
    "shared_generator": "generate-rerank: one model for the three granularities, in place of one each.",
    "names_per_epoch": "generate-rerank: the terminology's names that join the labels in each epoch.",
    "lexicon": "generate-rerank: a file of words that the segmenter keeps whole, one a line.",
    "lexicon_words": "generate-rerank: how many of the terminology's commonest words join the lexicon.",
    "beams": "generate-rerank: the beams of decoding.",
    "keep": "generate-rerank: the concepts that the filter keeps for a pseudo term, besides ties.",
    "reranker_layers": "generate-rerank: how many of the encoder's first layers the reranker has.",
    "reranker_epochs": "generate-rerank: the reranker's passes over the examples.",
    "reranker_negatives": "generate-rerank: how many of the 10 nearest wrong terms each epoch draws.",
    "reranker_learning_rate": "generate-rerank: the reranker's highest learning rate.",
    "mark_shared": "generate-rerank: tell the reranker which pieces the string and the term share.",
    "min_score": "generate-rerank: a concept that scores lower is not given.",
}

_POSITIVE = """generator_layers generator_width generator_feedforward generator_heads generator_epochs
    generator_learning_rate generator_batch_tokens beams keep reranker_layers reranker_epochs
    reranker_learning_rate""".split()
_RANGES = {
    "seed": (0, 2**63 - 1),
    "generator_dropout": (0, 0.9),
    "names_per_epoch": (0, 10_000_000),
    "lexicon_words": (0, MOST_WORDS),
    "reranker_negatives": (1, 10),
    "min_score": (0, 1),
}


@dataclass(frozen=True, kw_only=True)
class GenerativeOptions:
    """The default sizes train on two cores. docs/generate-rerank.md gives the paper's."""

    encoder: str | None = None
    seed: int = 0
    device: str = "auto"
    generator_layers: int = 2
    generator_width: int = 128
    generator_feedforward: int = 256
    generator_heads: int = 4
    generator_dropout: float = 0.1
    generator_epochs: int = 40
    generator_learning_rate: float = 3e-3
    generator_batch_tokens: int = 768
    shared_generator: bool = True
    names_per_epoch: int = 4000
    lexicon: str | None = None
    lexicon_words: int = 600
    beams: int = 1
    keep: int = 1
    reranker_layers: int = 2
    reranker_epochs: int = 3
    reranker_negatives: int = 2
    reranker_learning_rate: float = 2e-4
    mark_shared: bool = True
    min_score: float = 0.2

    def __post_init__(self) -> None:
        for name in _POSITIVE:
            if not getattr(self, name) > 0:
                raise self._refusal(name, "above 0")
        for name, (least, most) in _RANGES.items():
            if not least <= getattr(self, name) <= most:
                raise self._refusal(name, f"from {least:,} to {most:,}")
        if self.generator_width % (2 * self.generator_heads):
            raise self._refusal("generator_width", "a multiple of twice --generator-heads")

    def _refusal(self, name: str, rule: str) -> MedglossError:
        return MedglossError(f"--{name.replace('_', '-')} must be {rule}, and is {getattr(self, name)}.")
