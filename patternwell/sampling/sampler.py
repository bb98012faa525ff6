"""Seeded streams of exact draws."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Unpack

import numpy as np

from patternwell.data.dataset import Dataset
from patternwell.errors import InvalidSpec
from patternwell.patterns.patterns import Patterns
from patternwell.sampling.methods.interface import Method, PlanCache, PlanStore
from patternwell.sampling.methods.registry import METHODS
from patternwell.sampling.mixture import draw_mixture
from patternwell.sampling.probability import (
    Normaliser,
    NormaliserSummary,
    estimate_normaliser,
    log_probabilities,
    summarise,
)
from patternwell.specs.base import MAX_SAFE_INTEGER
from patternwell.specs.keywords import SampleKeywords
from patternwell.specs.sampling import DistributionSpec, SampleSpec
from patternwell.specs.signatures import with_options


@with_options(SampleSpec)
def sample(
    dataset: Dataset, distribution: str | Mapping[str, object] = "common", **options: Unpack[SampleKeywords]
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
        self, dataset: Dataset, spec: DistributionSpec | Mapping[str, object], cache: PlanCache | None = None
    ) -> None:
        spec = spec if isinstance(spec, DistributionSpec) else DistributionSpec.parse(spec)
        self.dataset = dataset
        self.spec = spec.resolved(dataset.info)
        self._constraints = self.spec.common_constraints()
        self._purpose = self.spec.purpose(dataset.info)
        self._uses_labels = self.spec.uses_labels()
        make_method = METHODS[dataset.kind, self.spec.method]
        self._stores: list[PlanStore] = []
        #: One for each component of a mixture, and otherwise just one.
        self.components: list[Method] = []
        for part in self.spec.parts():
            store = PlanStore(part, self.spec.method, cache)
            self._stores.append(store)
            self.components.append(make_method(dataset, part, store))

    @property
    def plans_built(self) -> int:
        """How many plans this sampler had to compute, as opposed to finding them in its cache."""
        return sum(store.n_built for store in self._stores)

    @property
    def nbytes(self) -> int:
        """The memory that it holds beside the dataset's."""
        return sum(component.nbytes for component in self.components)

    def draw(self, n: int, *, seed: int, offset: int = 0) -> Patterns:
        """The patterns at positions `offset` to `offset + n` of the seed's stream."""
        last_position = offset + max(n - 1, 0)
        for param, value in (("n", n), ("seed", seed), ("offset", offset), ("offset", last_position)):
            if not 0 <= value <= MAX_SAFE_INTEGER:
                raise InvalidSpec(f"{param} must be at least 0, and stay below 2^53.", param=param)
        drawn = draw_mixture(self.components, seed, np.arange(offset, offset + n))
        return Patterns(
            self.dataset,
            drawn.indptr,
            drawn.items,
            offset=offset,
            seed=seed,
            steps=drawn.steps,
            weigh=partial(log_probabilities, self.components, self._normalisers) if self.spec.normaliser else None,
            constraints=self._constraints,
            purpose=self._purpose,
            chosen_by_labels=self._uses_labels,
        )

    def normaliser(self) -> NormaliserSummary:
        """An estimate of log Z with its standard error. A mixture is normalised already, and lists its components'."""
        return summarise(self._normalisers)

    @cached_property
    def _normalisers(self) -> list[Normaliser]:
        return [estimate_normaliser(component) for component in self.components]
