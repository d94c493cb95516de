"""Annotate biomedical text in bulk. docs/python.md describes the names here."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from medgloss.api.results import Annotated, Document
    from medgloss.api.standalone import annotate
    from medgloss.api.workspace import OpenWorkspace, open_workspace
    from medgloss.errors import MedglossError

__all__ = ["Annotated", "Document", "MedglossError", "OpenWorkspace", "annotate", "open_workspace"]

# Every command imports this package, so a name's module waits until the name is used.
_MODULES = {
    "Annotated": "api.results",
    "Document": "api.results",
    "MedglossError": "errors",
    "OpenWorkspace": "api.workspace",
    "annotate": "api.standalone",
    "open_workspace": "api.workspace",
}

# Hidden from type checkers, which would otherwise accept any misspelt name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module 'medgloss' has no attribute {name!r}")
        return getattr(import_module(f"medgloss.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
