"""A table whose columns are features."""

from dataclasses import replace

from patternwell.data.dataset import Dataset
from patternwell.data.garbage import without_collecting
from patternwell.data.recognition.columns import plan_columns
from patternwell.data.report import Report
from patternwell.data.tables.learning import from_table
from patternwell.data.tables.lists import list_options, with_lists_as_flags
from patternwell.data.tables.parsing import ParsedTable
from patternwell.data.tables.table import Table
from patternwell.specs.datasets import ReadSpec


@without_collecting()
def read_table(table: Table, plan: ReadSpec, report: Report) -> Dataset:
    """Complete the plan with the columns' types, and follow it. The dataset has the complete plan."""
    flat_table, flat_plan = with_lists_as_flags(table, plan)
    parsed = ParsedTable(flat_table, plan.missing)
    flat_plan = plan_columns(parsed, flat_plan, report)
    dataset = from_table(parsed, flat_plan, report)
    made_flags = flat_table.names.keys() - table.names.keys()
    types = [entry for entry in flat_plan.types if entry.rpartition(":")[0] not in made_flags]
    types += [entry for entry in plan.types if entry.endswith(":items")]
    reading = {**dataset.reading, **list_options(table, plan)}
    return replace(dataset, plan=flat_plan.but(types=types).options(), reading=reading)
