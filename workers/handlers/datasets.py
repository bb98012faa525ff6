"""Reading uploads, and looking into datasets."""

from typing import Any

import numpy as np

from patternwell.data import archive
from patternwell.data.reading import read
from patternwell.specs.datasets import ReadSpec
from workers.handlers.context import DATASET_FILE, Context


def read_upload(context: Context, job: dict[str, Any]) -> dict[str, Any]:
    uploads = context.jobs.blobs.uploads(job["id"])
    labels = uploads / "labels" if (uploads / "labels").exists() else None
    dataset = read(
        uploads / "file",
        labels=labels,
        max_bytes=context.max_file_bytes,
        **{field: job[field] for field in ReadSpec.model_fields},
    )
    archive.save(dataset, context.folder / DATASET_FILE)
    context.shelf.keep(job["id"], dataset)
    return dataset.info.model_dump()


def list_items(context: Context, call: dict[str, Any]) -> dict[str, Any]:
    dataset = context.shelf.dataset(call["dataset"])
    page = np.argsort(-dataset.supports, kind="stable")[call["offset"] :][: call["limit"]]
    return {"items": [{"item": dataset.items[number], "support": int(dataset.supports[number])} for number in page]}
