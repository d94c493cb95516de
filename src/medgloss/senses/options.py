"""What a user can set about sense models and substituted sets."""

from dataclasses import dataclass

from medgloss.errors import MedglossError, check_ranges

LINEAR_METHODS = ("concatenation", "mean", "weighted")
METHODS = ("combined", "lexical", "rce", "text", "bilstm", *LINEAR_METHODS)
TARGETS = ("type", "concept")

_TRANSFORMER_METHODS = ("combined", "rce", "text")
_EPOCHS = {"rce": 10, "text": 2, "bilstm": 1}


@dataclass(frozen=True, kw_only=True)
class SenseOptions:
    """How to train a sense model. A mention whose best score is below `threshold` gets no concept.

    `encoder`, `context_tokens` and `clean_text` apply to the methods with a transformer, and `dimensions` to
    those with Word2Vec. `rce` and `text` `predict` the semantic type or the concept. The five switches after
    it are the features of `rce`. With None, the method chooses `epochs`.
    """

    method: str = "combined"
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    threshold: float = 0.6
    context_tokens: int = 64
    epochs: int | None = None
    dimensions: int = 200
    clean_text: bool = False
    predict: str = "type"
    concept_embedding: bool = True
    type_embedding: bool = True
    relation_embedding: bool = True
    term_embedding: bool = True
    passage_embedding: bool = True
    seed: int = 0
    device: str = "auto"

    def __post_init__(self) -> None:
        for name, choices in (("method", METHODS), ("predict", TARGETS)):
            if getattr(self, name) not in choices:
                raise MedglossError(
                    f"--{name} is {getattr(self, name)!r}. Choose one of {', '.join(choices)}."
                )
        check_ranges(
            self,
            threshold=(0, 1),
            context_tokens=(16, 4096),
            epochs=(1, 10_000),
            dimensions=(1, 4096),
            seed=(0, 2**32 - 1),
        )
        switches = [value for name, value in vars(self).items() if name.endswith("_embedding")]
        if self.method != "rce" and not all(switches):
            raise MedglossError("Only --method rce has embeddings to switch off.")
        if self.method not in ("rce", "text") and (self.clean_text or self.predict != "type"):
            raise MedglossError("--clean-text and --predict need --method rce or --method text.")

    @property
    def uses_transformer(self) -> bool:
        return self.method in _TRANSFORMER_METHODS

    @property
    def n_epochs(self) -> int:
        return self.epochs or _EPOCHS[self.method]


@dataclass(frozen=True, kw_only=True)
class SubstituteOptions:
    """Which senses a substituted set keeps.

    A sense needs `min_examples` texts, and keeps `max_examples` at most. An abbreviation needs two such
    senses, and the `abbreviations` commonest stay. None sets no limit.
    """

    abbreviations: int | None = 300
    min_examples: int = 5
    max_examples: int | None = 500
    seed: int = 0

    def __post_init__(self) -> None:
        most = 2**31 - 1
        check_ranges(
            self,
            abbreviations=(1, most),
            min_examples=(1, most),
            max_examples=(self.min_examples, most),
            seed=(0, 2**32 - 1),
        )
