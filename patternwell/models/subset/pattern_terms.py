"""The terms of baskets, sequences and graphs: whether a row holds a pattern, and how often."""

from dataclasses import dataclass, field

import numpy as np

from patternwell.bitsets import as_mask
from patternwell.models.subset.candidates import Scaling, Term
from patternwell.patterns.language import Language
from patternwell.patterns.notation import with_hydrogens
from patternwell.specs.languages import Description


@dataclass(frozen=True)
class PatternRule:
    language: Language = field(compare=False, repr=False)
    code: tuple[int, ...]
    price: float
    bits: np.ndarray = field(compare=False, repr=False)
    n_rows: int
    scaling = Scaling()

    def values(self) -> np.ndarray:
        return as_mask(self.bits)[: self.n_rows].astype(np.float32)

    def shorter_forms(self) -> list[Term]:
        return []

    def support(self) -> int:
        return int(np.bitwise_count(self.bits).sum())

    def describe(self) -> Description:
        return {"kind": "rule", **self.language.describe(np.array(self.code, np.int32))}


@dataclass(frozen=True)
class Count:
    language: Language = field(compare=False, repr=False)
    code: tuple[int, ...]
    hydrogens: int | None  # of a single atom, if they matter
    price: float
    rows: np.ndarray = field(compare=False, repr=False)  # where it is not 0
    counts: np.ndarray = field(compare=False, repr=False)  # in those rows, as float32
    n_rows: int
    scaling = Scaling()

    def values(self) -> np.ndarray:
        values = np.zeros(self.n_rows, np.float32)
        values[self.rows] = self.counts
        return values

    def shorter_forms(self) -> list[Term]:
        return []

    def support(self) -> int:
        return len(self.rows)

    def describe(self) -> Description:
        pattern = self.language.describe(np.array(self.code, np.int32))
        if self.hydrogens is not None:
            pattern = with_hydrogens(pattern, self.hydrogens)
        return {"kind": "count", **pattern, "text": f"number of {pattern['text']}"}
