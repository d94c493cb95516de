"""Parameters that several commands share, and flags made from the library's classes of options."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, get_origin, get_type_hints

import typer

from medgloss.storage.settings import WORKSPACE
from medgloss.storage.sources import Profile

WorkspaceFlag = Annotated[
    Path, typer.Option("--workspace", "-w", envvar=WORKSPACE, help="The workspace's folder.")
]
Paths = Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files, folders or archives.")]
ProfileFlag = Annotated[
    Profile, typer.Option(help="fast uses no transformer; standard uses every active model.")
]
OneCorpus = Annotated[str | None, typer.Option(help="Only this corpus. By default, all.")]
DatasetFlag = Annotated[str, typer.Option(help="The labelled set's name.")]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say how much work is ahead, and change nothing.")]
SchedulerFlag = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Work on this Dask cluster. By default, the scheduler setting."),
]

Command = Callable[..., None]


def with_options(kind: type, **helps: str | tuple[str, str]) -> Callable[[Command], Command]:
    """Turn a command's `options` into flags, one for each field of the dataclass that has a help text here.

    A field that holds a tuple comes with its flag's name, and that flag can be repeated.
    """
    hints = get_type_hints(kind)
    defaults = {field.name: field.default for field in fields(kind)}
    repeated = {name for name in helps if get_origin(hints[name]) is tuple}

    def parameter(name: str, help_: str | tuple[str, str]) -> inspect.Parameter:
        *flag, text = [help_] if isinstance(help_, str) else help_
        hint, default = (list[str] | None, None) if name in repeated else (hints[name], defaults[name])
        annotation = Annotated[hint, typer.Option(*flag, help=text)]  # type: ignore[valid-type]
        return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_flags(**values: Any) -> None:
            given = {name: values.pop(name) for name in helps}
            command(options=kind(**given | {name: tuple(given[name] or ()) for name in repeated}), **values)

        own = [each for each in inspect.signature(command).parameters.values() if each.name != "options"]
        parameters = [*own, *(parameter(name, help_) for name, help_ in helps.items())]
        with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_flags.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_flags

    return decorate
