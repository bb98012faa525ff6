"""JSON: `{"rows": [...], "targets": [...]}`, or the bare list of rows."""

from typing import Any

import orjson

from patternwell.data.dataset import Dataset
from patternwell.errors import InvalidFile


def from_lists(rows: list[Any], targets: list[Any] | None) -> Dataset:
    for at, row in enumerate(rows):
        if not isinstance(row, list) or not set(map(type, row)) <= {str, int}:
            raise InvalidFile(f"rows.{at} is not a list of item names.", param=f"rows.{at}")
    return Dataset.from_rows(rows, targets)


def parse_rows(text: bytes) -> tuple[list[Any], list[Any] | None]:
    try:
        document = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        where = f"Line {error.lineno}, column {error.colno}"
        raise InvalidFile(f"{where} is not valid JSON: {error.msg}.", line=error.lineno) from None
    if not isinstance(document, dict):
        document = {"rows": document}
    if unknown := sorted(document.keys() - {"rows", "targets"}):
        raise InvalidFile(f"Unknown field {unknown[0]!r}. The fields are rows and targets.", param=unknown[0])
    rows, targets = document.get("rows"), document.get("targets")
    if not isinstance(rows, list):
        raise InvalidFile("`rows` must be a list of rows.", param="rows")
    if targets is not None and (not isinstance(targets, list) or {list, dict} & set(map(type, targets))):
        raise InvalidFile("`targets` must be a list with one label or number for each row.", param="targets")
    return rows, targets
