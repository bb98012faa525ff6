"""Rows to predict for, read the way the training rows were."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from patternwell.data.dataset import Dataset
from patternwell.data.opening import Opened, open_file
from patternwell.data.readers.covariates import apply_covariates
from patternwell.data.readers.graph_files import read_gspan
from patternwell.data.readers.json_rows import JsonRows
from patternwell.data.readers.libsvm import read_new_libsvm
from patternwell.data.readers.matrices import read_matrix
from patternwell.data.readers.molecules import read_sdf, read_smiles
from patternwell.data.readers.orders import read_orders
from patternwell.data.readers.tu import read_tu
from patternwell.data.reading import dataset_of, from_json
from patternwell.data.recognition.molecules import plan_molecules
from patternwell.data.report import Report
from patternwell.data.tables.applying import encode_new
from patternwell.data.tables.lists import with_lists_as_flags
from patternwell.data.tables.table import Table, as_text
from patternwell.errors import InvalidFile, PatternwellError
from patternwell.sources import Source
from patternwell.specs.columns import Column
from patternwell.specs.datasets import Kind, ReadSpec
from patternwell.specs.names import match_name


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
    try:
        return _encoded(source, kind, encoding, used, max_bytes)
    except PatternwellError as error:
        if error.readings:
            del error.more["readings"]
            error.detail += " Rows for prediction take no options: change the file, or send them as JSON."
            error.args = (error.detail,)
        raise


def _encoded(source: Source, kind: Kind, encoding: dict[str, Any], used: Collection[str], max_bytes: int) -> Encoded:
    columns, format = [Column(**column) for column in encoding["columns"]], encoding["format"]
    is_table = bool(columns) and kind == "itemsets" and format != "libsvm"
    spec = ReadSpec.parse(
        {"format": "table" if is_table else _EXPECTED.get((kind, format), format)} | encoding["options"]
    )
    # A model's terms are in the items of the reader that it was trained with.
    is_first_reader = encoding.get("reader", 1) == 1
    names = [column.name for column in columns]
    report, missing = Report(), dict[int, list[str]]()
    opened = open_file(source, spec, max_bytes, report, names if kind == "itemsets" else [])
    spec = opened.plan or spec
    keyed = opened.format == "json"
    if opened.table and is_table:
        table = with_lists_as_flags(opened.table, spec, names)[0]
        dataset, missing = encode_new(table, encoding, used, spec, keyed, report.void_rows)
    elif opened.rows is not None and format == "matrix" and _are_numbers(opened.rows):
        dataset = read_matrix(np.array(opened.rows, float), report)
    elif opened.rows is not None:
        dataset = from_json(JsonRows(opened.rows), kind, report)
    elif opened.format == "sdf" or (opened.table and spec.format == "smiles"):
        dataset, table = _molecules(opened, spec, report, is_first_reader)
        dataset, missing = apply_covariates(dataset, table, encoding, used, spec, keyed, report.void_rows)
    elif opened.table and format in ("orders", "events", "baskets") and encoding["options"].get("item_column"):
        dataset = read_orders(opened.table, _for_new_lines(opened.table, spec, is_first_reader), report)
    elif opened.table and spec.format != "baskets":
        raise InvalidFile(f"This model was trained on {kind}, and not on a table's columns.", param="rows")
    elif opened.format == "libsvm":
        dataset = read_new_libsvm(opened.text, columns)
    elif opened.format == "gspan":
        dataset = read_gspan(opened.text, report, labelled=False)
    elif opened.format == "tu":
        dataset = read_tu(opened.files, None, report, labelled=False, first_labels=is_first_reader)
    else:
        dataset = dataset_of(opened, spec, report)
    if dataset.kind != kind:
        raise InvalidFile(f"This model was trained on {kind}, and the file holds {dataset.kind}.", param="rows")
    return Encoded(dataset, _unseen(dataset, set(encoding["items"])), missing, report.void_rows)


def _are_numbers(rows: list[Any]) -> bool:
    """Whether JSON rows are those of a matrix, as against lists of its items' names."""
    is_rectangle = all(isinstance(row, list) and len(row) == len(rows[0]) for row in rows)
    return is_rectangle and any(rows) and all(isinstance(cell, int | float) for row in rows for cell in row)


def _molecules(opened: Opened, spec: ReadSpec, report: Report, rdkit_hydrogens: bool) -> tuple[Dataset, Table]:
    if not (table := opened.table):
        return read_sdf(opened.text, spec, report, rdkit_hydrogens)
    spec = spec.but(item_column=match_name(spec.item_column or "", table.frame.columns))
    return read_smiles(table, plan_molecules(table, spec), report, rdkit_hydrogens), table


def _for_new_lines(table: Table, spec: ReadSpec, is_first_reader: bool) -> ReadSpec:
    """New order lines need no quantities and no prices."""
    if is_first_reader:
        return _first_readers_plan(table, spec)
    names = table.frame.columns
    return spec.but(quantity=match_name(spec.quantity or "", names), price=match_name(spec.price or "", names))


def _first_readers_plan(table: Table, spec: ReadSpec) -> ReadSpec:
    """It took no marker for a missing value, and told by each file whether that lists an order on one line."""
    spec = spec.but(missing=spec.missing or [])
    keys = table.frame.select(table.find(name, "group_by") for name in spec.group_by or ())
    items = as_text(table.frame[table.find(spec.item_column or "", "item_column")])
    if not keys.is_unique().all() or 2 * items.str.contains("[,;|]").sum() <= len(items):
        return spec
    mark = max(";|,", key=lambda one: items.str.contains(one, literal=True).sum())
    return spec.but(types=[f"{items.name}:items"], item_separator=mark)


def _unseen(dataset: Dataset, known: set[str]) -> dict[int, list[str]]:
    entries = np.flatnonzero(np.array([item not in known for item in dataset.items], bool)[dataset.indices])
    rows, unseen = np.searchsorted(dataset.indptr, entries, side="right") - 1, defaultdict(list)
    for row, number in zip(rows.tolist(), dataset.indices[entries].tolist(), strict=True):
        unseen[row].append(dataset.items[number])
    return unseen
