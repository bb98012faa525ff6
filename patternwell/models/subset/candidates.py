"""What the search needs of a term, and of a source of terms."""

from typing import NamedTuple, Protocol

import numpy as np

from patternwell.models.subset.gain import Residuals
from patternwell.specs.languages import Description


class Scaling(NamedTuple):
    """The design holds (value − `offset`) / `unit`, so that one ridge suits all terms."""

    offset: float = 0.0
    unit: float = 1.0


class Term(Protocol):
    @property
    def price(self) -> float:
        """The gain that the search could have found in noise alone, in part. Of equal gains, the plainer term wins."""

    @property
    def scaling(self) -> Scaling: ...

    def values(self) -> np.ndarray:
        """Its line of the design, over all rows."""

    def support(self) -> int:
        """The rows that hold it, or that have a value for it."""

    def shorter_forms(self) -> list["Term"]:
        """The rules that it would be with one condition less, if it is a rule on a table."""

    def describe(self) -> Description: ...


class Proposal(NamedTuple):
    score: float  # its gain less its price
    term: Term


class Candidates(Protocol):
    """The terms that one search can choose from."""

    def best_addition(self, residuals: Residuals) -> Proposal | None: ...

    def best_interaction(self, residuals: Residuals, bar: float) -> Proposal | None:
        """A term with a score above `bar` that `best_addition` could miss, as none of its parts says anything alone."""

    def best_replacement(self, term: Term, residuals: Residuals, bar: float) -> Proposal | None:
        """A term near this one, whose score is above `bar`. The residuals are those of the model without it."""
