"""What the choice of subgroups needs to know of a kind of data."""

import math
from collections.abc import Hashable, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np

from patternwell.findings.subgroups.gain import Residuals
from patternwell.specs.languages import Description

Pattern = TypeVar("Pattern")
Tagged = tuple[int, Hashable]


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

    def completed(self, pattern: Pattern, start: Residuals) -> Pattern:
        """With its sets of categories mended by all rows, which `start` has.

        The search looks past what is listed, so a set may lack a strong category or hold one that is below the base.
        """

    def describe(self, pattern: Pattern) -> Description: ...


class JoinedSpace:
    """The subgroups of several spaces, which share `alpha` evenly. A pattern is a space's number and one of its own."""

    def __init__(self, spaces: Sequence[Space[Any]]) -> None:
        self._spaces = spaces

    def price(self, pattern: Tagged, support: int) -> float:
        number, own = pattern
        return self._spaces[number].price(own, support) + math.log(len(self._spaces))

    def rows(self, pattern: Tagged) -> np.ndarray:
        number, own = pattern
        return self._spaces[number].rows(own)

    def shorter_forms(self, pattern: Tagged) -> list[Tagged]:
        number, own = pattern
        return [(number, form) for form in self._spaces[number].shorter_forms(own)]

    def promising(self, residuals: Residuals) -> tuple[list[Tagged], np.ndarray]:
        found = [space.promising(residuals) for space in self._spaces]
        tagged: list[Tagged] = [(number, own) for number, (patterns, _) in enumerate(found) for own in patterns]
        return tagged, np.concatenate([bitsets for _, bitsets in found])

    def completed(self, pattern: Tagged, start: Residuals) -> Tagged:
        number, own = pattern
        return number, self._spaces[number].completed(own, start)

    def describe(self, pattern: Tagged) -> Description:
        number, own = pattern
        return self._spaces[number].describe(own)


def size_price(size: int, n_sizes: int) -> float:
    """Sizes from 1 to `n_sizes` share in proportion to 1, 1/2, 1/3 and so on."""
    return math.log(size * sum(1 / other for other in range(1, n_sizes + 1)))
