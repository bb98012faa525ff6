"""The frequent pattern outlier factor (He, Xu, Huang and Deng, 2005), by sampling (Giacometti and Soulet, 2016).

A row's factor is the sum of the supports of the non-empty patterns that it holds, over the largest such sum. That sum
is in proportion to the chance that a `frq` draw lies within the row, so the number of draws that do is binomial.
"""

from typing import NamedTuple, Unpack

import numpy as np
import polars as pl

from patternwell.bits import list_bits, unsigned
from patternwell.data.dataset import Dataset
from patternwell.jit import kernel
from patternwell.patterns.language import language_of
from patternwell.patterns.patterns import Patterns
from patternwell.sampling.sampler import Sampler
from patternwell.specs.collections import OutlierSpec
from patternwell.specs.keywords import OutlierKeywords
from patternwell.specs.signatures import with_options

_DRAWS_AT_A_TIME = 2**14
#: Covers are made so many words at a time, to be counted while they are still in the processor's cache.
_WORDS_AT_A_TIME = 2**16


class Outliers(NamedTuple):
    """Each row's factor and the ends of its interval. An outlier has a factor near 0, and the most typical row 1."""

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
    """Score how typical each row is, by how many frequent patterns it holds.

    >>> outliers(Dataset.from_rows([["tea", "jam"]] * 9 + [["oat"]])).table()["row"][0]
    9
    """
    spec = OutlierSpec.parse(options)
    sampler = Sampler(dataset, {"distribution": "frq", "constraints": {"min_length": 1, "max_length": spec.max_length}})
    hits = np.zeros(dataset.n_rows, np.int32)  # the draws that each row holds
    for offset in range(0, spec.n, _DRAWS_AT_A_TIME):
        drawn = sampler.draw(min(_DRAWS_AT_A_TIME, spec.n - offset), seed=spec.seed, offset=offset)
        _count_hits(drawn, hits)

    # An interval is costly, so each distinct count gets one. They ascend: the last is the most typical row's.
    counts, count_of_row = np.unique(hits, return_inverse=True)
    risk_of_each_row = (1 - spec.confidence) / dataset.n_rows
    low, high = _clopper_pearson(counts, spec.n, risk_of_each_row)
    return Outliers(
        factors=(counts / counts[-1])[count_of_row],
        low=(low / high[-1])[count_of_row],
        high=np.minimum(high / low[-1], 1)[count_of_row],
    )


def _count_hits(drawn: Patterns, hits: np.ndarray) -> None:
    """Add to each row's hits the draws that it holds."""
    patterns, draws = drawn.distinct()
    language = language_of(drawn.dataset)
    batch_size = max(_WORDS_AT_A_TIME // drawn.dataset.n_words, 1)
    for first in range(0, len(patterns), batch_size):
        starts = patterns.indptr[first : first + batch_size + 1]
        covers = language.rows(starts - starts[0], patterns.items[starts[0] : starts[-1]])
        _add_to_rows(covers, draws[first : first + batch_size], hits)


@kernel
def _add_to_rows(covers: np.ndarray, draws: np.ndarray, hits: np.ndarray) -> None:
    rows = np.empty(len(hits), np.int32)
    for pattern, n_draws in enumerate(draws):
        support = list_bits(covers[pattern], rows, 0)
        for row in rows[:support]:
            hits[unsigned(row)] += n_draws


def _clopper_pearson(hits: np.ndarray, n: int, risk: float) -> tuple[np.ndarray, np.ndarray]:
    """The ends of the exact interval for the chance of a hit in each of `n` trials."""
    from scipy.special import betainccinv, betaincinv  # slow to load, and needed for nothing else

    misses = n - hits
    low = np.where(hits > 0, betaincinv(hits, misses + 1, risk / 2), 0)
    high = np.where(misses > 0, betainccinv(hits + 1, misses, risk / 2), 1)
    return low, high
