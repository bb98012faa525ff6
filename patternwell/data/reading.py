"""Reading a file of any format."""

from dataclasses import replace
from typing import Any

from patternwell.data import limits
from patternwell.data.dataset import Dataset
from patternwell.data.names import note_near_twins
from patternwell.data.opening import Opened, Source, open_file
from patternwell.data.readers.baskets import read_baskets
from patternwell.data.readers.fimi import read_fimi
from patternwell.data.readers.json_rows import from_lists
from patternwell.data.readers.libsvm import read_libsvm
from patternwell.data.readers.orders import read_orders
from patternwell.data.tables.learning import from_table
from patternwell.errors import InvalidSpec
from patternwell.specs.datasets import ReadSpec


def read(source: Source, *, max_bytes: int = limits.MAX_BYTES, **options: Any) -> Dataset:
    """Read a path, or a file's bytes. The options are the fields of `ReadSpec`."""
    spec, notes = ReadSpec.parse(options), list[str]()
    opened = open_file(source, spec, max_bytes, notes)
    if opened.table is None:
        for option in ("target", "ignore", "types", "group_by", "item_column"):
            if getattr(spec, option):
                raise InvalidSpec(
                    f"{option} names a column, and a file read as {opened.format} has none.", param=option
                )
    elif opened.targets is not None:
        spec = spec.model_copy(update={"target": "target"})
    dataset = dataset_of(opened, spec, notes)
    note_near_twins(dataset.items, notes)
    return replace(dataset, format=opened.format, notes=tuple(notes))


def dataset_of(opened: Opened, spec: ReadSpec, notes: list[str]) -> Dataset:
    if opened.table:
        return (read_orders if opened.format == "orders" else from_table)(opened.table, spec, notes)
    if opened.delimited:
        return read_baskets(opened.delimited, spec, notes)
    if opened.rows is not None:
        return from_lists(opened.rows, opened.targets)
    return read_libsvm(opened.text, spec, notes) if opened.format == "libsvm" else read_fimi(opened.text, notes)
