"""Reading uploads, and looking into datasets."""

from typing import Any

import numpy as np

from patternwell.data import archive
from patternwell.data.reading import read
from patternwell.sampling.measures import measure
from patternwell.specs.datasets import ReadSpec
from workers.handlers.context import DATASET_FILE, Context
from workers.queue import BODY


def read_upload(context: Context, job: dict[str, Any]) -> dict[str, Any]:
    uploads = context.jobs.blobs.uploads(job["id"])
    labels = uploads / "labels" if (uploads / "labels").exists() else None
    dataset = read(uploads / "file", labels=labels, max_bytes=context.max_file_bytes, **ReadSpec.pick(job))
    archive.save(dataset, context.folder / DATASET_FILE)
    context.shelf.keep(job["id"], dataset)
    return dataset.info.model_dump()


def list_items(context: Context, call: dict[str, Any]) -> dict[str, Any]:
    dataset = context.shelf.dataset(call["dataset"])
    page = np.argsort(-dataset.supports, kind="stable")[call["offset"] :][: call["limit"]]
    return {"items": [{"item": dataset.items[number], "support": int(dataset.supports[number])} for number in page]}


def measure_patterns(context: Context, call: dict[str, Any]) -> dict[str, Any]:
    table = measure(context.shelf.dataset(call["dataset"]), call["patterns"])
    (context.folder / BODY).write_bytes(b'{"patterns":%b}' % table.write_json().encode())
    return {}


def list_rows(context: Context, call: dict[str, Any]) -> dict[str, Any]:
    dataset = context.shelf.dataset(call["dataset"])
    holders = dataset.rows_containing(call["item"])

    def target_of(row: int) -> float | str | None:
        if not (target := dataset.target):
            return None
        code = target.codes[row]
        return target.labels[code] if target.info.classes or not target.numeric else float(target.levels[code])

    page = holders[call["offset"] :][: call["limit"]].tolist()
    return {
        "rows": [{"row": row, "items": dataset.row(row), "target": target_of(row)} for row in page],
        "total": len(holders),
    }
