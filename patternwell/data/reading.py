"""Reading a file of any format."""

from dataclasses import replace
from typing import Unpack

import numpy as np

from patternwell.data import limits
from patternwell.data.dataset import Dataset
from patternwell.data.names import note_near_twins
from patternwell.data.opening import Opened, open_file
from patternwell.data.readers import graph_files, json_rows, sequence_files
from patternwell.data.readers.baskets import read_baskets, read_table_of_baskets
from patternwell.data.readers.covariates import covariate_table, learn_covariates
from patternwell.data.readers.fimi import read_fimi
from patternwell.data.readers.json_rows import JsonRows
from patternwell.data.readers.libsvm import read_libsvm
from patternwell.data.readers.matrices import read_matrix
from patternwell.data.readers.molecules import read_molecules
from patternwell.data.readers.orders import read_orders
from patternwell.data.readers.spmf import has_sections, read_spmf
from patternwell.data.readers.tables import read_table
from patternwell.data.readers.tu import read_tu
from patternwell.data.recognition.encoding import plan_encoding
from patternwell.data.recognition.rows import plan_structure, refuse_unused_options
from patternwell.data.recognition.tables import plan_table
from patternwell.data.report import Report
from patternwell.data.tables.applying import encode_new
from patternwell.data.tables.lists import with_lists_as_flags
from patternwell.data.tables.raw import is_table
from patternwell.data.tables.targets import read_target, read_weights
from patternwell.data.target import Target, read_labels
from patternwell.data.text import as_utf8, decompressed
from patternwell.errors import InvalidFile, InvalidSpec
from patternwell.sources import Source, labels_as_bytes
from patternwell.specs.base import JsonObject
from patternwell.specs.datasets import Kind, ReadSpec
from patternwell.specs.keywords import ReadKeywords
from patternwell.specs.names import match_name
from patternwell.specs.signatures import with_options


@with_options(ReadSpec)
def read(
    source: Source,
    *,
    labels: Source | None = None,
    like: Dataset | None = None,
    max_bytes: int = limits.MAX_BYTES,
    **options: Unpack[ReadKeywords],
) -> Dataset:
    """Read a path, a file's bytes, a polars or pandas data frame, a NumPy or SciPy matrix, or a list of rows.

    `labels` has each row's label or response, as a list or as a file with
    one on each line. `like` is a dataset whose columns' types and bins these rows are to get, so that their items mean
    the same; its target is then the default.
    """
    return read_source(source, ReadSpec.parse(options), labels, like, max_bytes, has_labels=labels is not None)


def read_source(
    source: Source,
    spec: ReadSpec,
    labels: Source | None = None,
    like: Dataset | None = None,
    max_bytes: int = limits.MAX_BYTES,
    *,
    has_labels: bool,
    report: Report | None = None,
) -> Dataset:
    """`has_labels` says that the rows get their targets from elsewhere: from `labels`, or later from the caller, whose
    own `report` then tells which rows were dropped."""
    report = report or Report()
    like_table = like if like and like.kind == "itemsets" and is_table(like) else None
    if like_table:
        spec = ReadSpec.parse({"format": "table", **like_table.reading, **spec.model_dump(exclude_defaults=True)})
    names = [column.name for column in like_table.columns] if like_table else None
    opened = open_file(source, spec, max_bytes, report, names)
    if opened.table and has_labels:
        opened = replace(opened, table=replace(opened.table, has_labels=True))
    given = spec
    spec = opened.plan or spec
    _refuse_columns(opened, spec)
    dataset = _alike(opened, spec, like_table, report) if like_table else dataset_of(opened, spec, report, like)
    if dataset.kind != "graphs":
        note_near_twins(dataset.items, report)
    if labels is not None:
        data = decompressed(labels_as_bytes(labels), Report(), max_bytes)
        dataset = _labelled(dataset, read_labels(as_utf8(data, plan_encoding(data, given).encoding, Report())))
    if report.void_rows:
        dataset = _without_rows(dataset, report.void_rows)
    if dataset.target and (n_missing := dataset.target.info.n_missing):
        report.note(
            f"{n_missing:,} row(s) have no {dataset.target.name!r}. They stay, and work that uses it skips them."
        )
    reading = _options_for_new_rows(dataset, opened, given)
    return replace(dataset, reading=reading, notes=tuple(report.notes), left_out=report.left_out)


def _options_for_new_rows(dataset: Dataset, opened: Opened, given: ReadSpec) -> JsonObject:
    """What was only guessed about how this file is written does not bind the next one."""
    options = dict(dataset.reading)
    if given.target is None:
        options.pop("target", None)
    if opened.table or opened.delimited:
        for name in ("separator", "encoding"):
            options.pop(name, None)
            if value := getattr(given, name):
                options[name] = value
    return options


