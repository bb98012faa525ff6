"""A plan with one cell for each row, for data whose weight lies in long patterns that few rows share.

There a tuple weighs much only if its rows are nearly equal, and no affordable number of splits finds them. So
fix the first row of the tuple, the *anchor*, and bound the other p − 1 rows by how many items each shares with
it: k shared items weigh no more than the anchor's k heaviest. This takes time quadratic in the rows, but
linear space.
"""

import numpy as np

from patternwell import wide
from patternwell.bits import list_bits, sort_run
from patternwell.jit import kernel
from patternwell.sampling import weights
from patternwell.sampling.plan.cells import (
    CELL,
    SHARE,
    Plan,
    Scratch,
    make_scratch,
    set_bound,
    shared_items,
)
from patternwell.sampling.problem import Problem


def anchoring_work(problem: Problem) -> int:
    n_rows, words = problem.rows.heads.shape
    return n_rows * (n_rows * (words + 2 * len(problem.sizes)) + 3 * len(problem.rows.tails))


def anchored(problem: Problem, root: Plan) -> Plan:
    size, rows = len(root.members), np.flatnonzero(problem.portions[problem.classes, problem.positives[0]])
    lengths = np.bitwise_count(problem.rows.heads[rows]).sum(1, np.int64) + np.diff(problem.rows.tail_starts)[rows]

    cells, shares = np.zeros(len(rows) + 1, CELL), np.zeros((len(rows) + 1, len(problem.sizes)), SHARE)
    for name in ("item", "limit", "included"):
        cells[name] = root.cells[name]
    cells["size"], cells["end"], cells["anchor"] = size, size, [-1, *rows]
    cells["roots"][2:] = np.cumsum(lengths + 1)[:-1]
    shares["lacking"] = root.shares["lacking"]
    plan = root._replace(
        cells=cells,
        masks=np.repeat(root.masks, len(cells), axis=0),
        shares=shares,
        drawn=problem.positives[1:].copy(),
        overlap_roots=np.zeros((int(lengths.sum()) + len(rows), 2)),
    )
    heaviest_first = np.argsort(-problem.prior.weights, kind="stable")
    _weigh(problem, plan, heaviest_first, make_scratch(problem))
    return plan


@kernel
def _weigh(problem: Problem, plan: Plan, heaviest_first: np.ndarray, scratch: Scratch) -> None:
    prior, portions = problem.prior, len(problem.sizes)
    places = np.empty_like(heaviest_first)
    for place, item in enumerate(heaviest_first):
        places[item] = place
    ranked = np.empty(len(scratch.items), np.int64)
    tallies = np.empty((len(scratch.items), portions), np.int64)  # rows by overlap
    for c in range(1, len(plan.cells)):
        cell = plan.cells[c]
        length, in_tail = shared_items(problem, plan, c, 0, scratch)
        list_bits(scratch.head, scratch.items, in_tail)
        for t in range(length):
            ranked[t] = places[scratch.items[t]]
        sort_run(ranked, 0, length)
        roots, ways, total = plan.overlap_roots[cell.roots :], scratch.ways[0], 0.0
        weights.start(prior, ways, 0)
        for t in range(length + 1):
            if t:
                heaviest = prior.weights[heaviest_first[ranked[t - 1]]]
                weights.extend(prior, ways, ways, 0, heaviest)
                total += heaviest
            w = wide.times(wide.load(cell.included), wide.load(ways[0]))
            if prior.kind != weights.PRODUCT:
                w = weights.counted_weight(prior, 0, wide.load(cell.included), t, total)
            wide.store(roots[t], wide.root(w, len(plan.drawn)))

        tallies[: length + 1] = 0
        for row in plan.members:
            scratch.picked[0] = row
            overlap = shared_items(problem, plan, c, 1, scratch)[0]
            for portion in range(portions):
                tallies[overlap, portion] += problem.portions[problem.classes[row], portion]
        for portion in range(portions):
            total_root = peak = wide.NOTHING
            for t in range(length + 1):
                if tallies[t, portion]:
                    total_root = wide.add(total_root, wide.scaled(wide.load(roots[t]), float(tallies[t, portion])))
                    peak = wide.larger(peak, wide.load(roots[t]))
            wide.store(plan.shares[c, portion].total, total_root)
            wide.store(plan.shares[c, portion].peak, peak)
        set_bound(problem, plan, c, wide.UNIT)
