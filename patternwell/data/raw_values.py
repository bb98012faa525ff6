"""What a table's items do not tell: its numbers as they are, and where they are missing."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Subject(NamedTuple):
    """A column, or one part of a column of dates."""

    name: str
    part: str | None = None


@dataclass(frozen=True, eq=False)
class RawValues:
    """Line k of `values` has each row's value of `subjects[k]`, or NaN. All lines share one array, to be cheap.

    A flag is 0 or 1. A category is its place among `levels[k]`.
    """

    subjects: tuple[Subject, ...]
    values: NDArray[np.float64]
    levels: dict[int, tuple[str, ...]]

    def categories(self) -> dict[str, list[str]]:
        subjects = {line: self.subjects[line] for line in self.levels}
        return {subject.name: list(self.levels[line]) for line, subject in subjects.items() if subject.part is None}

    def take(self, rows: np.ndarray) -> "RawValues":
        positions = np.flatnonzero(rows) if rows.dtype == bool else rows
        return replace(self, values=self.values.take(positions, axis=1))
