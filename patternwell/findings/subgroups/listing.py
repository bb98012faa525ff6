"""The list of subgroups, as users get it."""

import math
import sys
from collections.abc import Iterator
from typing import Any, Unpack

import numpy as np
import polars as pl

from patternwell.bitsets import as_bitset, as_mask
from patternwell.data.dataset import Dataset
from patternwell.data.tables.raw import is_baskets, raw_columns
from patternwell.errors import InvalidSpec
from patternwell.findings.subgroups.choice import choose, new_row_counts
from patternwell.findings.subgroups.outcomes import Outcome, outcome_of
from patternwell.findings.subgroups.proof import Finding
from patternwell.findings.subgroups.space import JoinedSpace, Pattern, Space
from patternwell.specs.base import JsonObject
from patternwell.specs.keywords import SubgroupKeywords
from patternwell.specs.signatures import with_options
from patternwell.specs.subgroups import SubgroupSpec

_FEW_ROWS = 50
#: A numeric target of up to so many values may be meant as classes.
_FEW_VALUES = 10


@with_options(SubgroupSpec)
def subgroups(dataset: Dataset, **options: Unpack[SubgroupKeywords]) -> "Subgroups":
    """Find who stands out: groups of rows with a high or low rate of a class, or mean of a number.

    The chance that the list holds any false finding is at most `alpha`, with the whole search counted.

    >>> rows = [["tea", "jam"], ["tea"], ["jam"], ["oat"]] * 20
    >>> found = subgroups(Dataset.from_rows(rows, ["tip", "no", "no", "no"] * 20))
    >>> found.base, [(one["text"], one["mean"]) for one in found]
    (0.25, [('jam & tea', 1.0)])
    """
    return Subgroups(dataset, SubgroupSpec.parse(options))


class Subgroups:
    """Each subgroup is a dict with its `text`, `support`, `new_rows`, `mean`, `low`, `high` and `p_value`."""

    def __init__(self, dataset: Dataset, spec: SubgroupSpec) -> None:
        self.spec = spec.resolved(dataset.info)
        assert dataset.target
        self.target = dataset.target.name
        self.notes = _notes_on(dataset, self.spec)
        self._positions = np.flatnonzero(dataset.target.codes >= 0)
        if len(self._positions) < dataset.n_rows:
            dataset = dataset.take(self._positions)
        assert dataset.target
        outcome = outcome_of(dataset.target, self.spec)
        self.n_rows = dataset.n_rows
        self.base = outcome.mean(as_bitset(np.ones(dataset.n_rows, bool)))
        space = space_of(dataset, spec.max_length)
        findings = choose(space, outcome, spec.alpha, spec.size)
        self._bitsets = [finding.rows for finding in findings]
        self._entries = [
            space.describe(finding.pattern) | _figures(finding, n_new, outcome, spec.alpha)
            for finding, n_new in zip(findings, new_row_counts(self._bitsets), strict=True)
        ]
        if not self._entries:
            self.notes.append(self._why_empty(np.asarray(dataset.target.levels)[dataset.target.codes]))

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[JsonObject]:
        return iter(self._entries)

    def __getitem__(self, k: int) -> JsonObject:
        return self._entries[k]

    def __repr__(self) -> str:
        shown = _number_text if self.spec.positive_class is None else "{:.1%}".format
        title = f"Subgroups with a {self.spec.direction} {self._measure}"
        lines = [f"{title}, which is {shown(self.base)} in all {self.n_rows:,} rows."]
        if self._entries:
            lines.append(f"{self._measure.split()[0]:>10}  {'interval':^22} {'rows':>9} {'p':>8}  subgroup")
        for one in self._entries:
            mean, low, high = (shown(one[name]) for name in ("mean", "low", "high"))
            lines.append(
                f"{mean:>10}  {low:>9} to {high:<9} {one['support']:>9,} {one['p_value']:>8.2g}  {one['text']}"
            )
        return "\n".join(lines + self.notes)

    def entries(self) -> list[JsonObject]:
        """The subgroups, as the API gives them."""
        return list(self._entries)

    def summary(self) -> JsonObject:
        """The other fields of the API's answer."""
        return {"target": self.target, "n_rows": self.n_rows, "base": self.base, "notes": self.notes}

    def table(self) -> pl.DataFrame:
        """One line for each subgroup. The last column says what is measured, such as `rate of Survived=1`."""
        table = subgroup_table(self._entries, self.base, is_rate=self.spec.positive_class is not None)
        return table.with_columns(pl.Series("measure", [self._measure] * len(table), pl.String))

    def rows(self, k: int) -> np.ndarray:
        """The positions in the dataset of the rows of subgroup `k`, ascending. Rows with no target are in none."""
        if not -len(self) <= k < len(self):
            raise InvalidSpec(f"There is no subgroup {k}: the list has {len(self)}, counted from 0.", param="k")
        return self._positions[as_mask(self._bitsets[k])[: self.n_rows]]

    @property
    def _measure(self) -> str:
        label = self.spec.positive_class
        return f"mean of {self.target}" if label is None else f"rate of {self.target}={label}"

    def _why_empty(self, values: np.ndarray) -> str:
        note = f"No subgroup was found with a {self.spec.direction}er {self._measure} than chance explains."
        if self.n_rows < _FEW_ROWS:
            return f"{note} {self.n_rows} rows are too few to show any but a very strong difference."
        if self.spec.positive_class is None and _has_heavy_tail(values):
            return f"{note} A few extreme values make every mean uncertain: try the target's logarithm, or cap it."
        return note


