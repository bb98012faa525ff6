"""Seeded streams of exact draws."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any, Unpack

import numpy as np

from patternwell.data.dataset import Dataset
from patternwell.errors import InvalidSpec
from patternwell.jit import kernel
from patternwell.patterns.patterns import Patterns
from patternwell.sampling.draw.randomness import pattern_key, seek, uniform
from patternwell.sampling.methods.counted import Counted
from patternwell.sampling.methods.source import PlanCache, Source
from patternwell.sampling.probability import Normaliser, estimate, log_probabilities
from patternwell.specs.base import MAX_SAFE_INTEGER
from patternwell.specs.keywords import SampleKeywords
from patternwell.specs.sampling import DistributionSpec, SampleSpec
from patternwell.specs.signatures import with_options


@with_options(SampleSpec)
def sample(
    dataset: Dataset, distribution: str | Mapping[str, Any] = "common", **options: Unpack[SampleKeywords]
) -> Patterns:
    """Draw patterns.

    >>> from patternwell import Dataset
    >>> list(sample(Dataset.from_rows([["tea", "jam"], ["oat"]]), "frq", n=2, seed=1))
    [('jam', 'tea'), ('jam', 'tea')]
    """
    spec = SampleSpec.parse({"distribution": distribution, **options}).resolved(dataset.info)
    assert spec.n is not None
    assert spec.seed is not None
    return Sampler(dataset, spec).draw(spec.n, seed=spec.seed)


class Sampler:
    """One distribution on one dataset. It keeps its plans, so later draws, with any seed, start at once."""

    def __init__(
        self, dataset: Dataset, spec: DistributionSpec | Mapping[str, Any], cache: PlanCache | None = None
    ) -> None:
        spec = spec if isinstance(spec, DistributionSpec) else DistributionSpec.parse(spec)
        self.dataset, self.spec = dataset, spec.resolved(dataset.info)
        self._constraints = self.spec.common_constraints()
        self.sources: list[Any] = [
            Counted(dataset, part, cache)
            if self.spec.method == "counted"
            else Source(dataset, part, self.spec.method, cache)
            for part in self.spec.parts()
        ]

    @property
    def plans_built(self) -> int:
        """How many plans this sampler had to compute, as opposed to finding them in its cache."""
        return sum(source.plans_built for source in self.sources)

    def draw(self, n: int, *, seed: int, offset: int = 0) -> Patterns:
        """The patterns at positions `offset` to `offset + n` of the seed's stream."""
        for param, value in (("n", n), ("seed", seed), ("offset", offset), ("offset", offset + n - (n > 0))):
            if not 0 <= value <= MAX_SAFE_INTEGER:
                raise InvalidSpec(f"{param} must be at least 0, and stay below 2^53.", param=param)
        positions = np.arange(offset, offset + n)
        indptr, items, steps = (self._mix if self.sources[1:] else self.sources[0].draw)(seed, positions)
        weigh = partial(log_probabilities, self.sources, self._normalisers) if self.spec.normaliser else None
        return Patterns(self.dataset, indptr, items, offset, seed, steps, weigh, self._constraints)

    @cached_property
    def _normalisers(self) -> list[Normaliser]:
        return [estimate(source) for source in self.sources]

    def normaliser(self) -> dict[str, Any]:
        """An estimate of log Z with its standard error. A mixture is normalised already, and lists its components'."""
        own = [one.summary() for one in self._normalisers]
        if len(own) == 1:
            return own[0]
        return {"log_value": 0.0, "log_error": max(one["log_error"] for one in own), "components": own}

    def _mix(self, seed: int, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
        for source in self.sources:  # an empty component is an error, whether or not this range picks it
            source.total_bound()
        picks = _pick_components(seed, positions, np.cumsum([source.part.share for source in self.sources]))
        drawn = [source.draw(seed, positions[picks == k]) for k, source in enumerate(self.sources)]
        indptr = np.zeros(len(positions) + 1, np.int64)
        for k, (ends, _, _) in enumerate(drawn):
            indptr[1:][picks == k] = np.diff(ends)
        owners, indptr = np.repeat(picks, indptr[1:]), np.cumsum(indptr)
        items = np.empty(indptr[-1], np.int32)
        for k, (_, own_items, _) in enumerate(drawn):
            items[owners == k] = own_items
        return indptr, items, sum(steps for _, _, steps in drawn)


@kernel
def _pick_components(seed: int, positions: np.ndarray, running_shares: np.ndarray) -> np.ndarray:
    """Each position picks its component once, from run 0 of its key, so every retry stays within it."""
    picks, random = np.zeros(len(positions), np.int8), np.zeros(2, np.uint64)
    for at, position in enumerate(positions):
        seek(random, pattern_key(seed, position), 0)
        point = uniform(random) * running_shares[-1]
        for share in running_shares[:-1]:
            picks[at] += share <= point
    return picks
