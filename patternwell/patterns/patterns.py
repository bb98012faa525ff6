"""A list of patterns of one dataset, such as the draws of a sample."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from patternwell.data.dataset import Dataset
from patternwell.data.runs import selection, taken_runs
from patternwell.patterns.language import language_of
from patternwell.patterns.measures import joined, table_of_measures
from patternwell.specs.distributions import Constraints, Purpose
from patternwell.specs.languages import Description

#: A pattern in its language's numbering. An itemset's code is its item numbers, ascending.
Code = Sequence[int] | np.ndarray


@dataclass(frozen=True, eq=False)
class Patterns:
    """Pattern k has the code `items[indptr[k]:indptr[k + 1]]`. Iterating gives each as a tuple of item names."""

    dataset: Dataset
    indptr: NDArray[np.int64]
    items: NDArray[np.int32]
    offset: int = 0
    """The position of the first pattern in its stream."""
    seed: int | None = None
    steps: int = 0
    """The proposals that step 1 made for all of them."""
    weigh: Callable[["Patterns", np.ndarray], np.ndarray] | None = None
    """Gives their log probabilities from their supports by class, if the normaliser was asked for."""
    constraints: Constraints = field(default_factory=Constraints)
    """What they were drawn under. Whatever is made of them keeps to these."""
    purpose: Purpose = field(default_factory=Purpose)
    """What they were drawn for. Selecting and refining keep to it."""
    chosen_by_labels: bool = False
    """Whether the rows' classes had a say in which patterns these are. Their class rates then flatter them."""
    is_derived: bool = False
    """Whether they were picked from other patterns or made of them, and so are no longer independent draws."""

    @classmethod
    def of(cls, dataset: Dataset, codes: Sequence[Code]) -> "Patterns":
        return cls(dataset, *joined(codes))

    def __len__(self) -> int:
        return len(self.indptr) - 1

    def __iter__(self) -> Iterator[tuple[str, ...]]:
        names = [self.dataset.items[number] for number in self.items.tolist()]
        return (tuple(names[start:end]) for start, end in self._bounds())

    def __repr__(self) -> str:
        return f"<{len(self)} patterns from position {self.offset}, seed {self.seed}>"

    def table(self) -> pl.DataFrame:
        """The patterns with their item names, support and frequency, and the lift of their items."""
        log_probabilities = partial(self.weigh, self) if self.weigh else None
        table = table_of_measures(self.dataset, self.indptr, self.items, log_probabilities=log_probabilities)
        return table.insert_column(0, pl.Series("index", np.arange(self.offset, self.offset + len(self))))

    def take(self, wanted: ArrayLike) -> "Patterns":
        """Some of the patterns, by a mask or by their positions, which may repeat and come in any order.

        >>> patterns = Patterns.of(Dataset.from_rows([["jam", "oat", "tea"]]), [[0], [1], [0, 2]])
        >>> list(patterns.take([-1, 0])), list(patterns.take([False, True, False]))
        ([('jam', 'tea'), ('jam',)], [('oat',)])
        """
        indptr, entries = taken_runs(self.indptr, selection(wanted, len(self)))
        return self._derived(indptr, self.items[entries])

    def distinct(self) -> tuple["Patterns", np.ndarray]:
        """Each pattern once, in the order of their first draws, and how often each came."""
        draws = Counter(self.code_tuples())
        return self.replaced_by(list(draws)), np.fromiter(draws.values(), np.int64)

    def replaced_by(self, codes: Sequence[Code]) -> "Patterns":
        """Other patterns of the same dataset, under the same constraints."""
        return self._derived(*joined(codes))

    def codes(self) -> list[np.ndarray]:
        return [self.items[start:end] for start, end in self._bounds()]

    def code_tuples(self) -> list[tuple[int, ...]]:
        """The codes in a form that can be hashed and sorted."""
        items = self.items.tolist()
        return [tuple(items[start:end]) for start, end in self._bounds()]

    def lengths(self) -> np.ndarray:
        return np.fromiter(map(language_of(self.dataset).length, self.codes()), np.int64)

    def descriptions(self) -> list[Description]:
        """The patterns by name, in which form another dataset can find them."""
        return list(map(language_of(self.dataset).describe, self.codes()))

    def _bounds(self) -> Iterator[tuple[int, int]]:
        return pairwise(self.indptr.tolist())

    def _derived(self, indptr: np.ndarray, items: np.ndarray) -> "Patterns":
        """The one way to make patterns from patterns. They keep their origin, but not their place in a stream."""
        return Patterns(
            self.dataset,
            indptr,
            items,
            constraints=self.constraints,
            purpose=self.purpose,
            chosen_by_labels=self.chosen_by_labels,
            is_derived=True,
        )
