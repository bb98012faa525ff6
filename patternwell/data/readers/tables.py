"""A table whose columns are features."""

from dataclasses import replace
from typing import NamedTuple

from patternwell.data.dataset import Dataset
from patternwell.data.garbage import without_collecting
from patternwell.data.report import Report
from patternwell.data.tables.learning import from_table
from patternwell.data.tables.lists import list_options
from patternwell.data.tables.parsing import ParsedTable
from patternwell.data.tables.table import Table
from patternwell.specs.datasets import ReadSpec


class PlannedTable(NamedTuple):
    """A table and its complete plan; and both again with a flag for each item of a column of lists."""

    table: Table
    plan: ReadSpec
    flat_table: ParsedTable
    flat_plan: ReadSpec


@without_collecting()
def read_table(planned: PlannedTable, report: Report) -> Dataset:
    dataset = from_table(planned.flat_table, planned.flat_plan, report)
    reading = {**dataset.reading, **list_options(planned.table, planned.plan)}
    return replace(dataset, plan=planned.plan.options(), reading=reading)
