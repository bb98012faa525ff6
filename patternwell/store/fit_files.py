"""A fit's files. The runner appends to them for each model, so whatever stops it leaves a usable path behind."""

from itertools import islice
from pathlib import Path

import orjson

from patternwell.errors import NotFound
from patternwell.specs.base import JsonObject
from patternwell.specs.fits import select
from patternwell.store.bucket import Bucket

#: The fields that all models of the fit have in common.
HEADER = "header.json"
#: A line for each model, with its own fields.
MODELS = "models.ndjson"
#: A line for each point of the path, written after the point's model.
POINTS = "points.ndjson"


def summary(folder: Path, max_terms: int | None) -> JsonObject:
    """The fit's result as far as it got. It is empty if no model was finished."""
    text = (folder / POINTS).read_bytes() if (folder / POINTS).exists() else b""
    *whole_lines, _unfinished = text.split(b"\n")
    entries = [orjson.loads(line) for line in whole_lines]
    if not entries:
        return {}
    path = [entry.pop("point") for entry in entries]
    last = entries[-1]
    return last | {"partial": last["progress"] < 1, "selected": select(path, max_terms), "path": path}


def model_document(bucket: Bucket, files: str, k: int) -> bytes:
    """Model k as one JSON object: its own fields and the header's, joined without parsing either."""
    try:
        with bucket.open(f"{files}/{MODELS}") as models, bucket.open(f"{files}/{HEADER}") as header:
            own_fields = next(islice(models, k, None)).rstrip()
            return own_fields.removesuffix(b"}") + b"," + header.read().removeprefix(b"{")
    except FileNotFoundError:
        raise NotFound("The fit has just been deleted, or replaced by a longer run.") from None
