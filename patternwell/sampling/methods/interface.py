"""What a sampling method is, and where it keeps what it has prepared."""

import hashlib
from collections.abc import Callable, Mapping
from typing import Protocol

import numpy as np

from patternwell.patterns.patterns import Patterns
from patternwell.sampling.draw.slices import Drawn
from patternwell.specs.sampling import SAMPLER_VERSION, Part
from patternwell.wide import Wide

#: Part of every key in the cache. Raise it when the names or records of any method's arrays change, and plans that
#: older code has cached are missed. It has no effect on streams.
PLAN_LAYOUT = 2

Arrays = Mapping[str, np.ndarray]
#: Gives the arrays that it keeps under a key for one dataset, or else calls the function that builds them.
PlanCache = Callable[[str, Callable[[], Arrays]], Arrays]


class Method(Protocol):
    """A way to draw exactly from one distribution, not a mixture, on one dataset.

    It is made from the dataset, a `Part` and a `PlanStore`. Anything slow is prepared when it is first needed.
    """

    part: Part

    @property
    def nbytes(self) -> int:
        """The memory that it holds beside the dataset's."""

    def total_bound(self) -> Wide:
        """B, such that a step at the start of a stream gives a pattern with probability Z/B.

        Raises `EmptyDistribution` if preparing proves that no pattern qualifies, as `draw` does.
        """

    def draw(self, seed: int, positions: np.ndarray) -> Drawn:
        """The patterns at ascending positions of a stream. Each depends on the seed and its own position alone."""

    def weights(self, patterns: Patterns, by_class: np.ndarray) -> np.ndarray:
        """Each pattern's weight as a wide number, given its support in each class. All weights sum to Z."""


class PlanStore:
    """Gets one method's plans for one distribution from the cache, and builds those that are not there."""

    def __init__(self, part: Part, method_name: str, cache: PlanCache | None) -> None:
        spec = part.product.model_dump_json() + part.constraints.model_dump_json()
        self._subject = f"{SAMPLER_VERSION} layout {PLAN_LAYOUT} {method_name} {spec}"
        self._cache = cache
        self.n_built = 0

    def get(self, build: Callable[[], Arrays], *, level: int = 0, cached: bool = True) -> Arrays:
        """`level` tells a method's plans apart. With `cached` false, the plan is too large to be worth keeping."""

        def build_and_count() -> Arrays:
            self.n_built += 1
            return build()

        if self._cache is None or not cached:
            return build_and_count()
        key = hashlib.sha256(f"{level} {self._subject}".encode()).hexdigest()[:32]
        return self._cache(key, build_and_count)
