"""Rows to predict for, read the way the training rows were."""

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson

from patternwell.data.dataset import Dataset
from patternwell.data.opening import Source, open_file
from patternwell.data.readers.libsvm import read_libsvm
from patternwell.data.reading import dataset_of
from patternwell.data.tables.applying import encode_new
from patternwell.errors import InvalidFile
from patternwell.specs.columns import Column
from patternwell.specs.datasets import ReadSpec

NewRows = Sequence[Any] | Source


class Encoded(NamedTuple):
    dataset: Dataset
    unseen: dict[int, list[str]]  # by row: what training never saw
    missing: dict[int, list[str]]  # by row: the used columns that it has no value in


def new_rows(rows: NewRows, encoding: dict[str, Any], used: Collection[str], max_bytes: int) -> Encoded:
    source = rows if isinstance(rows, str | os.PathLike | bytes) else _as_json(rows)
    columns, format = [Column(**column) for column in encoding["columns"]], encoding["format"]
    is_table = bool(columns) and format != "libsvm"
    spec = ReadSpec(format="table" if is_table else "baskets" if format == "json" else format, **encoding["options"])
    opened, missing = (
        open_file(source, spec, max_bytes, [], [column.name for column in columns]),
        dict[int, list[str]](),
    )
    opened.targets = None
    if opened.table and is_table:
        dataset, missing = encode_new(opened.table, columns, used, spec.missing, keyed=opened.format == "json")
    elif opened.table and opened.format != "orders":
        raise InvalidFile("This model was not trained on a table. Send each row as a list of items.", param="rows")
    elif opened.format == "libsvm":
        dataset = read_libsvm(opened.text, spec, [], columns)
    else:
        dataset = dataset_of(opened, spec, [])
    return Encoded(dataset, _unseen(dataset, set(encoding["items"])), missing)


def _as_json(rows: Sequence[Any]) -> bytes:
    def plain(value: Any) -> Any:
        return sorted(value, key=str) if isinstance(value, set | frozenset) else str(value)

    return orjson.dumps(list(rows), default=plain, option=orjson.OPT_SERIALIZE_NUMPY)


def _unseen(dataset: Dataset, known: set[str]) -> dict[int, list[str]]:
    entries = np.flatnonzero(np.array([item not in known for item in dataset.items], bool)[dataset.indices])
    rows, unseen = np.searchsorted(dataset.indptr, entries, side="right") - 1, defaultdict(list)
    for row, number in zip(rows.tolist(), dataset.indices[entries].tolist(), strict=True):
        unseen[row].append(dataset.items[number])
    return unseen
