"""The label or response of each row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from patternwell.data.names import occurrences
from patternwell.errors import InvalidFile
from patternwell.specs.columns import number_text
from patternwell.specs.datasets import MISSING_NUMBER, TargetInfo

MAX_CLASSES = 1000
MAX_NUMERIC_CLASSES = 50


@dataclass(frozen=True, eq=False)
class Target:
    """Row i has the value `levels[codes[i]]`, or none if its code is -1.

    Levels are distinct and sorted: all numbers, or all text.
    """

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
    def from_series(
        cls, values: pl.Series, line_of: Callable[[int], int] | None = None, required: bool = False
    ) -> "Target":
        """Numbers if every value reads as one, else text. `line_of` finds a row in the file, for errors.

        `required` is for formats in which a row without its label is damaged.
        """
        values = _typed(values)
        numeric = values.dtype == pl.Float64
        param = "target" if line_of else "targets"
        faulty = values.is_infinite().fill_null(False) if numeric else values.is_null() & False
        if required:
            faulty |= values.is_null()
        if faulty.any():
            row = int(faulty.arg_true()[0])
            line = line_of(row) if line_of else None
            raise InvalidFile(
                f"{f'Line {line}' if line else f'Row {row + 1}'} has {'no' if values[row] is None else 'an infinite'} "
                f"value for the target {values.name!r}. Correct it or remove the row.",
                line=line,
                param=param,
            )
        if len(values) and not values.count():
            raise InvalidFile(f"No row has a value for the target {values.name!r}.", param=param)
        levels = values.drop_nulls().unique().sort()
        codes = (values.rank("dense").cast(pl.Int32) - 1).fill_null(-1).to_numpy(writable=True)
        return cls(values.name, levels.to_numpy(writable=True) if numeric else tuple(levels), codes)

    def take(self, rows: np.ndarray) -> "Target":
        """The target of some rows, with only the levels that they have."""
        codes = self.codes[rows]
        present = occurrences(codes, len(self.levels)) > 0
        new_codes = np.append(np.cumsum(present) - 1, -1).astype(np.int32)[codes]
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
        counts = occurrences(self.codes, len(self.levels))
        classes = None
        if len(self.levels) <= (MAX_NUMERIC_CLASSES if self.numeric else MAX_CLASSES):
            classes = dict(zip(self.labels, counts.tolist(), strict=True))
        return TargetInfo(
            name=self.name,
            numeric=self.numeric,
            n_values=len(self.levels),
            classes=classes,
            n_missing=len(self.codes) - int(counts.sum()),
        )


def _typed(values: pl.Series) -> pl.Series:
    """Floats or tidy text, with null for what is missing."""
    if not values.dtype.is_numeric():
        texts = values.cast(pl.String).str.strip_chars().str.normalize("NFC").replace(["", "?"], None)
        if texts.str.to_lowercase().is_in(["true", "false"]).all():
            return texts.str.to_lowercase()
        values = texts.cast(pl.Float64, strict=False)
        if not texts.filter(values.is_null()).is_in(MISSING_NUMBER).all():
            return texts
    return values.cast(pl.Float64).fill_nan(None) + 0.0


def read_labels(text: bytes) -> Target:
    """A file with one value on each line."""
    try:
        return Target.from_series(pl.Series("target", text.decode().rstrip().split("\n")), lambda row: row + 1)
    except InvalidFile as error:
        raise InvalidFile(f"In the file of labels: {error.detail}", param="labels", line=error.line) from None
