"""What the choice of subgroups needs to know of a kind of data."""

import math
from typing import Protocol, TypeVar

import numpy as np

from patternwell.findings.subgroups.gain import Residuals
from patternwell.specs.languages import Description

Pattern = TypeVar("Pattern")


class Space(Protocol[Pattern]):
    """Every subgroup that could be listed, whether or not a search meets it. None of it depends on the target."""

    def price(self, pattern: Pattern, support: int) -> float:
        """−log of the pattern's share of `alpha`. The shares of all patterns sum to at most 1: hence the promise."""

    def rows(self, pattern: Pattern) -> np.ndarray:
        """A bitset."""

    def shorter_forms(self, pattern: Pattern) -> list[Pattern]:
        """The patterns with one condition less, other than the empty one. Each holds all this pattern's rows."""

    def promising(self, residuals: Residuals) -> tuple[list[Pattern], np.ndarray]:
        """Some patterns whose uncovered rows stand out, and a bitset for each."""

    def describe(self, pattern: Pattern) -> Description: ...


def size_price(size: int, n_sizes: int) -> float:
    """Sizes from 1 to `n_sizes` share in proportion to 1, 1/2, 1/3 and so on."""
    return math.log(size * sum(1 / other for other in range(1, n_sizes + 1)))
