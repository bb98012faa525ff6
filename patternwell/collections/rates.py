"""What a collection says of each pattern, on its own rows or on others."""

import numpy as np
import polars as pl

from patternwell.collections.gain import gains
from patternwell.data.dataset import Dataset
from patternwell.data.index import index_of
from patternwell.patterns.covers import Covers
from patternwell.specs.collections import has_classes

_Z = 1.959963984540054  # for 95%


def wilson(hits: np.ndarray, trials: np.ndarray) -> dict[str, np.ndarray]:
    """A rate with Wilson's interval. With no trials the rate is NaN, and the interval is from 0 to 1."""
    with np.errstate(invalid="ignore"):
        rate = hits / trials
    spread = _Z * np.sqrt(np.nan_to_num(rate) * (trials - hits) + _Z**2 / 4)
    low, high = ((hits + _Z**2 / 2 + sign * spread) / (trials + _Z**2) for sign in (-1, 1))
    return {"rate": rate, "low": np.where(hits, low, 0), "high": np.where(trials - hits, high, 1)}


def with_rates(table: pl.DataFrame, dataset: Dataset, covers: Covers) -> pl.DataFrame:
    """Add each class's share of a pattern's rows, and the information gain, if there are classes."""
    if not has_classes(dataset.info):
        return table
    supports, by_class = table["support"].to_numpy(), table["class_support"].struct.unnest()
    rates = [
        pl.DataFrame(wilson(hits.to_numpy(), supports), nan_to_null=True).to_struct(hits.name) for hits in by_class
    ]
    gain = pl.Series("information_gain", gains(index_of(dataset), covers))
    return table.with_columns(pl.DataFrame(rates).to_struct("class_rates"), gain)