def _refuse_columns(opened: Opened, spec: ReadSpec) -> None:
    if opened.table or opened.format == "sdf":
        return
    options = ["target", "weight", "ignore", "types", "group_by", "item_column"]
    if opened.format in ("sequences", "libsvm", "tu") and opened.rows is None:
        options.remove("target")
    for option in options:
        if getattr(spec, option):
            raise InvalidSpec(f"{option} names a column, and a file read as {opened.format} has none.", param=option)


def _without_rows(dataset: Dataset, void_rows: dict[int, str]) -> Dataset:
    if len(void_rows) == dataset.n_rows:
        raise InvalidFile(f"No row is left. {next(iter(void_rows.values()))}")
    kept = np.ones(dataset.n_rows, bool)
    kept[list(void_rows)] = False
    return dataset.take(kept)


def _alike(opened: Opened, spec: ReadSpec, like: Dataset, report: Report) -> Dataset:
    if not (table := opened.table):
        raise InvalidFile(f"These rows are {opened.format}, and the first dataset's are a table's.")
    table = with_lists_as_flags(table, spec, [column.name for column in like.columns])[0]
    used = [column.name for column in like.columns if column.gives_items]
    if spec.target is None and like.target and match_name(like.target.name, table.frame.columns):
        spec = spec.model_copy(update={"target": like.target.name})
    dataset = encode_new(table, like.encoding(), used, spec, keyed=opened.format == "json")[0]
    if spec.weight is None and like.weight_name and match_name(like.weight_name, table.names):
        spec = spec.but(weight=like.weight_name)
    weights, weight_name = read_weights(table, spec)
    dataset = replace(dataset, target=read_target(table, spec), weights=weights, weight_name=weight_name)
    return replace(dataset, reading=like.reading, format=opened.format, plan=spec.options())


def dataset_of(opened: Opened, plan: ReadSpec, report: Report, like: Dataset | None = None) -> Dataset:
    """Let the format's family complete the plan, then follow it."""
    if opened.table:
        plan = plan_structure(opened.table, plan)
        if plan.format in ("orders", "events", "smiles", "baskets"):
            opened = replace(opened, format=plan.format)
    if plan.format == "auto":
        plan = plan.but(format=opened.format)
    refuse_unused_options(plan, opened.format)
    dataset = _follow(opened, plan, report, like)
    return replace(dataset, format=opened.format, plan=dataset.plan or plan.options())


def _follow(opened: Opened, plan: ReadSpec, report: Report, like: Dataset | None) -> Dataset:
    if opened.format in ("smiles", "sdf"):
        molecules, table = read_molecules(opened.table or opened.text, plan, report)
        if not plan.covariates:
            return molecules
        return learn_covariates(molecules, plan_table(*covariate_table(table, plan), report), report)
    if opened.table and opened.format == "baskets" and not plan.item_column:
        return read_table_of_baskets(opened.table, plan, report)
    if opened.table and opened.format in ("orders", "events", "baskets"):
        return read_orders(opened.table, plan, report)
    if opened.table:
        return read_table(plan_table(opened.table, plan, report), report)
    if opened.delimited:
        return read_baskets(opened.delimited, plan, report)
    if opened.matrix is not None:
        return read_matrix(opened.matrix, report)
    if opened.rows is not None:
        kind: Kind = "graphs" if any(map(graph_files.is_graph, opened.rows)) else "itemsets"
        if plan.format == "sequences" or sequence_files.has_events(opened.rows):
            kind = "sequences"
        return from_json(JsonRows(opened.rows, opened.targets, opened.values), kind, report)
    match opened.format:
        case "libsvm":
            return read_libsvm(opened.text, plan, report, like if like and like.format == "libsvm" else None)
        case "gspan":
            return graph_files.read_gspan(opened.text, report)
        case "tu":
            return read_tu(opened.files, plan.target, report)
        case "sequences":
            return sequence_files.read_sequences(opened.text, plan, report)
    return read_spmf(opened.text, report) if has_sections(opened.text) else read_fimi(opened.text, report)


def from_json(parsed: JsonRows, kind: Kind, report: Report) -> Dataset:
    rows, targets, values = parsed
    if kind == "itemsets":
        return json_rows.from_lists(rows, targets, values)
    if values is not None:
        raise InvalidFile("`values` is for rows that are lists of items.", param="values")
    target = None if targets is None else Target.from_values(targets, len(rows))
    if kind == "graphs":
        return graph_files.from_objects(rows, report, target=target)
    return sequence_files.from_event_lists(rows, target=target)


def _labelled(dataset: Dataset, target: Target) -> Dataset:
    if dataset.target:
        raise InvalidFile("The file has its own labels, so it takes no second file of them.", param="labels")
    if len(target.codes) != dataset.n_rows:
        raise InvalidFile(f"There are {dataset.n_rows} rows but {len(target.codes)} labels.", param="labels")
    return replace(dataset, target=target)
