"""A column that is mostly 0, kept as its other cells."""

from typing import NamedTuple

import numpy as np
import polars as pl

#: In so many columns with this share of zeros, as in a bag of words, any amount says that something is there.
WIDE = 100
SPARSE_SHARE = 0.95


class SparseColumn(NamedTuple):
    rows: np.ndarray
    values: np.ndarray  # NaN where missing
    levels: tuple[str, ...] | None = None  # of a nominal column, whose values are places among them

    def dense(self, name: str, n_rows: int) -> pl.Series:
        values = np.zeros(n_rows)
        values[self.rows] = self.values
        cells = pl.Series(name, values, nan_to_null=True)
        if self.levels is None:
            return cells
        return pl.Series(name, self.levels, pl.Enum(self.levels)).gather(cells.cast(pl.UInt32))
