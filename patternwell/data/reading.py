"""Reading a file of any format."""

from dataclasses import replace
from typing import Any, Unpack

from patternwell.data import limits
from patternwell.data.dataset import Dataset
from patternwell.data.names import note_near_twins
from patternwell.data.opening import Opened, open_file
from patternwell.data.readers import graph_files, json_rows, molecules, sequence_files
from patternwell.data.readers.baskets import read_baskets, read_table_of_baskets
from patternwell.data.readers.fimi import read_fimi
from patternwell.data.readers.libsvm import read_libsvm
from patternwell.data.readers.orders import read_orders
from patternwell.data.recognition.encoding import plan_encoding
from patternwell.data.report import Report
from patternwell.data.tables.applying import encode_new
from patternwell.data.tables.learning import from_table, read_target
from patternwell.data.tables.table import match_name
from patternwell.data.target import Target, read_labels
from patternwell.data.text import as_utf8, decompressed
from patternwell.errors import InvalidFile, InvalidSpec
from patternwell.sources import Source, labels_as_bytes, with_declared_types
from patternwell.specs.datasets import Kind, ReadSpec
from patternwell.specs.keywords import ReadKeywords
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
    """Read a path, a file's bytes, a polars or pandas data frame, or a list of rows.

    `labels` has each row's label or response, as a list or as a file with
    one on each line. `like` is a dataset whose columns' types and bins these rows are to get, so that their items mean
    the same; its target is then the default.
    """
    spec = ReadSpec.parse(with_declared_types(source, dict(options)))
    report = Report()
    names = [column.name for column in like.columns] if like and like.format != "libsvm" else []
    if like and names:
        spec = ReadSpec.parse({"format": "table", **like.reading, **spec.model_dump(exclude_defaults=True)})
    opened = open_file(source, spec, max_bytes, report, names or None)
    given, spec = spec, opened.plan or spec
    if spec.format == "auto":
        spec = spec.but(format=opened.format)
    if opened.table is None:
        takes_target = opened.format in ("sdf", "sequences") and opened.rows is None
        for option in ("target", "ignore", "types", "group_by", "item_column")[takes_target:]:
            if getattr(spec, option):
                raise InvalidSpec(
                    f"{option} names a column, and a file read as {opened.format} has none.", param=option
                )
    elif opened.targets is not None:
        spec = spec.model_copy(update={"target": "target"})
    dataset = _alike(opened, spec, like, report) if like and like.columns else dataset_of(opened, spec, report)
    if dataset.kind != "graphs":
        note_near_twins(dataset.items, report)
    if labels is not None:
        data = decompressed(labels_as_bytes(labels), Report(), max_bytes)
        dataset = _labelled(dataset, read_labels(as_utf8(data, plan_encoding(data, given).encoding, Report())))
    if opened.table or opened.delimited:  # what was only guessed of this file does not bind new rows
        reading = {name: value for name, value in dataset.reading.items() if name not in ("separator", "encoding")}
        dataset = replace(
            dataset, reading=reading | given.model_dump(include={"separator", "encoding"}, exclude_none=True)
        )
    return replace(dataset, format=opened.format, notes=tuple(report.notes), left_out=report.left_out)


def _alike(opened: Opened, spec: ReadSpec, like: Dataset, report: Report) -> Dataset:
    if opened.format == "libsvm":
        target = read_libsvm(opened.text, spec, Report()).target
        return replace(read_libsvm(opened.text, spec, report, like.columns), target=target)
    if not (table := opened.table):
        raise InvalidFile(f"These rows are {opened.format}, and the first dataset's are a table's.")
    used = [column.name for column in like.columns if column.gives_items]
    if spec.target is None and like.target and match_name(like.target.name, table.frame.columns):
        spec = spec.model_copy(update={"target": like.target.name})
    dataset = encode_new(table, like.columns, used, spec.missing, keyed=opened.format == "json")[0]
    return replace(dataset, target=read_target(table, spec), columns=like.columns, reading=like.reading)


def dataset_of(opened: Opened, plan: ReadSpec, report: Report) -> Dataset:
    """Let the format's family complete the plan, then follow it."""
    return replace(_follow(opened, plan, report), plan=plan.options())


def _follow(opened: Opened, spec: ReadSpec, report: Report) -> Dataset:
    if opened.table:
        reader = {"baskets": read_table_of_baskets, "orders": read_orders, "smiles": molecules.read_smiles}.get(
            opened.format, from_table
        )
        return reader(opened.table, spec, report)
    if opened.delimited:
        return read_baskets(opened.delimited, spec, report)
    if opened.rows is not None:
        kind: Kind = "graphs" if any(map(graph_files.is_graph, opened.rows)) else "itemsets"
        if spec.format == "sequences" or any(map(sequence_files.is_sequence, opened.rows)):
            kind = "sequences"
        return from_json(opened.rows, opened.targets, kind, report)
    match opened.format:
        case "libsvm":
            return read_libsvm(opened.text, spec, report)
        case "gspan":
            return graph_files.read_gspan(opened.text, report)
        case "tu":
            return graph_files.read_tu(opened.files, report)
        case "sdf":
            return molecules.read_sdf(opened.text, spec, report)
        case "sequences":
            return sequence_files.read_sequences(opened.text, spec, report)
    return read_fimi(opened.text, report)


def from_json(rows: list[Any], targets: list[Any] | None, kind: Kind, report: Report) -> Dataset:
    if kind == "itemsets":
        return json_rows.from_lists(rows, targets)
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
