"""The complete plan of a table whose columns are features."""

from patternwell.data.garbage import without_collecting
from patternwell.data.readers.tables import PlannedTable
from patternwell.data.recognition.columns import plan_columns
from patternwell.data.recognition.decimals import plan_decimal
from patternwell.data.report import Report
from patternwell.data.tables.lists import with_lists_as_flags
from patternwell.data.tables.parsing import ParsedTable
from patternwell.data.tables.table import Table
from patternwell.specs.datasets import ReadSpec


@without_collecting()
def plan_table(table: Table, plan: ReadSpec, report: Report) -> PlannedTable:
    flat_table, flat_plan = with_lists_as_flags(table, plan)
    parsed = ParsedTable(flat_table, plan.missing)
    flat_plan = plan_decimal(parsed, plan_columns(parsed, flat_plan, report))
    made_flags = flat_table.names.keys() - table.names.keys()
    types = [entry for entry in flat_plan.types if entry.rpartition(":")[0] not in made_flags]
    types += [entry for entry in plan.types if entry.endswith(":items")]
    return PlannedTable(table, flat_plan.but(types=types), parsed, flat_plan)
