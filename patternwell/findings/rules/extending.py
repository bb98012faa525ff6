"""One step of the search: count the children of a set, offer their rules to the list, and keep those with prospects."""

import math
from typing import NamedTuple

import numpy as np

from patternwell.bits import signed
from patternwell.findings.rules.counting import Counter, count_child, count_pairs, is_sparse, start_counting
from patternwell.findings.rules.lattice import (
    Lattice,
    is_open,
    item_support,
    join,
    list_items,
    start_joining,
    support_without,
)
from patternwell.findings.rules.pruning import narrow
from patternwell.findings.rules.ranking import VALUE, Ranking, beats, score
from patternwell.findings.rules.significance import Levels, is_promising, rule_log_p
from patternwell.findings.rules.values import value_of
from patternwell.jit import borrowing, inlined
from patternwell.records import Record, record_type

#: In words of a bitset: the work of looking at a set, and that of each entry in a sum of values.
_SET_WORK, _VALUE_WORK = 150, 8
STATE = record_type(n_nodes=np.int64, n_rules=np.int64, least_support=np.int64)


class Search(NamedTuple):
    lattice: Lattice
    counter: Counter
    ranking: Ranking
    levels: Levels
    columns: np.ndarray  # by rank
    rules: Record  # the best so far, and then those found since
    items: np.ndarray  # of the set at hand
    cursors: np.ndarray
    state: Record


@borrowing
def extend_nodes(search: Search, node: int, end: int, length: int, work_limit: int) -> int:
    """Extend nodes of `length` items until the work is done or room runs short. Returns the next to extend."""
    lattice, state, most_children = search.lattice, search.state, len(search.columns)
    while node < end and search.counter.scope.work < work_limit:
        if state.n_nodes + most_children > len(lattice.nodes) or state.n_rules + most_children > len(search.rules):
            break
        if is_open(lattice, node):
            lattice.nodes[node].first = state.n_nodes
            _extend(search, node, length)
            lattice.nodes[node].end = state.n_nodes
        node += 1
    return node


@borrowing
def least_work(lattice: Lattice, start: int, end: int, length: int) -> int:
    """The work that extending these nodes is sure to take: above single items, each meets its earlier siblings."""
    n_meetings = 0
    for node in range(start, end):
        if length > 1 and is_open(lattice, node):
            n_meetings += node - lattice.nodes[lattice.links[node, length - 1]].first
    return _SET_WORK * n_meetings


@inlined
def _extend(search: Search, node: int, length: int) -> None:
    lattice, counter, state = search.lattice, search.counter, search.state
    items = search.items[: length + 1]
    is_last = len(items) == len(search.items)
    list_items(lattice, node, length, items)
    start_joining(lattice, node, length, search.cursors)

    first_sibling = lattice.nodes[lattice.links[node, length - 1]].first
    is_tallied = length == 1 and is_sparse(lattice, items[0])
    n_siblings = count_pairs(counter, items[0], state.least_support) if is_tallied else node - first_sibling
    counter.scope.work += _SET_WORK * (1 + n_siblings)
    is_counting = False
    for k in range(n_siblings):
        sibling, new = first_sibling + (counter.partners[k] if is_tallied else k), state.n_nodes
        if not join(lattice, node, sibling, length, search.cursors, new, is_last):
            continue
        child = lattice.nodes[new]
        items[length] = child.item
        if length == 1 and search.columns[items[0]] == search.columns[items[1]]:
            child.thens = 0
        if is_last and not _contenders(search, new, items):  # its support is still a bound
            continue
        if is_tallied:
            child.support = counter.pair_supports[child.item]
        else:
            if not is_counting:
                start_counting(counter, lattice, items[:length])
                is_counting = True
            child.support = count_child(counter, lattice, child.item)
        if child.support < state.least_support:
            continue
        thens = _contenders(search, new, items)
        if thens:
            _offer(search, new, items, thens)
        if not is_last:
            narrow(lattice, search.ranking, search.levels, new, items)
            state.n_nodes += is_open(lattice, new)


@inlined
def _contenders(search: Search, node: int, items: np.ndarray) -> int:
    """A bit for each `then` whose rule would enter the list if it passed."""
    lattice, ranking = search.lattice, search.ranking
    support, thens = signed(lattice.nodes[node].support), 0
    for then in range(len(items)):
        if lattice.nodes[node].thens >> then & 1:
            if_support, then_support = support_without(lattice, node, then), item_support(lattice, items[then])
            own = score(ranking, items, 0, support, if_support, then_support)
            if own >= ranking.floor.score and beats(own, support / if_support, support, ranking.floor):
                thens |= 1 << then
    return thens


@inlined
def _offer(search: Search, node: int, items: np.ndarray, thens: int) -> None:
    """Add to the list the best of a set's rules that passes, if any does."""
    lattice, ranking, length = search.lattice, search.ranking, len(items)
    support = signed(lattice.nodes[node].support)
    rule = search.rules[search.state.n_rules]
    rule.score = -math.inf
    for then in range(length):
        if thens >> then & 1 and is_promising(search.levels, lattice, node, length, then):
            if_support, then_support = support_without(lattice, node, then), item_support(lattice, items[then])
            own = score(ranking, items, 0, support, if_support, then_support)
            is_above_chance = support * ranking.n_rows > if_support * then_support
            if is_above_chance and beats(own, support / if_support, support, rule):
                log_p = rule_log_p(search.levels, lattice, node, length, then)
                if log_p < math.inf:
                    rule.score, rule.confidence = own, support / if_support
                    rule.support, rule.if_support = support, if_support
                    rule.log_p, rule.then = log_p, then
    if rule.score == -math.inf:
        return
    if ranking.measure == VALUE:
        rule.score = value_of(ranking.values, items, support, ranking.floor.score)
        search.counter.scope.work += _VALUE_WORK * length * (support + len(ranking.values.bitset))
    rule.parent, rule.item, rule.length = lattice.links[node, length - 1], items[length - 1], length
    search.state.n_rules += beats(rule.score, rule.confidence, support, ranking.floor)
