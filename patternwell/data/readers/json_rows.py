"""JSON: `{"rows": [...], "targets": [...], "values": [...]}`, the bare list of rows, or a row on each line."""

from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import orjson

from patternwell.data.dataset import Dataset
from patternwell.data.target import Target
from patternwell.errors import InvalidFile


class JsonRows(NamedTuple):
    rows: list[Any]
    targets: list[Any] | None = None
    values: list[Any] | None = None


def parse_rows(text: bytes) -> JsonRows:
    try:
        document = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        return JsonRows(_json_lines(text, error))
    if _is_one_record(document):
        return JsonRows([document])
    if not isinstance(document, dict):
        document = {"rows": document}
    if unknown := sorted(document.keys() - set(JsonRows._fields)):
        raise InvalidFile(f"Unknown field {unknown[0]!r}. The fields are rows, targets and values.", param=unknown[0])
    rows, targets = document.get("rows"), document.get("targets")
    if not isinstance(rows, list):
        raise InvalidFile("`rows` must be a list of rows.", param="rows")
    if targets is not None and (not isinstance(targets, list) or {list, dict} & set(map(type, targets))):
        raise InvalidFile("`targets` must be a list with one label or number for each row.", param="targets")
    return JsonRows(rows, targets, document.get("values"))


def _is_one_record(document: object) -> bool:
    """Whether the file is a single line of JSON Lines. A misspelt `rows` holds lists or objects, and is none."""
    if not isinstance(document, dict) or not document or document.keys() & set(JsonRows._fields):
        return False
    parts = chain.from_iterable(value if isinstance(value, list) else [value] for value in document.values())
    return "vertices" in document or not {list, dict} & set(map(type, parts))


def _json_lines(text: bytes, as_whole: orjson.JSONDecodeError) -> list[Any]:
    """`as_whole` is why the text is not one document. That is the error, unless its first line is a row."""
    rows = []
    for number, line in enumerate(text.split(b"\n"), 1):
        try:
            if line.strip():
                rows.append(orjson.loads(line))
        except orjson.JSONDecodeError as in_line:
            error, number = (in_line, number) if rows else (as_whole, as_whole.lineno)
            raise InvalidFile(
                f"Line {number}, column {error.colno} is not valid JSON: {error.msg}.", line=number
            ) from None
    return rows


def from_lists(rows: list[Any], targets: list[Any] | None, values: list[Any] | None = None) -> Dataset:
    if set(map(type, rows)) - {list} or set(map(type, chain.from_iterable(rows))) - {str, int}:
        at = next(at for at, row in enumerate(rows) if type(row) is not list or set(map(type, row)) - {str, int})
        raise InvalidFile(f"rows.{at} is not a list of item names.", param=f"rows.{at}")
    lengths = list(map(len, rows))
    entries = list(chain.from_iterable(rows))
    codes = {item: code for code, item in enumerate(dict.fromkeys(entries))}
    return Dataset.from_codes(
        list(map(str, codes)),
        np.cumulative_sum(np.array(lengths, np.int64), include_initial=True),
        np.fromiter(map(codes.__getitem__, entries), np.int32, len(entries)),
        None if values is None else _amounts(values, lengths),
        target=None if targets is None else Target.from_values(targets, len(rows)),
    )


def _amounts(values: list[Any], lengths: list[int]) -> np.ndarray:
    if not isinstance(values, list) or len(values) != len(lengths):
        raise InvalidFile("`values` must have a list of numbers for each row.", param="values")
    for at, (numbers, length) in enumerate(zip(values, lengths, strict=True)):
        if not isinstance(numbers, list) or len(numbers) != length or set(map(type, numbers)) - {int, float}:
            raise InvalidFile(f"values.{at} must have one number for each item of rows.{at}.", param=f"values.{at}")
    return np.fromiter(chain.from_iterable(values), np.float64)
