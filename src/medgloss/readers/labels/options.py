"""What a user can set about reading a labelled set."""

from dataclasses import dataclass

from medgloss.errors import MedglossError

FORMATS = ("brat", "pubtator", "bioc", "msh-wsd", "cmeee", "gladis", "jsonl", "conll", "medal", "pairs")
SPLITS = ("train", "dev", "test")
DISCONTINUOUS = ("join", "split")
RANDOM_SPLIT = "random"
EVERY_OTHER_LABEL = "*"


@dataclass(frozen=True, kw_only=True)
class LabelOptions:
    """`split` puts every text in one split; `random` instead ignores the splits that the files give.

    Each of `rename` reads `OLD=NEW`, where OLD may be `*` for every other label. `rename` and `drop` both
    name labels as the files write them.
    """

    format: str | None = None
    split: str | None = None
    rename: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    discontinuous: str = DISCONTINUOUS[0]

    def __post_init__(self) -> None:
        for option, value, choices in (
            ("--format", self.format, FORMATS),
            ("--split", self.split, (*SPLITS, RANDOM_SPLIT)),
            ("--discontinuous", self.discontinuous, DISCONTINUOUS),
        ):
            if value is not None and value not in choices:
                raise MedglossError(f"{option} {value!r} is unknown. Choose from {', '.join(choices)}.")
        if both := sorted(self.new_names().keys() & set(self.drop)):
            raise MedglossError(f"The label {both[0]!r} is given to both --rename and --drop. Choose one.")

    def new_names(self) -> dict[str, str]:
        """The new name of each renamed label."""
        names: dict[str, str] = {}
        for rule in self.rename:
            old, _, new = map(str.strip, rule.rpartition("="))
            if not old or not new:
                raise MedglossError(f"--rename {rule!r} must read OLD=NEW, such as DiseaseClass=Disease.")
            if names.setdefault(old, new) != new:
                raise MedglossError(f"--rename gives the label {old!r} two new names. Choose one.")
        return names
