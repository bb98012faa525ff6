"""Reading uploads, and looking into datasets."""

import numpy as np
import orjson

from patternwell.data import archive
from patternwell.data.dataset import Dataset
from patternwell.data.reading import read
from patternwell.data.tables.raw import is_table, with_raw_values_of
from patternwell.errors import InvalidFile, InvalidSpec, TooLarge
from patternwell.patterns.measures import measure
from patternwell.specs.base import JsonObject
from patternwell.specs.datasets import ReadSpec, unlike_columns
from patternwell.store.copies import DATASET_FILE
from patternwell.store.kinds import DATASETS
from patternwell.store.records import Run
from workers.calls import ListItems, ListRows, MeasurePatterns, PagedCall
from workers.handlers.context import Context
from workers.handlers.registry import answers, runs


@runs(DATASETS)
def read_upload(context: Context, spec: ReadSpec) -> JsonObject:
    dataset = _read(context, context.run, spec)
    archive.save(dataset, context.folder / DATASET_FILE)
    return dataset.info.model_dump()


@answers(ListItems)
def list_items(context: Context, call: ListItems) -> None:
    dataset = context.cache.dataset(call.dataset)
    by_falling_support = np.argsort(-dataset.supports, kind="stable")
    page = by_falling_support[call.offset : call.offset + call.limit]
    items = [{"item": dataset.items[number], "support": int(dataset.supports[number])} for number in page]
    context.answer({"items": items})


@answers(MeasurePatterns)
def measure_patterns(context: Context, call: MeasurePatterns) -> None:
    patterns = orjson.loads(context.fetch(call.patterns_key, context.folder / "patterns").read_bytes())
    table = measure(context.cache.dataset(call.dataset), patterns)
    context.answer({"patterns": orjson.Fragment(table.write_json())})


@answers(ListRows)
def list_rows(context: Context, call: ListRows) -> None:
    dataset = context.cache.dataset(call.dataset)
    context.answer(page_of_rows(dataset, dataset.rows_containing(call.items), call))


def page_of_rows(dataset: Dataset, positions: np.ndarray, call: PagedCall) -> JsonObject:
    page = positions[call.offset : call.offset + call.limit].tolist()
    rows = [{"row": row, "items": dataset.row(row), "target": _target_of(dataset, row)} for row in page]
    return {"rows": rows, "total": len(positions)}


def encoded_like(context: Context, id: str, like: Dataset) -> Dataset:
    """A stored dataset with the types and bins of `like`. If it has others, it is read again from its upload."""
    dataset = context.cache.dataset(id)
    if not unlike_columns(like.info, dataset.info):
        return dataset
    record = context.jobs.succeeded(DATASETS.name, id)
    return _read(context, record.this_run, ReadSpec.from_stored(record.spec), like)


def with_raw_numbers(context: Context, id: str) -> Dataset:
    """A stored dataset, to cut columns anew. A table of format 2 lacks its numbers, which its upload still has."""
    dataset = context.cache.dataset(id)
    if dataset.raw is not None or not is_table(dataset):
        return dataset
    record = context.jobs.succeeded(DATASETS.name, id)
    try:
        again = _read(context, record.this_run, ReadSpec.from_stored(record.spec), like=dataset)
    except (InvalidFile, InvalidSpec, TooLarge):  # today's reader may refuse what was misread then
        again = None
    return context.cache.replace_dataset(id, with_raw_values_of(dataset, again))


def _read(context: Context, run: Run, spec: ReadSpec, like: Dataset | None = None) -> Dataset:
    """Read the upload that came with a dataset's run."""
    labels_key = f"{run.folder}/labels"
    with context.jobs.blobs.scratch.folder() as folder:
        file = context.fetch(f"{run.folder}/file", folder / "file")
        labels = context.fetch(labels_key, folder / "labels") if context.jobs.blobs.bucket.exists(labels_key) else None
        return read(file, labels=labels, like=like, max_bytes=context.max_file_bytes, **spec.model_dump())


def _target_of(dataset: Dataset, row: int) -> float | str | None:
    """A row's class as text, or its measurement as a number."""
    target = dataset.target
    if not target:
        return None
    code = target.codes[row]
    if code < 0:
        return None
    if target.numeric and not target.info.classes:
        return float(target.levels[code])
    return target.labels[code]
