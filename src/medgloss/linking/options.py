"""The settings of linker training."""

from dataclasses import dataclass

from medgloss.errors import MedglossError
from medgloss.linking.generative import options as generative

METHODS = ("cascade", "generate-rerank")

HELP = {"method": f"One of {', '.join(METHODS)}.", **generative.HELP}


@dataclass(frozen=True, kw_only=True)
class LinkerOptions(generative.GenerativeOptions):
    """Of the inherited settings, the cascade has only `seed`."""

    method: str = "cascade"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.method not in METHODS:
            raise MedglossError(f"--method {self.method!r} is unknown. Choose from {', '.join(METHODS)}.")
        defaults = generative.GenerativeOptions()
        given = [name for name, value in vars(defaults).items() if getattr(self, name) != value]
        if not self.uses_transformer and (unused := sorted(set(given) - {"seed", "device"})):
            raise MedglossError(
                f"--{unused[0].replace('_', '-')} is a setting of generate-rerank; the cascade has no "
                "transformer. Leave it out, or add --method generate-rerank."
            )

    @property
    def uses_transformer(self) -> bool:
        return self.method != "cascade"
