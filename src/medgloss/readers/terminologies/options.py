"""What a user can ask of `ingest terminology`."""

from dataclasses import dataclass

from medgloss.errors import MedglossError

FORMATS = ("umls", "obo", "mesh", "table", "inventory", "codes")

ALL_LANGUAGES = "all"


@dataclass(frozen=True)
class TerminologyOptions:
    """The release's name, the files' format, and what to keep. Filters ignore letter case.

    `languages` are in order of preference; with none, the UMLS keeps English and any other source keeps all.
    `semantic_types` holds types' ids, their names, or their groups.
    """

    name: str | None = None
    format: str | None = None
    languages: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    semantic_types: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.name is not None and not self.name.strip(". \t"):
            raise MedglossError("--name needs a letter or a digit.")
        if self.format is not None and self.format not in FORMATS:
            raise MedglossError(f"--format {self.format} is not known. Choose from {', '.join(FORMATS)}.")


# The default terminology's other branches hold modifiers, such as "Left", "Mild" and "Frequent".
DEFAULT_TERMINOLOGY_OPTIONS = TerminologyOptions(semantic_types=("Phenotypic abnormality",))
