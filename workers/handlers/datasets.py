"""Reading uploads, and looking into datasets."""

from typing import Any

import numpy as np
import orjson

from patternwell.data import archive
from patternwell.data.dataset import Dataset
from patternwell.data.reading import read
from patternwell.patterns.measures import measure
from patternwell.specs.datasets import ReadSpec, unlike_columns
from patternwell.store.copies import DATASET_FILE
from patternwell.store.records import Run
from workers.handlers.context import Context


def read_upload(context: Context, job: dict[str, Any]) -> dict[str, Any]:
    archive.save(dataset := _read(context, context.run, job), context.folder / DATASET_FILE)
    return dataset.info.model_dump()


def encoded_like(context: Context, id: str, model: Dataset) -> Dataset:
    """A table that was given other types or bins than `model` is read again from its upload."""
    if not unlike_columns(model.info, (dataset := context.shelf.dataset(id)).info):
        return dataset
    record = context.jobs.succeeded("datasets", id)
    return _read(context, record.job, record.spec, model)


def _read(context: Context, run: Run, spec: dict[str, Any], like: Dataset | None = None) -> Dataset:
    file, labels = (f"{run.folder}/{part}" for part in ("file", "labels"))
    with context.jobs.blobs.scratch.folder() as folder:
        return read(
            context.fetch(file, folder / "file"),
            labels=context.fetch(labels, folder / "labels") if context.jobs.blobs.bucket.exists(labels) else None,
            like=like,
            max_bytes=context.max_file_bytes,
            **ReadSpec.pick(spec),
        )


def list_items(context: Context, call: dict[str, Any]) -> dict[str, Any]:
    dataset = context.shelf.dataset(call["dataset"])
    page = np.argsort(-dataset.supports, kind="stable")[call["offset"] :][: call["limit"]]
    return context.answer(
        [{"item": dataset.items[number], "support": int(dataset.supports[number])} for number in page]
    )


def measure_patterns(context: Context, call: dict[str, Any]) -> dict[str, Any]:
    patterns = orjson.loads(context.fetch(call["patterns"], context.folder / "patterns").read_bytes())
    table = measure(context.shelf.dataset(call["dataset"]), patterns)
    return context.answer(b'{"patterns":%b}' % table.write_json().encode())


def list_rows(context: Context, call: dict[str, Any]) -> dict[str, Any]:
    dataset = context.shelf.dataset(call["dataset"])
    holders = dataset.rows_containing(call["item"])

    def target_of(row: int) -> float | str | None:
        if not (target := dataset.target):
            return None
        code = target.codes[row]
        return target.labels[code] if target.info.classes or not target.numeric else float(target.levels[code])

    page = holders[call["offset"] :][: call["limit"]].tolist()
    rows = [{"row": row, "items": dataset.row(row), "target": target_of(row)} for row in page]
    return context.answer({"rows": rows, "total": len(holders)})
