"""The label or response of each row."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from patternwell.specs.datasets import TargetInfo

MAX_CLASSES = 1000


@dataclass(frozen=True, eq=False)
class Target:
    """Row i has the value `levels[codes[i]]`. Levels are distinct and sorted: all numbers, or all text."""

    name: str
    levels: NDArray[np.float64] | tuple[str, ...]
    codes: NDArray[np.int32]

    @property
    def numeric(self) -> bool:
        return not isinstance(self.levels, tuple)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """The levels as class names: the number 1.0 is the class `1`."""
        if isinstance(self.levels, tuple):
            return self.levels
        return tuple(repr(level).removesuffix(".0") for level in self.levels.tolist())

    @cached_property
    def info(self) -> TargetInfo:
        classes = None
        if len(self.levels) <= MAX_CLASSES:
            classes = dict(zip(self.labels, np.bincount(self.codes).tolist(), strict=True))
        return TargetInfo(name=self.name, numeric=self.numeric, n_values=len(self.levels), classes=classes)
