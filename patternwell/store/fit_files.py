"""A fit's files. The runner appends to them for each λ, so whatever stops it leaves a certified path behind."""

from itertools import islice
from pathlib import Path
from typing import Any

import orjson

from patternwell.errors import NotFound
from patternwell.specs.fits import select
from patternwell.store.bucket import Bucket

#: What all models share; each model's own fields; and each point of the path, written after its model.
HEADER, MODELS, POINTS = "header.json", "models.ndjson", "points.ndjson"


def summary(folder: Path, max_terms: int | None) -> dict[str, Any]:
    """The fit's result as far as it got. Empty if that was not one λ."""
    text = (folder / POINTS).read_bytes() if (folder / POINTS).exists() else b""
    entries = [orjson.loads(line) for line in text.split(b"\n")[:-1]]
    if not entries:
        return {}
    path = [entry.pop("point") for entry in entries]
    return entries[-1] | {"partial": entries[-1]["progress"] < 1, "selected": select(path, max_terms), "path": path}


def model_document(bucket: Bucket, files: str, k: int) -> bytes:
    try:
        with bucket.open(f"{files}/{MODELS}") as models, bucket.open(f"{files}/{HEADER}") as header:
            return next(islice(models, k, None)).rstrip()[:-1] + b"," + header.read()[1:]
    except FileNotFoundError:
        raise NotFound("The fit has just been deleted, or replaced by a longer run.") from None
