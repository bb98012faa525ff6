"""The data sets that the sampler is timed on."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

import patternwell
from patternwell.data.dataset import Dataset
from patternwell.data.target import Target

#: A table's target is its last column, but for these.
_TARGETS = {"wine": 1, "titanic": "Survived", "groceries": None, "bakery-order-lines": None}


def public(shared: Path, only: str = "", labelled: bool = True) -> Iterator[tuple[str, Dataset]]:
    """Without `labelled`, a table's last column gives items like any other."""
    for file in sorted([*(shared / "data" / "tables").iterdir(), *(shared / "data" / "fimi").iterdir()]):
        if re.search(only, file.stem):
            yield (
                file.stem,
                patternwell.read(
                    file, target=None if file.suffix == ".dat" or not labelled else _TARGETS.get(file.stem, -1)
                ),
            )


def generated(only: str = "", n_rows: int = 1_000_000) -> Iterator[tuple[str, Dataset]]:
    """A table of 20 columns that depend on a hidden group, one of 20 independent columns, and skewed baskets."""
    for name in ("generated-groups", "generated-noise", "generated-baskets"):
        if not re.search(only, name):
            continue
        rng = np.random.default_rng(0)
        groups = rng.zipf(1.7, n_rows) % 12
        if name.endswith("baskets"):
            indptr = np.concatenate([[0], np.cumsum(rng.geometric(0.12, n_rows).clip(max=60))])
            codes, n_items = (rng.zipf(1.2, indptr[-1]) + 3 * np.repeat(groups, np.diff(indptr))) % 50_000, 50_000
        else:
            typical = rng.random((n_rows, 20)) < (0.7 if name.endswith("groups") else 0)
            values = np.where(typical, rng.integers(0, 5, (12, 20))[groups], rng.integers(0, 5, (n_rows, 20)))
            indptr, codes, n_items = np.arange(n_rows + 1) * 20, (values + 5 * np.arange(20)).ravel(), 100
        dataset = Dataset.from_codes([f"i{item}" for item in range(n_items)], indptr, codes.astype(np.int32))
        yield name, replace(dataset, target=Target.from_series(pl.Series("class", groups % 2)))


def commonest_class(dataset: Dataset) -> str | None:
    classes = dataset.target.info.classes if dataset.target else None
    return max(classes, key=classes.__getitem__) if classes else None
