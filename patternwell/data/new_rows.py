"""Rows to predict for, read the way the training rows were."""

import os
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson

from patternwell.data.dataset import Dataset
from patternwell.data.reading import read

NewRows = Sequence[Any] | str | os.PathLike[str] | bytes


def new_rows(rows: NewRows, encoding: dict[str, Any], max_bytes: int) -> tuple[Dataset, dict[int, list[str]]]:
    """The rows as a dataset, and by row what training never saw."""
    source = rows if isinstance(rows, str | os.PathLike | bytes) else orjson.dumps(list(rows))
    dataset = read(source, max_bytes=max_bytes)
    strange = np.flatnonzero(np.isin(dataset.items, encoding["items"], invert=True)[dataset.indices])
    unseen = defaultdict(list)
    for row, number in zip(
        (np.searchsorted(dataset.indptr, strange, side="right") - 1).tolist(), dataset.indices[strange], strict=True
    ):
        unseen[row].append(dataset.items[number])
    return dataset, unseen
