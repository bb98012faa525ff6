"""What the path, the solver and the rule need from a pattern language."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from patternwell.lasso.columns import Columns
from patternwell.lasso.rule import Search
from patternwell.specs.fits import FitSpec

Data = TypeVar("Data")
#: A pattern as users see it, such as {"items": ["tea", "jam"], "text": "tea & jam"}.
Description = dict[str, Any]


class Tree(Protocol):
    """All patterns of some rows, arranged so that a child covers no row that its parent does not."""

    @property
    def width(self) -> int:
        """The length of a pattern's vector."""

    def walk(self, search: Search, columns: Columns) -> int:
        """Offer each wanted node to `columns`, skipping what the rule prunes. Returns the nodes visited."""

    def describe(self, pattern: np.ndarray) -> Description: ...


class Language(NamedTuple, Generic[Data]):
    tree: Callable[[Data, FitSpec, int], Tree]  # the last argument is a memory budget in bytes
    match: Callable[[Sequence[Description], Data], np.ndarray]  # a bitset of rows for each pattern
