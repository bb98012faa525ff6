"""The terms of a table: rules of conditions on its raw columns, and ramps."""

import math
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

import numpy as np

from patternwell.data.tables.raw import CategoryColumn, NumberColumn
from patternwell.models.subset.candidates import Scaling, Term
from patternwell.models.wording import ramp_text
from patternwell.specs.columns import condition, condition_text, merged_conditions
from patternwell.specs.languages import Description


class Condition(NamedTuple):
    """A number lies from `low` up to `high`, a category is one of `codes`, or the value is `missing`."""

    column: int
    price: float
    low: float = -math.inf
    high: float = math.inf
    codes: tuple[int, ...] = ()
    missing: bool = False

    def holds(self, column: NumberColumn | CategoryColumn) -> np.ndarray:
        if isinstance(column, CategoryColumn):
            if len(self.codes) <= 1:
                return column.codes == (self.codes[0] if self.codes else -1)
            wanted = np.zeros(len(column.levels) + 1, bool)
            wanted[list(self.codes)] = True
            return wanted.take(column.codes)
        if self.missing:
            return np.isnan(column.values)
        if self.high == math.inf:
            return column.values >= self.low
        if self.low == -math.inf:
            return column.values < self.high
        return (column.values >= self.low) & (column.values < self.high)

    def describe(self, column: NumberColumn | CategoryColumn) -> Description:
        if self.missing:
            return condition(column.name, column.part) | {"missing": True}
        if isinstance(column, CategoryColumn):
            values = [column.levels[code] for code in self.codes]
            if len(values) == 1:
                return condition(column.name, column.part, value=values[0])
            return condition(column.name, column.part) | {"values": values}
        ends = {"min": self.low, "max": self.high}
        return condition(column.name, column.part) | {end: cut for end, cut in ends.items() if math.isfinite(cut)}


@dataclass(frozen=True)
class Rule:
    columns: list[NumberColumn | CategoryColumn] = field(compare=False, repr=False)
    conditions: tuple[Condition, ...]
    scaling = Scaling()

    @property
    def price(self) -> float:
        return sum(one.price for one in self.conditions)

    def holds(self) -> np.ndarray:
        return reduce(np.logical_and, (one.holds(self.columns[one.column]) for one in self.conditions))

    def values(self) -> np.ndarray:
        return self.holds().astype(np.float32)

    def without(self, at: int) -> "Rule":
        return Rule(self.columns, self.conditions[:at] + self.conditions[at + 1 :])

    def shorter_forms(self) -> list[Term]:
        return [self.without(at) for at in range(len(self.conditions))] if len(self.conditions) > 1 else []

    def support(self) -> int:
        return int(np.count_nonzero(self.holds()))

    def describe(self) -> Description:
        conditions = merged_conditions(one.describe(self.columns[one.column]) for one in self.conditions)
        return {"kind": "rule", "text": " & ".join(map(condition_text, conditions)), "conditions": conditions}


@dataclass(frozen=True)
class Ramp:
    source: NumberColumn = field(compare=False, repr=False)
    column: int
    price: float
    low: float
    high: float
    median: float

    @property
    def scaling(self) -> Scaling:
        """From low to high is two units. Between its ends, a ramp varies less than a rule of the same height."""
        return Scaling(offset=self.fill, unit=self.high / 2 - self.low / 2)

    @property
    def fill(self) -> float:
        return min(max(self.median, self.low), self.high)

    def values(self) -> np.ndarray:
        offset, unit = self.scaling
        values = ((self.source.values.clip(self.low, self.high) - offset) / unit).astype(np.float32)
        values[np.isnan(values)] = 0
        return values

    def shorter_forms(self) -> list[Term]:
        return []

    def support(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.source.values)))

    def describe(self) -> Description:
        own = {"column": self.source.name, "part": self.source.part, "min": self.low, "max": self.high}
        return {"kind": "ramp", "text": ramp_text(own), **own, "fill": self.fill}
