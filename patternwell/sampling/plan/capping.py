"""Capping the length of a cell's patterns, where the minimum support rules out the long ones.

A row of 60 items adds 2^60 to a bound, even if no five of them come together in enough rows. Splits would
find that out only with millions of cells. So a cell with few rows is searched instead for its longest frequent
pattern, on bitsets. If that is short, the cell takes it as its own length bound.
"""

from patternwell.bits import ZERO
from patternwell.jit import borrowing, inlined
from patternwell.sampling import constants
from patternwell.sampling.plan.cells import Plan, Scratch, bound_from_rows, rows_between, shared_items
from patternwell.sampling.plan.eclat import Eclat, enter_row, longest_frequent
from patternwell.sampling.problem import SamplingProblem
from patternwell.sampling.rows import holds


@inlined
def _worth_trying(problem: SamplingProblem, plan: Plan, cell_id: int) -> bool:
    cell = plan.cells[cell_id]
    return (
        problem.factors.min_support >= constants.MIN_SUPPORT_TO_CAP
        and not cell.tail_limit
        and cell.size <= constants.MAX_ROWS_TO_CAP
        and problem.prior.shortest <= cell.used_length < problem.prior.longest - 2 * constants.LONGEST_CAP
    )


@borrowing
def try_to_cap(problem: SamplingProblem, plan: Plan, cell_id: int, eclat: Eclat, scratch: Scratch) -> int:
    """Cap a cell that is not yet capped, if a short search allows it. Returns the work done."""
    if not _worth_trying(problem, plan, cell_id):
        return 0
    cell = plan.cells[cell_id]
    eclat.bitsets[0] = ZERO
    n_rows = n_entries = 0
    for member in range(cell.start, cell.end):
        if not holds(problem.rows, plan.members[member], cell.item):
            continue
        copies = rows_between(plan, member, member + 1, 0)
        if n_rows + copies > constants.MAX_ROWS_TO_CAP:
            return constants.CAP_WORK + constants.CAP_WORK_PER_ENTRY * (member - cell.start + n_entries)
        scratch.picked[0] = plan.members[member]
        n_entries += copies * shared_items(problem, plan, cell_id, 1, scratch).size
        for row in range(n_rows, n_rows + copies):
            enter_row(eclat, scratch.head, row)
        n_rows += copies
    work = constants.CAP_WORK + constants.CAP_WORK_PER_ENTRY * (cell.end - cell.start + n_entries)
    if n_entries < constants.MIN_ROW_LENGTH_TO_CAP * n_rows:
        return work
    longest, search_work = longest_frequent(eclat, problem.factors.min_support, constants.MAX_CELL_SEARCH_WORK)
    if longest <= constants.LONGEST_CAP:
        cell.capped = 1
        cell.used_length = constants.LONGEST_CAP - longest  # so that the capped prior allows `longest` more items
        bound_from_rows(problem, plan, cell_id, scratch)
    return work + search_work + constants.CAP_WORK_PER_MEMBER * cell.size
