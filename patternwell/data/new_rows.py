"""Rows to predict for, read the way the training rows were."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from patternwell.data.dataset import Dataset
from patternwell.data.opening import open_file
from patternwell.data.readers.graph_files import read_gspan
from patternwell.data.readers.libsvm import read_libsvm
from patternwell.data.reading import dataset_of, from_json
from patternwell.data.report import Report
from patternwell.data.tables.applying import encode_new
from patternwell.data.tables.table import match_name
from patternwell.errors import InvalidFile
from patternwell.sources import Source
from patternwell.specs.columns import Column
from patternwell.specs.datasets import Kind, ReadSpec


class Encoded(NamedTuple):
    dataset: Dataset
    unseen: dict[int, list[str]]  # by row: what training never saw
    missing: dict[int, list[str]]  # by row: the used columns that it has no value in
    errors: dict[int, str]  # by row: why it cannot be read. It keeps its place in `dataset`, as an empty row.


#: The format to expect new rows in, where it is not that of the training file.
_EXPECTED = {
    ("itemsets", "json"): "baskets",
    ("graphs", "json"): "gspan",
    ("graphs", "tu"): "gspan",
    ("graphs", "sdf"): "smiles",
    ("sequences", "json"): "sequences",
}


def new_rows(source: Source, kind: Kind, encoding: dict[str, Any], used: Collection[str], max_bytes: int) -> Encoded:
    columns, format = [Column(**column) for column in encoding["columns"]], encoding["format"]
    is_table = bool(columns) and format != "libsvm"
    spec = ReadSpec.parse(
        {"format": "table" if is_table else _EXPECTED.get((kind, format), format)} | encoding["options"]
    )
    opened, missing = (
        open_file(source, spec, max_bytes, Report(), [column.name for column in columns]),
        dict[int, list[str]](),
    )
    spec = opened.plan or spec
    if opened.table and is_table:
        dataset, missing = encode_new(opened.table, columns, used, spec.missing, keyed=opened.format == "json")
    elif opened.rows is not None:
        dataset = from_json(opened.rows, None, kind, Report())
    elif opened.table and opened.format not in ("baskets", "orders", "smiles"):
        raise InvalidFile(f"This model was trained on {kind}, and not on a table's columns.", param="rows")
    elif opened.format == "libsvm":
        dataset = read_libsvm(opened.text, spec, Report(), columns)
    elif opened.format == "gspan":
        dataset = read_gspan(opened.text, Report(), labelled=False)
    else:
        if (
            opened.format == "smiles"
            and opened.table
            and not match_name(spec.item_column or "", opened.table.frame.columns)
        ):
            spec = spec.model_copy(update={"item_column": None})
        dataset = dataset_of(opened, spec, Report())
    if dataset.kind != kind:
        raise InvalidFile(f"This model was trained on {kind}, and the file holds {dataset.kind}.", param="rows")
    return Encoded(dataset, _unseen(dataset, set(encoding["items"])), missing, {})


def _unseen(dataset: Dataset, known: set[str]) -> dict[int, list[str]]:
    entries = np.flatnonzero(np.array([item not in known for item in dataset.items], bool)[dataset.indices])
    rows, unseen = np.searchsorted(dataset.indptr, entries, side="right") - 1, defaultdict(list)
    for row, number in zip(rows.tolist(), dataset.indices[entries].tolist(), strict=True):
        unseen[row].append(dataset.items[number])
    return unseen
