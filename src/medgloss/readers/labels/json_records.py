"""Labelled sets in JSON: each object is checked against the format's model."""

from collections.abc import Callable, Generator
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from medgloss.readers.batches import Reject
from medgloss.readers.headers import column_key
from medgloss.readers.jsonl import json_objects
from medgloss.readers.labels.examples import Records, Span
from medgloss.readers.labels.files import LabelFile

# An export from a data frame writes the id 7 as 7.0.
Text = Annotated[str, BeforeValidator(lambda v: int(v) if isinstance(v, float) and v.is_integer() else v)]


class Record(BaseModel):
    """Keys match in any letter case, with or without underscores."""

    model_config = ConfigDict(coerce_numbers_to_str=True, alias_generator=column_key, loc_by_alias=False)

    @model_validator(mode="before")
    @classmethod
    def _with_plain_keys(cls, fields: Any) -> Any:
        return (
            {column_key(key): value for key, value in fields.items()} if isinstance(fields, dict) else fields
        )


def read_objects[R: Record](file: LabelFile, model: type[R], read: Callable[[str, R], Records]) -> Records:
    """What `read` makes of each valid object of a JSON Lines file or a JSON array, given its place."""
    for found in json_objects(file.source):
        record = found if isinstance(found, Reject) else _checked(model, *found, "record")
        yield from [record] if isinstance(record, Reject) else read(found[0], record)


def read_spans[R: Record](
    place: str, values: list[Any], model: type[R], read: Callable[[str, R], Span]
) -> Generator[Reject, None, list[Span]]:
    """A record's spans. Each is checked on its own, so that a bad one costs no others."""
    spans = []
    for number, fields in enumerate(values, 1):
        span_place = f"{place}, span {number}"
        found = _checked(model, span_place, fields, "span")
        if isinstance(found, Reject):
            yield found
        else:
            spans.append(read(span_place, found))
    return spans


def _checked[R: Record](model: type[R], place: str, fields: Any, what: str) -> R | Reject:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        path = error.errors()[0]["loc"]
        return Reject(place, f"the {what} has no valid `{path[0]}`" if path else f"the {what} is no object")
