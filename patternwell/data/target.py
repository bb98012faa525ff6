"""The label or response of each row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from patternwell.errors import InvalidFile
from patternwell.specs.columns import number_text
from patternwell.specs.datasets import MISSING_NUMBER, TargetInfo

MAX_CLASSES = 1000
MAX_NUMERIC_CLASSES = 50


@dataclass(frozen=True, eq=False)
class Target:
    """Row i has the value `levels[codes[i]]`. Levels are distinct and sorted: all numbers, or all text."""

    name: str
    levels: NDArray[np.float64] | tuple[str, ...]
    codes: NDArray[np.int32]

    @classmethod
    def from_values(cls, values: Sequence[Any], n_rows: int) -> "Target":
        if len(values) != n_rows:
            raise InvalidFile(f"There are {n_rows} rows but {len(values)} targets.", param="targets")
        texts = [None if value is None else str(value) for value in values]
        return cls.from_series(pl.Series("target", texts, pl.String))

    @classmethod
    def from_series(cls, values: pl.Series, line_of: Callable[[int], int] | None = None) -> "Target":
        """Numbers if every value reads as one, else text. `line_of` finds a row in the file, for errors."""
        if not values.dtype.is_numeric():
            values = values.cast(pl.String).str.strip_chars().str.normalize("NFC")
            if values.str.to_lowercase().is_in(["true", "false"]).all():
                values = values.str.to_lowercase()
        numbers = values.cast(pl.Float64, strict=False)
        absent = values.is_null() if values.dtype.is_numeric() else values.fill_null("").is_in(["", "?"])
        if not values.dtype.is_numeric() and (numbers.is_not_null() | absent | values.is_in(MISSING_NUMBER)).all():
            absent = numbers.is_null()
        if numeric := (numbers.is_not_null() | absent).all():
            values, absent = numbers + 0.0, ~numbers.is_finite().fill_null(False)
        if absent.any():
            row = int(absent.arg_true()[0])
            line = line_of(row) if line_of else None
            raise InvalidFile(
                f"{f'Line {line}' if line else f'Row {row + 1}'} has a missing or infinite value for the target "
                f"{values.name!r}. Give it a value or remove the row.",
                line=line,
                param="target" if line_of else "targets",
            )
        levels = values.unique().sort()
        codes = (values.rank("dense") - 1).cast(pl.Int32).to_numpy(writable=True)
        return cls(values.name, levels.to_numpy(writable=True) if numeric else tuple(levels), codes)

    def take(self, rows: np.ndarray) -> "Target":
        """The target of some rows, with only the levels that they have."""
        codes = self.codes[rows]
        present = np.bincount(codes, minlength=len(self.levels)) > 0
        new_codes = (np.cumsum(present) - 1).astype(np.int32)[codes]
        if isinstance(self.levels, tuple):
            return Target(self.name, tuple(compress(self.levels, present)), new_codes)
        return Target(self.name, self.levels[present], new_codes)

    @property
    def numeric(self) -> bool:
        return not isinstance(self.levels, tuple)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """The levels as class names: the number 1.0 is the class `1`."""
        if isinstance(self.levels, tuple):
            return self.levels
        return tuple(number_text(level) for level in self.levels.tolist())

    @cached_property
    def info(self) -> TargetInfo:
        classes = None
        if len(self.levels) <= (MAX_NUMERIC_CLASSES if self.numeric else MAX_CLASSES):
            classes = dict(zip(self.labels, np.bincount(self.codes).tolist(), strict=True))
        return TargetInfo(name=self.name, numeric=self.numeric, n_values=len(self.levels), classes=classes)


def read_labels(text: bytes) -> Target:
    """A file with one value on each line."""
    try:
        return Target.from_series(pl.Series("target", text.decode().rstrip().split("\n")), lambda row: row + 1)
    except InvalidFile as error:
        raise InvalidFile(f"In the file of labels: {error.detail}", param="labels", line=error.line) from None
