"""A plan with one cell for each row, for data whose weight lies in long patterns that few rows share.

There a tuple weighs much only if its rows are nearly equal, and no affordable number of splits finds them. So
fix the first row of the tuple, the *anchor*, and bound the other p − 1 rows by their *overlap*, the number of items
that each shares with it: k shared items weigh no more than the anchor's k heaviest. This takes time quadratic in the
rows, but linear space.
"""

import numpy as np

from patternwell import wide
from patternwell.bits import sort_run
from patternwell.jit import inlined, kernel
from patternwell.sampling import constants, priors
from patternwell.sampling.plan.cells import (
    CELL,
    CELL_PORTION,
    Plan,
    Scratch,
    add_root,
    list_shared,
    make_scratch,
    set_bound,
    shared_items,
    single_cell,
)
from patternwell.sampling.problem import SamplingProblem


def anchoring_work(problem: SamplingProblem) -> int:
    n_rows, n_words = problem.rows.heads.shape
    per_pair = n_words + constants.ANCHOR_WORK_PER_PORTION * len(problem.factors.sizes)
    return n_rows * (n_rows * per_pair + constants.ANCHOR_WORK_PER_TAIL_ENTRY * len(problem.rows.tails))


def anchored_plan(problem: SamplingProblem) -> Plan:
    """The plan without tables. Cell 0 is only the parent of the others."""
    single = single_cell(problem)
    rows, factors = problem.rows, problem.factors
    anchors = np.flatnonzero(factors.membership[problem.classes, factors.positives[0]])
    lengths = np.bitwise_count(rows.heads[anchors]).sum(1, np.int64) + np.diff(rows.tail_starts)[anchors]
    root_starts = np.cumulative_sum(lengths + 1, include_initial=True)

    cells = np.zeros(len(anchors) + 1, CELL)
    for name in ("item", "tail_limit", "included", "size", "end"):
        cells[name] = single.cells[name]
    cells["anchor"] = [-1, *anchors]
    cells["roots_start"][1:] = root_starts[:-1]
    portions = np.zeros((len(cells), len(factors.sizes)), CELL_PORTION)
    portions["most_lacking"] = factors.sizes
    plan = single._replace(
        cells=cells,
        masks=np.repeat(single.masks, len(cells), axis=0),
        portions=portions,
        proposed_portions=factors.positives[1:].copy(),
        overlap_roots=np.zeros((root_starts[-1], 2)),
    )
    heaviest_first = np.argsort(-problem.prior.weights, kind="stable")
    _bound_cells(problem, plan, heaviest_first, make_scratch(problem))
    return plan


@kernel
def _bound_cells(problem: SamplingProblem, plan: Plan, heaviest_first: np.ndarray, scratch: Scratch) -> None:
    ranks = np.empty_like(heaviest_first)
    for rank, item in enumerate(heaviest_first):
        ranks[item] = rank
    anchor_items = np.empty(len(scratch.items), np.int64)
    rows_by_overlap = np.empty((len(scratch.items), len(problem.factors.sizes)), np.int64)
    for cell_id in range(1, len(plan.cells)):
        shared = shared_items(problem, plan, cell_id, 0, scratch)
        list_shared(shared, scratch)
        items = scratch.items[: shared.size]
        length = len(items)
        for at in range(length):  # sort the items by way of their ranks
            anchor_items[at] = ranks[items[at]]
        sort_run(anchor_items, 0, length)
        for at in range(length):
            anchor_items[at] = heaviest_first[anchor_items[at]]
        _find_overlap_roots(problem, plan, cell_id, anchor_items[:length], scratch)
        _sum_overlap_roots(problem, plan, cell_id, rows_by_overlap[: length + 1], scratch)
        set_bound(problem, plan, cell_id, wide.UNIT)


@inlined
def _find_overlap_roots(
    problem: SamplingProblem, plan: Plan, cell_id: int, heaviest_first: np.ndarray, scratch: Scratch
) -> None:
    """For each overlap, the root of the weight of so many of the anchor's heaviest items."""
    cell = plan.cells[cell_id]
    prior = problem.prior
    ways = scratch.ways[0]
    priors.start_ways(prior, ways, 0)
    total = 0.0
    for overlap in range(len(heaviest_first) + 1):
        if overlap:
            item_weight = prior.weights[heaviest_first[overlap - 1]]
            priors.extend_ways(prior, ways, ways, 0, item_weight)
            total += item_weight
        if prior.kind == priors.PRODUCT:
            weight = wide.times(wide.load(cell.included), wide.load(ways[0]))
        else:
            weight = priors.weight_by_total(prior, 0, wide.load(cell.included), overlap, total)
        wide.store(plan.overlap_roots[cell.roots_start + overlap], wide.root(weight, len(plan.proposed_portions)))


@inlined
def _sum_overlap_roots(
    problem: SamplingProblem, plan: Plan, cell_id: int, rows_by_overlap: np.ndarray, scratch: Scratch
) -> None:
    rows_by_overlap[:] = 0
    for row in plan.members:
        scratch.picked[0] = row
        overlap = shared_items(problem, plan, cell_id, 1, scratch).size
        for portion in range(rows_by_overlap.shape[1]):
            rows_by_overlap[overlap, portion] += problem.factors.membership[problem.classes[row], portion]
    roots = plan.overlap_roots[plan.cells[cell_id].roots_start :]
    for portion, sums in enumerate(plan.portions[cell_id]):
        for overlap in range(len(rows_by_overlap)):
            if rows_by_overlap[overlap, portion]:
                add_root(sums, wide.load(roots[overlap]), rows_by_overlap[overlap, portion])
