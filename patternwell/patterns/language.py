"""What samples, collections and fits need to know of a kind of pattern."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from patternwell.data.dataset import Dataset
from patternwell.patterns.itemsets import Itemsets
from patternwell.patterns.subgraphs import Subgraphs
from patternwell.patterns.subsequences import Subsequences
from patternwell.specs.datasets import Kind
from patternwell.specs.languages import Description


class Language(Protocol):
    """The patterns of one dataset. A pattern's *code* is a vector of int32, in the dataset's own numbering."""

    def describe(self, code: np.ndarray) -> Description: ...

    def encode(self, description: Description) -> np.ndarray | None:
        """None if the pattern has an item or a label that the dataset lacks, so that no row holds it."""

    def single_item(self, number: int) -> np.ndarray:
        """The code of the pattern that is one of the dataset's items and no more."""

    def length(self, code: np.ndarray) -> int:
        """What `max_length` bounds."""

    def rows(self, starts: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """A bitset for each pattern `codes[starts[k]:starts[k + 1]]`. Bit i says whether row i holds it."""


_LANGUAGES: dict[Kind, Callable[[Any], Language]] = {
    "itemsets": Itemsets,
    "graphs": Subgraphs,
    "sequences": Subsequences,
}


def language_of(dataset: Dataset) -> Language:
    return _LANGUAGES[dataset.kind](dataset)


def rows_of_codes(language: Language, codes: Sequence[np.ndarray]) -> np.ndarray:
    """As `Language.rows`, from a list of codes."""
    starts = np.cumsum([0, *map(len, codes)])
    return language.rows(starts, np.concatenate([np.zeros(0, np.int32), *codes]))


def rows_of_descriptions(dataset: Dataset, descriptions: Sequence[Description]) -> np.ndarray:
    """As `Language.rows`, for patterns that may have been found in another dataset."""
    language = language_of(dataset)
    codes = {at: code for at, one in enumerate(descriptions) if (code := language.encode(one)) is not None}
    known = rows_of_codes(language, list(codes.values()))
    bitsets = np.zeros((len(descriptions), known.shape[1]), np.uint64)
    bitsets[list(codes)] = known
    return bitsets