def space_of(dataset: Dataset, max_length: int) -> Space[Any]:
    """Sequences and graphs may have columns beside them. Only what runs is imported, and so loads its kernels."""
    spaces: list[Space[Any]] = []
    columns = [] if is_baskets(dataset) else raw_columns(dataset)
    if dataset.items and not (columns and dataset.kind == "itemsets"):
        from patternwell.findings.subgroups.pattern_space import PatternSpace

        spaces.append(PatternSpace(dataset, max_length))
    if columns or not spaces:
        from patternwell.findings.subgroups.table_space import TableSpace

        spaces.append(TableSpace(columns, dataset.n_rows, max_length))
    return spaces[0] if len(spaces) == 1 else JoinedSpace(spaces)


def subgroup_table(entries: list[JsonObject], base: float, is_rate: bool) -> pl.DataFrame:
    measure = "rate" if is_rate else "mean"
    columns = {
        "subgroup": ("text", pl.String),
        "rows": ("support", pl.Int64),
        "new_rows": ("new_rows", pl.Int64),
        measure: ("mean", pl.Float64),
        f"{measure}_in_all_rows": ("base", pl.Float64),
        f"{measure}_at_least": ("low", pl.Float64),
        f"{measure}_at_most": ("high", pl.Float64),
        "p_value": ("p_value", pl.Float64),
    }
    lines = [entry | {"base": base} for entry in entries]
    return pl.DataFrame([pl.Series(name, [line[key] for line in lines], kind) for name, (key, kind) in columns.items()])


def _figures(finding: Finding[Pattern], n_new_rows: int, outcome: Outcome, alpha: float) -> JsonObject:
    low, high = outcome.interval(finding.rows, math.log(alpha) - finding.price)
    return {
        "support": finding.support,
        "new_rows": n_new_rows,
        "mean": outcome.mean(finding.rows),
        "low": low,
        "high": high,
        "p_value": max(math.exp(finding.log_p_value), sys.float_info.min),
    }


def _notes_on(dataset: Dataset, spec: SubgroupSpec) -> list[str]:
    target = dataset.info.target
    assert target
    notes = []
    if target.n_missing:
        notes.append(f"{target.n_missing:,} row(s) have no value for {target.name!r}, and were left out.")
    if dataset.weights is not None:
        notes.append("Row weights are for fits. Here each row counts once.")
    if spec.positive_class is None and target.n_values <= _FEW_VALUES:
        notes.append(f"{target.name!r} was taken as a number. If its values are classes, name one as positive_class.")
    return notes


def _number_text(number: float) -> str:
    return f"{number:,.0f}" if 1e3 <= abs(number) < 1e12 else f"{number:.4g}"


def _has_heavy_tail(values: np.ndarray) -> bool:
    """Whether one row in a hundred makes up most of the variance."""
    scaled = values / np.abs(values).max()
    squares = np.sort((scaled - scaled.mean()) ** 2)
    return bool(squares[-(len(squares) // 100 + 1) :].sum() > squares.sum() / 2)
