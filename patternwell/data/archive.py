"""A dataset as one file: an uncompressed NumPy archive, with no pickle in it."""

from pathlib import Path
from typing import Any

import numpy as np
import orjson

from patternwell.data.dataset import Dataset
from patternwell.data.target import Target
from patternwell.specs.columns import Column


def save(dataset: Dataset, path: Path) -> None:
    about: dict[str, Any] = {"items": dataset.items, "format": dataset.format, "notes": dataset.notes}
    about |= {"columns": [column.model_dump() for column in dataset.columns]}
    about |= {"conditions": dataset.conditions, "reading": dataset.reading}
    arrays: dict[str, Any] = {"indptr": dataset.indptr, "indices": dataset.indices}
    if target := dataset.target:
        about["target"], arrays["target_codes"] = target.name, target.codes
        (arrays if target.numeric else about)["target_levels"] = target.levels
    with path.open("wb") as file:
        np.savez(file, about=np.frombuffer(orjson.dumps(about), np.uint8), **arrays)


def load(path: Path) -> Dataset:
    with np.load(path) as arrays:
        about, target = orjson.loads(arrays["about"].tobytes()), None
        if "target" in about:
            levels = tuple(about["target_levels"]) if "target_levels" in about else arrays["target_levels"]
            target = Target(about["target"], levels, arrays["target_codes"])
        fields = {name: about[name] for name in ("format", "conditions", "reading")}
        fields |= {"notes": tuple(about["notes"]), "columns": tuple(Column(**column) for column in about["columns"])}
        return Dataset(tuple(about["items"]), arrays["indptr"], arrays["indices"], target, **fields)
