"""The paper's baseline for step 1: list the weights of all tuples of rows, and search the list."""

import math

import numpy as np

from patternwell import wide
from patternwell.errors import MemoryLimit
from patternwell.jit import borrowing, inlined
from patternwell.sampling.draw.randomness import Key, seek, uniform
from patternwell.sampling.plan.cells import Plan, Scratch, make_scratch, shared_items, shared_weight
from patternwell.sampling.problem import Problem

MAX_TUPLES = 2**26


def enumerated(problem: Problem, root: Plan) -> Plan:
    """Here `members` lists each factor's rows in turn, and `running` holds where each list starts and its size."""
    lists = [np.flatnonzero(np.diff(root.running[:, portion])) for portion in root.drawn]
    sizes = [len(rows) for rows in lists]
    if (n_tuples := math.prod(sizes)) > MAX_TUPLES:
        raise MemoryLimit(
            f"Listing {n_tuples:.3g} tuples of rows takes {n_tuples / 2**17:.3g} MB, and the limit is "
            f"{MAX_TUPLES >> 17} MB. The method cftp draws from the same distribution in linear space.",
            param="method",
        )
    plan = root._replace(
        cells=root.cells.copy(),
        members=np.concatenate(lists).astype(np.int32),
        running=np.column_stack([np.cumsum(sizes) - sizes, sizes]).astype(np.int32),
        tuples=np.empty(n_tuples),
    )
    _list_weights(problem, plan, make_scratch(problem))
    return plan


@inlined
def _open_tuple(problem: Problem, plan: Plan, number: int, scratch: Scratch) -> tuple[int, int]:
    for factor in range(len(plan.drawn)):
        number, at = divmod(number, plan.running[factor, 1])
        scratch.picked[factor] = plan.members[plan.running[factor, 0] + at]
    return shared_items(problem, plan, 0, len(plan.drawn), scratch)


@borrowing
def _list_weights(problem: Problem, plan: Plan, scratch: Scratch) -> None:
    unit, total = wide.NOTHING, 0.0
    for number in range(len(plan.tuples)):
        weight = shared_weight(problem, plan, 0, _open_tuple(problem, plan, number, scratch), scratch)
        if weight[0] and (not unit[0] or wide.over(weight, unit) > 2.0**500):  # move to a larger unit
            shrink, unit = wide.over(unit, weight), weight
            total *= shrink
            for earlier in range(number):
                plan.tuples[earlier] *= shrink
        total += wide.over(weight, unit) if weight[0] else 0.0
        plan.tuples[number] = total
    bound = wide.scaled(unit, total)
    for portion in problem.negatives:
        bound = wide.scaled(bound, float(problem.sizes[portion]))
    wide.store(plan.cells[0].bound, bound)


@borrowing
def look_up(problem: Problem, plan: Plan, key: Key, step: int, scratch: Scratch) -> tuple[int, int]:
    """Draw a tuple by its weight, and intersect its rows."""
    seek(scratch.random, key, step)
    point, low, high = uniform(scratch.random) * plan.tuples[-1], 0, len(plan.tuples) - 1
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if plan.tuples[middle] <= point else (low, middle)
    return _open_tuple(problem, plan, low, scratch)
