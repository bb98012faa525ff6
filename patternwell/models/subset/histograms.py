"""A table coded in bins, and the sums of the rows' lanes by bin."""

from typing import NamedTuple

import numpy as np

from patternwell.jit import borrowing
from patternwell.models.subset.gain import CHUNK, Residuals
from patternwell.models.subset.lanes import load, splat, store
from patternwell.records import Record, record_type

#: A column has `n_bins` bins of values, then one for missing values, then one for categories too rare for a bin.
#: Its running sums start at `place` with a zero, and bin b ends at `place + 1 + b`. The prices are
#: those of `ColumnPrices`.
COLUMN = record_type(
    numeric=np.bool_,
    n_bins=np.int64,
    place=np.int64,
    first_centre=np.int64,
    middle_bin=np.int64,
    price=np.float64,
    choice_price=np.float64,
    ramp_price=np.float64,
    knot_price=np.float64,
)
EXTRA_PLACES = 3
MAX_BINS = 254


class BinnedTable(NamedTuple):
    by_row: np.ndarray  # each cell's bin
    by_column: np.ndarray  # the same, transposed
    columns: Record
    bin_places: np.ndarray  # by column: `place + 1`, which the innermost loop reads faster from an array of its own
    group_starts: np.ndarray  # columns are summed in groups, whose sums stay in the cache
    centres: np.ndarray  # a typical value for each bin of numbers, less the column's median, in units of its spread


@borrowing
def sum_bins(
    table: BinnedTable, group: int, residuals: Residuals, rows: np.ndarray, sums: np.ndarray, part: np.ndarray
) -> None:
    """Sum the rows' lanes by bin, for one group of columns. `part` is room for one block, and is left at 0."""
    first, end = table.group_starts[group], table.group_starts[group + 1]
    places = table.bin_places[first:end]
    n_places = table.columns[end - 1].place + table.columns[end - 1].n_bins + EXTRA_PLACES
    lanes = residuals.lanes
    for block in range(len(lanes)):
        offset = block * sums.shape[1]
        for start in range(0, len(rows), CHUNK):
            for row in rows[start : start + CHUNK]:
                own = load(lanes, block * lanes.shape[1] + row)
                bins = table.by_row[np.uint32(row), first:end]
                for column in range(len(bins)):
                    place = places[column] + bins[column]
                    store(part, place, load(part, place) + own)
            for place in range(n_places):
                before = load(sums, offset + place) if start else splat(0.0)
                store(sums, offset + place, before + load(part, place))
                store(part, place, splat(0.0))
