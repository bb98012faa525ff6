"""Rows of items."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from patternwell.data.target import Target
from patternwell.specs.datasets import DatasetInfo


@dataclass(frozen=True, eq=False)
class Dataset:
    """Row i holds the items numbered `indices[indptr[i]:indptr[i + 1]]`, ascending and distinct.

    Items are numbered by sorted name (code points), and each occurs in some row. Seeded streams rely on
    this numbering: it depends on the content alone.
    """

    items: tuple[str, ...]
    indptr: NDArray[np.int64]
    indices: NDArray[np.int32]
    target: Target | None = None
    format: str = "json"
    notes: tuple[str, ...] = ()

    @property
    def n_rows(self) -> int:
        return len(self.indptr) - 1

    @cached_property
    def supports(self) -> NDArray[np.int64]:
        return np.bincount(self.indices, minlength=len(self.items))

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {item: number for number, item in enumerate(self.items)}

    @cached_property
    def info(self) -> DatasetInfo:
        return DatasetInfo(
            kind="itemsets",
            format=self.format,
            n_rows=self.n_rows,
            n_items=len(self.items),
            n_entries=len(self.indices),
            target=self.target.info if self.target else None,
            notes=list(self.notes),
        )
