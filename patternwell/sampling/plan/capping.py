"""Capping the length of a cell's patterns, where the minimum support rules out the long ones.

A row of 60 items adds 2^60 to a bound, even if no five of them come together in enough rows. Splits would
find that out only with millions of cells. So a cell with few rows is searched instead for its longest frequent
pattern, on bitsets. If that is short, the cell takes it as its own length bound.
"""

from patternwell.bits import ZERO
from patternwell.jit import borrowing
from patternwell.sampling.plan.cells import Plan, Scratch, rows_between, shared_items, weigh
from patternwell.sampling.plan.eclat import LONGEST_CAP, Eclat, enter_row, longest_frequent
from patternwell.sampling.problem import Problem
from patternwell.sampling.rows import holds

MAX_ROWS, _MAX_WORK = 512, 2**20
#: With fewer open items in a row, splitting is the cheaper way.
_LONG_ROW = 10


@borrowing
def cap(problem: Problem, plan: Plan, c: int, eclat: Eclat, scratch: Scratch) -> int:
    """Cap the cell if a short search allows it. Returns the work done."""
    cell, prior = plan.cells[c], problem.prior
    if problem.min_support < 3 or cell.capped or cell.limit or cell.size > MAX_ROWS:
        return 0
    if not prior.shortest <= cell.length < prior.longest - 2 * LONGEST_CAP:
        return 0
    eclat.levels[0] = ZERO
    n_rows = entries = 0
    for member in range(cell.start, cell.end):
        if holds(problem.rows, plan.members[member], cell.item):
            copies, scratch.picked[0] = rows_between(plan, member, member + 1, 0), plan.members[member]
            if n_rows + copies > MAX_ROWS:
                return 500 + 2 * (member - cell.start + entries)
            entries += copies * shared_items(problem, plan, c, 1, scratch)[0]
            for row in range(n_rows, n_rows + copies):
                enter_row(eclat, scratch.head, row)
            n_rows += copies
    work = 500 + 2 * (cell.end - cell.start + entries)
    if entries < _LONG_ROW * n_rows:
        return work
    longest, searching = longest_frequent(eclat, problem.min_support, _MAX_WORK)
    if longest <= LONGEST_CAP:
        cell.capped, cell.length = 1, LONGEST_CAP - longest
        weigh(problem, plan, c, scratch)
    return work + searching + 20 * cell.size
