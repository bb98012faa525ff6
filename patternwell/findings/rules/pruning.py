"""The pruning rules: which longer rules a set could still be part of.

A longer rule has at most the set's rows. At best it is always right, and each of its tests keeps every row that speaks
for it and none that speaks against. If it would fail or miss the list even so, no superset has that prospect.
"""

import numpy as np

from patternwell.bits import signed
from patternwell.findings.rules.lattice import (
    Lattice,
    is_open,
    item_support,
    list_items,
    support_without,
    support_without_both,
)
from patternwell.findings.rules.ranking import LEVERAGE, LIFT, Ranking, beats, score
from patternwell.findings.rules.significance import Levels, could_pass
from patternwell.jit import borrowing, inlined


@inlined
def narrow(lattice: Lattice, ranking: Ranking, levels: Levels, node: int, items: np.ndarray) -> None:
    """Close the prospects of a node that its counts rule out."""
    own = lattice.nodes[node]
    for then in range(len(items)):
        if own.thens >> then & 1 and not _could_hold_then(lattice, ranking, levels, node, items, then):
            own.thens &= ~(1 << then)
    own.reach = min(own.reach, own.support)
    if own.reach and not _could_be_in_if(lattice, ranking, levels, node, items):
        own.reach = 0


@inlined
def _could_hold_then(
    lattice: Lattice, ranking: Ranking, levels: Levels, node: int, items: np.ndarray, then: int
) -> bool:
    length, support = len(items), signed(lattice.nodes[node].support)
    n_more = len(levels.at) - 1 - length
    best = score(ranking, items, n_more, support, support, item_support(lattice, items[then]))
    if not beats(best, 1.0, support, ranking.floor):
        return False
    misses = support_without(lattice, node, then) - support  # all that a new item can remove
    if not could_pass(levels, length, support, misses):
        return False
    for i in range(length):
        if i != then:
            n_neither = support_without_both(lattice, node, i, then) - support_without(lattice, node, i) - misses
            if not could_pass(levels, length, support, n_neither):
                return False
    return True


@inlined
def _could_be_in_if(lattice: Lattice, ranking: Ranking, levels: Levels, node: int, items: np.ndarray) -> bool:
    length, reach = len(items), signed(lattice.nodes[node].reach)
    best_support = reach  # of a rule whose two sides have the same rows
    if ranking.measure == LEVERAGE:
        best_support = min(reach, ranking.n_rows // 2)
    elif ranking.measure == LIFT:
        best_support = 1
    best = score(ranking, items, len(levels.at) - 1 - length, best_support, best_support, best_support)
    if not beats(best, 1.0, reach, ranking.floor):
        return False
    for i in range(length):
        if not could_pass(levels, length, reach, support_without(lattice, node, i) - lattice.nodes[node].support):
            return False
    return True


@borrowing
def review(
    lattice: Lattice, ranking: Ranking, levels: Levels, start: int, end: int, items: np.ndarray, reaches: np.ndarray
) -> None:
    """Narrow nodes by the present floor. Note in `reaches` the most rows that each subset has with a `then`."""
    for node in range(start, end):
        if is_open(lattice, node):
            list_items(lattice, node, len(items), items)
            narrow(lattice, ranking, levels, node, items)
            for then in range(len(items)):
                if lattice.nodes[node].thens >> then & 1:
                    subset = lattice.links[node, then]
                    reaches[subset] = max(reaches[subset], lattice.nodes[node].support)


@borrowing
def limit_reach(lattice: Lattice, start: int, end: int, length: int, reaches: np.ndarray) -> None:
    """A set is in the `if` of a rule only in rows that each of its subsets shares with an open `then`."""
    for node in range(start, end):
        for i in range(length):
            lattice.nodes[node].reach = min(lattice.nodes[node].reach, reaches[lattice.links[node, i]])
