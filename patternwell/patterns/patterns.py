"""Drawn patterns as arrays of item numbers."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from patternwell.data.dataset import Dataset
from patternwell.specs.distributions import Constraints

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, eq=False)
class Patterns:
    """Pattern k, at position `offset + k` of its stream, has the items `items[indptr[k]:indptr[k + 1]]`.

    Iterating gives each pattern as a tuple of item names.
    """

    dataset: Dataset
    indptr: NDArray[np.int64]
    items: NDArray[np.int32]
    offset: int = 0
    seed: int | None = None
    steps: int = 0
    """The proposals that step 1 made for all of them."""
    weigh: Callable[["Patterns", np.ndarray], np.ndarray] | None = None
    """Gives their log probabilities from their supports by class, if the normaliser was asked for."""
    constraints: Constraints = Constraints()  # noqa: RUF009
    """What they were drawn under."""

    @classmethod
    def of(cls, dataset: Dataset, numbers: Sequence[Sequence[int] | np.ndarray]) -> "Patterns":
        """From each pattern's item numbers, ascending."""
        indptr = np.cumsum([0, *map(len, numbers)])
        return cls(dataset, indptr, np.fromiter(chain.from_iterable(numbers), np.int32, indptr[-1]))

    def numbers(self) -> list[tuple[int, ...]]:
        items = self.items.tolist()
        return [tuple(items[start:end]) for start, end in pairwise(self.indptr.tolist())]

    def take(self, positions: np.ndarray) -> "Patterns":
        lengths = np.diff(self.indptr)[positions]
        indptr = np.cumulative_sum(lengths, include_initial=True)
        entries = np.arange(indptr[-1]) + np.repeat(self.indptr[positions] - indptr[:-1], lengths)
        return Patterns(self.dataset, indptr, self.items[entries])

    def distinct(self) -> tuple["Patterns", np.ndarray]:
        """Each pattern once, in the order of their first draws, and how often each came."""
        times = Counter(self.numbers())
        return Patterns.of(self.dataset, list(times)), np.fromiter(times.values(), np.int64)

    def __len__(self) -> int:
        return len(self.indptr) - 1

    def __iter__(self) -> Iterator[tuple[str, ...]]:
        names = [self.dataset.items[number] for number in self.items.tolist()]
        return (tuple(names[start:end]) for start, end in pairwise(self.indptr.tolist()))

    def __repr__(self) -> str:
        return f"<{len(self)} patterns from position {self.offset}, seed {self.seed}>"

    def table(self) -> "pl.DataFrame":
        """The patterns with their item names, support, frequency and lift."""
        from patternwell.patterns.measures import measured

        return measured(self)
