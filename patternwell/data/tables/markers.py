"""The markers of missing values in a table that is being read."""

from collections.abc import Sequence

from patternwell.data.tables.table import Table
from patternwell.specs.datasets import DEFAULT_MARKERS, ReadSpec
from patternwell.specs.markers import Markers


def markers_of(table: Table, name: str, plan: ReadSpec, numeric: bool) -> tuple[str, ...]:
    return Markers(plan.missing, list(table.names)).of(name, numeric)


def with_markers(entries: Sequence[str] | None, name: str, markers: Sequence[str]) -> list[str]:
    """The option `missing`, with more markers for one column."""
    return [*([DEFAULT_MARKERS] if entries is None else entries), *(f"{name}:{marker}" for marker in markers)]
