"""A dataset as one file: an uncompressed NumPy archive, with no pickle in it."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from patternwell.data.dataset import Dataset
from patternwell.data.graphs import Graphs
from patternwell.data.sequences import Sequences
from patternwell.data.target import Target
from patternwell.specs.columns import Column

_KINDS: dict[str, type[Dataset]] = {kind.kind: kind for kind in (Dataset, Graphs, Sequences)}


def save(dataset: Dataset, path: Path) -> None:
    """Each field that is an array goes under its own name, and the others into the JSON text `about`."""
    stored: dict[str, Any] = {field.name: getattr(dataset, field.name) for field in fields(dataset)}
    stored |= {"kind": dataset.kind, "columns": [column.model_dump() for column in dataset.columns]}
    if target := dataset.target:
        stored |= {"target": target.name, "target_levels": target.levels, "target_codes": target.codes}
    arrays: dict[str, Any] = {name: stored.pop(name) for name in list(stored) if isinstance(stored[name], np.ndarray)}
    with path.open("wb") as file:
        np.savez(file, about=np.frombuffer(orjson.dumps(stored), np.uint8), **arrays)


def load(path: Path) -> Dataset:
    with np.load(path) as arrays:
        stored: dict[str, Any] = dict(arrays)
    about = orjson.loads(stored.pop("about").tobytes())
    stored |= {name: tuple(value) if isinstance(value, list) else value for name, value in about.items()}
    stored["columns"] = tuple(Column(**column) for column in stored["columns"])
    if stored["target"] is not None:
        stored["target"] = Target(stored["target"], stored.pop("target_levels"), stored.pop("target_codes"))
    return _KINDS[stored.pop("kind")](**stored)
