"""What a collection says of each pattern's classes, on its own rows or on others."""

import numpy as np
import polars as pl

from patternwell.collections.gain import gains_of_supports
from patternwell.data.dataset import Dataset
from patternwell.specs.collections import has_classes

#: The normal quantile for an interval of 95%.
_Z = 1.959963984540054


def with_rates(table: pl.DataFrame, dataset: Dataset, *, with_intervals: bool) -> pl.DataFrame:
    """Add `class_rates` and `information_gain` to a table of measures, if the dataset has classes.

    An interval holds only if these rows' classes had no say in the choice of the patterns. Otherwise its ends are null.
    """
    if not has_classes(dataset.info):
        return table
    class_supports = table["class_support"].struct.unnest()
    supports = class_supports.sum_horizontal().to_numpy()  # among the rows that have a class
    bases = dataset.class_sizes / dataset.class_sizes.sum()
    rates = [
        _rates(hits.to_numpy(), supports, base, with_intervals).to_struct(hits.name)
        for hits, base in zip(class_supports, bases, strict=True)
    ]
    counts = class_supports.to_numpy(order="c", writable=True)
    gains = gains_of_supports(counts, dataset.class_sizes)
    return table.with_columns(pl.DataFrame(rates).to_struct("class_rates"), pl.Series("information_gain", gains))


def _rates(hits: np.ndarray, trials: np.ndarray, base: float, with_intervals: bool) -> pl.DataFrame:
    """One class's rate in each pattern's rows, beside its `base` rate in all rows and the `ratio` of the two."""
    rates = _wilson_interval(hits, trials)
    if not with_intervals:
        rates = rates.with_columns(low=pl.lit(None, pl.Float64), high=pl.lit(None, pl.Float64))
    return rates.with_columns(base=pl.lit(base, pl.Float64), ratio=pl.col("rate") / base)


def _wilson_interval(hits: np.ndarray, trials: np.ndarray) -> pl.DataFrame:
    """Each `rate`, with `low` and `high`. With no trials the rate is null, and the interval is from 0 to 1."""
    with np.errstate(invalid="ignore"):
        rate = hits / trials
    misses = trials - hits
    centre = hits + _Z**2 / 2
    spread = _Z * np.sqrt(np.nan_to_num(rate) * misses + _Z**2 / 4)
    # The ends are exactly 0 and 1 where they should be, whatever the rounding.
    low = np.where(hits > 0, (centre - spread) / (trials + _Z**2), 0)
    high = np.where(misses > 0, (centre + spread) / (trials + _Z**2), 1)
    return pl.DataFrame({"rate": rate, "low": low, "high": high}, nan_to_null=True)
