"""JSON Lines, and JSON arrays of objects, as tables."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import ijson
import polars as pl
from pydantic_core import from_json

from medgloss.errors import MedglossError
from medgloss.readers import limits
from medgloss.readers.batches import Reject, Row, TableBatch, batch_rows
from medgloss.readers.headers import column_names
from medgloss.readers.sources import Source

DTYPES: dict[frozenset[str], pl.DataType] = {
    frozenset({"bool"}): pl.Boolean(),
    frozenset({"int"}): pl.Int64(),
    frozenset({"float"}): pl.Float64(),
    frozenset({"int", "float"}): pl.Float64(),
    frozenset({"long"}): pl.Int64(),
    frozenset({"int", "long"}): pl.Int64(),
    frozenset({"strings"}): pl.List(pl.String),
}


def read_json_table(source: Source) -> Iterator[TableBatch]:
    """One row an object. A list of strings stays a list; other nested or mixed values become JSON text.

    The file is read twice, so that a column has one type in every batch.
    """
    kinds: defaultdict[str, set[str]] = defaultdict(set)
    for record in json_objects(source):
        if not isinstance(record, Reject):
            for key, value in record[1].items():
                kinds[key].add(kind_of(value))
            if len(kinds) > limits.MAX_COLUMNS:
                raise MedglossError(
                    f"{source.name}, {record[0]}: the objects have more than {limits.MAX_COLUMNS:,} "
                    "different keys. Give one object a record, each with the same keys."
                )
    dtypes = {key: DTYPES.get(frozenset(found - {"NoneType"}), pl.String()) for key, found in kinds.items()}
    is_text = {key: dtype == pl.String for key, dtype in dtypes.items()}

    def rows() -> Iterator[Row | Reject]:
        for record in json_objects(source):
            if isinstance(record, Reject):
                yield record
            elif record[1]:
                place, fields = record
                cells = [
                    json_text(fields.get(key)) if text else fields.get(key) for key, text in is_text.items()
                ]
                yield Row(place, cells, sum(len(cell) if isinstance(cell, str) else 8 for cell in cells))

    return batch_rows(
        source.name, dict(zip(column_names(list(dtypes)), dtypes.values(), strict=True)), rows()
    )


def json_objects(source: Source) -> Iterator[tuple[str, dict[str, Any]] | Reject]:
    """Each object of a JSON Lines file or of a JSON array, with its place."""
    head = source.head().lstrip()
    if not source.first_bytes().strip():
        raise MedglossError(f"{source.name}: is empty. Export it again.")
    if head.startswith("[") or head.partition("\n")[0].strip() == "{":
        values = json_items(source, "item" if head.startswith("[") else "")
        for number, value in enumerate(values, 1):
            yield _as_object(f"record {number}", value)
        return
    for number, line in enumerate(source.lines(errors="surrogateescape"), 1):
        if line.isspace():
            continue
        try:
            value = from_json(line.lstrip("\ufeff").encode())
        except ValueError:
            yield Reject(f"line {number}", "the line is not valid JSON, or is nested too deep")
        else:
            yield _as_object(f"line {number}", value)


def json_items(source: Source, prefix: str) -> Iterator[Any]:
    """The values at an ijson prefix such as `studies.item`, streamed from one JSON text or several."""
    found = ijson.sendable_list()
    parser = ijson.items_coro(found, prefix, use_float=True, multiple_values=True)
    pending = 0
    try:
        for block in source.blocks():
            parser.send(block.encode())
            pending = 0 if found else pending + len(block)
            if pending > limits.MAX_RECORD_CHARS:
                raise MedglossError(
                    f"{source.name}: a JSON record is longer than the limit of "
                    f"{limits.MAX_RECORD_CHARS:,} characters. Split it."
                )
            yield from _within_depth(found, source)
        parser.close()
        yield from _within_depth(found, source)
    except (ijson.JSONError, ValueError, OverflowError) as error:
        # The parser's own message quotes the text around the fault.
        cause = "is cut off" if "premature EOF" in str(error) else "is not valid JSON"
        raise MedglossError(f"{source.name}: {cause}. Download or export it again.") from None


def json_text(value: Any) -> str | None:
    """A string as it is, and any other value as JSON."""
    return (
        value
        if value is None or isinstance(value, str)
        else json.dumps(value, ensure_ascii=False, default=str)
    )


def _within_depth(values: list[Any], source: Source) -> list[Any]:
    """Take the values out of the parser's list, once they are known to be safe for code that recurses."""
    level = taken = values.copy()
    values.clear()
    for _ in range(limits.MAX_JSON_DEPTH):
        level = [
            child
            for value in level
            if isinstance(value, dict | list)
            for child in (value.values() if isinstance(value, dict) else value)
        ]
        if not level:
            return taken
    raise MedglossError(
        f"{source.name}: JSON is nested deeper than {limits.MAX_JSON_DEPTH} levels. Flatten it."
    )


def _as_object(place: str, value: Any) -> tuple[str, dict[str, Any]] | Reject:
    return (place, value) if isinstance(value, dict) else Reject(place, "the record is not a JSON object")


def kind_of(value: Any) -> str:
    # A float holds a whole number exactly up to 2**53.
    if type(value) is int and abs(value) > 2**53:
        return "long" if abs(value) < 2**63 else "str"
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "strings"
    return type(value).__name__
