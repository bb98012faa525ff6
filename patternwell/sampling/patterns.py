"""Drawn patterns as arrays of item numbers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from patternwell.data.dataset import Dataset

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, eq=False)
class Patterns:
    """Pattern k, at position `offset + k` of its stream, has the items `items[indptr[k]:indptr[k + 1]]`.

    Iterating gives each pattern as a tuple of item names.
    """

    dataset: Dataset
    indptr: NDArray[np.int64]
    items: NDArray[np.int32]
    offset: int = 0
    seed: int | None = None
    steps: int = 0
    """The proposals that step 1 made for all of them."""
    weigh: Callable[["Patterns", np.ndarray], np.ndarray] | None = None
    """Gives their log probabilities from their supports by class, if the normaliser was asked for."""

    def __len__(self) -> int:
        return len(self.indptr) - 1

    def __iter__(self) -> Iterator[tuple[str, ...]]:
        names = [self.dataset.items[number] for number in self.items.tolist()]
        return (tuple(names[start:end]) for start, end in pairwise(self.indptr.tolist()))

    def __repr__(self) -> str:
        return f"<{len(self)} patterns from position {self.offset}, seed {self.seed}>"

    def table(self) -> "pl.DataFrame":
        """The patterns with their item names, support, frequency and lift."""
        from patternwell.sampling.measures import measured

        return measured(self)
