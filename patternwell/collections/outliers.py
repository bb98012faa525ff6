"""The frequent pattern outlier factor (He, Xu, Huang and Deng, 2005), by sampling (Giacometti and Soulet, 2016).

A row's factor is the sum of the supports of the non-empty patterns that it holds, over the largest such sum. That sum
is in proportion to the chance that a `frq` draw lies within the row, so the number of draws that do is binomial.
"""

from typing import NamedTuple, Unpack

import numpy as np
import polars as pl

from patternwell.bits import list_bits, unsigned
from patternwell.data.dataset import Dataset
from patternwell.data.index import Index, index_of
from patternwell.jit import borrowing
from patternwell.patterns.covers import cover, no_covers
from patternwell.sampling.sampler import Sampler
from patternwell.specs.collections import OutlierSpec
from patternwell.specs.keywords import OutlierKeywords
from patternwell.specs.signatures import with_options

_BATCH = 2**14


class Outliers(NamedTuple):
    """By row. A factor near 0 marks an outlier, and the most typical row has 1."""

    factors: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @property
    def error(self) -> float:
        """With the confidence asked for, no row's true factor is further than this from its estimate."""
        return float(np.maximum(self.high - self.factors, self.factors - self.low).max())

    def table(self) -> pl.DataFrame:
        """The most outlying rows first."""
        table = pl.DataFrame(
            {"row": np.arange(len(self.low)), "factor": self.factors, "low": self.low, "high": self.high}
        )
        return table.sort("factor", "row")


@with_options(OutlierSpec)
def outliers(dataset: Dataset, **options: Unpack[OutlierKeywords]) -> Outliers:
    """Score how typical each row is.

    >>> outliers(Dataset.from_rows([["tea", "jam"]] * 9 + [["oat"]])).table()["row"][0]
    9
    """
    spec = OutlierSpec.parse(options)
    sampler = Sampler(dataset, {"distribution": "frq", "constraints": {"min_length": 1, "max_length": spec.max_length}})
    index = index_of(dataset)
    hits, bits = np.zeros(64 * index.class_words[-1], np.int32), no_covers(index, 1).bits[0]
    for offset in range(0, spec.n, _BATCH):
        drawn, times = sampler.draw(min(_BATCH, spec.n - offset), seed=spec.seed, offset=offset).distinct()
        _tally(index, drawn.indptr, drawn.items, times, hits, bits, np.empty(dataset.n_rows, np.int32))
    counts, of_row = np.unique(hits[index.places], return_inverse=True)
    low, high = _clopper_pearson(counts, spec.n, (1 - spec.confidence) / dataset.n_rows)
    return Outliers((counts / counts[-1])[of_row], (low / high[-1])[of_row], np.minimum(high / low[-1], 1)[of_row])


def _clopper_pearson(hits: np.ndarray, n: int, risk: float) -> tuple[np.ndarray, np.ndarray]:
    from scipy.special import betainccinv, betaincinv

    low, high = betaincinv(hits, n - hits + 1, risk / 2), betainccinv(hits + 1, n - hits, risk / 2)
    return np.where(hits, low, 0), np.where(n - hits, high, 1)


@borrowing
def _tally(
    index: Index,
    indptr: np.ndarray,
    items: np.ndarray,
    times: np.ndarray,
    hits: np.ndarray,
    bits: np.ndarray,
    places: np.ndarray,
) -> None:
    for at in range(len(times)):
        cover(index, items[indptr[at] : indptr[at + 1]], bits)
        for place in places[: list_bits(bits, places, 0)]:
            hits[unsigned(place)] += times[at]
