"""Exactly the best rules, found one length at a time.

`lattice` stores the sets that may still grow into a listed rule, and `extending` makes those of the next length, with
supports from `counting`. A rule must pass `significance` at the level that its `family` sets, and beat the floor of the
`ranking`. Short rules raise that floor before long ones are looked at, and `pruning` closes what cannot reach it.
"""

import math
from typing import NamedTuple

import numpy as np

from patternwell.bits import resized
from patternwell.data.dataset import Dataset
from patternwell.errors import WorkLimit
from patternwell.findings.rules.counting import Counter
from patternwell.findings.rules.extending import STATE, Search, extend_nodes, least_work
from patternwell.findings.rules.family import Family
from patternwell.findings.rules.lattice import NODE, Lattice, list_items
from patternwell.findings.rules.pruning import limit_reach, review
from patternwell.findings.rules.ranking import MEASURES, RULE, Ranking, keep_best
from patternwell.findings.rules.significance import Levels, least_support
from patternwell.findings.rules.values import Values, value_of
from patternwell.records import Record, new_record
from patternwell.specs.associations import AssociationSpec

#: In words of a bitset: about three minutes.
MAX_WORK = 6 * 10**11
#: Of the lattice. While it grows, it takes up to half as much again.
MAX_BYTES = 640 * 2**20
#: Kernels return after so much work, or so many nodes, to let Python heed a signal.
_SLICE_WORK, _SLICE_NODES = 3 * 10**8, 2**19


class FoundRule(NamedTuple):
    if_items: list[int]  # by number, ascending
    then_item: int
    support: int
    if_support: int
    log_p: float  # adjusted for the search
    value: float | None


def best_rules(dataset: Dataset, spec: AssociationSpec, family: Family) -> list[FoundRule]:
    log_factors = family.log_factors(spec.max_length)
    longest = len(log_factors) - 1
    if longest < 2:
        return []
    search = _start(dataset, spec, family, Levels.of(dataset.n_rows, spec.alpha, log_factors))
    start = 1
    for length in range(1, longest):
        end = int(search.state["n_nodes"])
        _prune_level(search, start, end, length)
        search = _extend_level(search, start, end, length, spec.size)
        start = end
    return [_found(search, rule, log_factors) for rule in search.rules[: search.state["n_rules"]]]


def _start(dataset: Dataset, spec: AssociationSpec, family: Family, levels: Levels) -> Search:
    """A search whose lattice holds the single items."""
    least = least_support(levels, dataset.n_rows)
    numbers = np.flatnonzero((family.may_be_if | family.may_be_then) & (dataset.supports >= least))
    numbers = numbers[np.argsort(-dataset.supports[numbers], kind="stable")]
    n_nodes, longest = 1 + len(numbers), len(levels.at) - 1

    nodes = np.zeros(2 * n_nodes + 2**12, NODE)
    empty, singles = nodes[0], nodes[1:n_nodes]
    empty["support"], empty["first"], empty["end"] = dataset.n_rows, 1, n_nodes
    singles["item"] = np.arange(len(numbers))
    singles["support"] = dataset.supports[numbers]
    singles["thens"] = family.may_be_then[numbers]
    singles["reach"] = np.where(family.may_be_if[numbers], singles["support"], 0)

    values = Values.of(dataset, numbers, longest, with_bounds=spec.rank_by == "value")
    return Search(
        lattice=Lattice(nodes, np.zeros((len(nodes), longest), np.int32)),
        counter=Counter.of(dataset, numbers),
        ranking=Ranking(MEASURES.index(spec.rank_by), dataset.n_rows, values, new_record(RULE, score=-math.inf)),
        levels=levels,
        columns=family.columns[numbers],
        rules=np.zeros(2 * spec.size + n_nodes, RULE),
        items=np.zeros(longest, np.int64),
        cursors=np.zeros(longest, np.int64),
        state=new_record(STATE, n_nodes=n_nodes, least_support=least),
    )


def _prune_level(search: Search, start: int, end: int, length: int) -> None:
    reaches = np.zeros(start, np.int32)
    for first in range(start, end, _SLICE_NODES):
        last = min(first + _SLICE_NODES, end)
        review(search.lattice, search.ranking, search.levels, first, last, search.items[:length], reaches)
    limit_reach(search.lattice, start, end, length, reaches)


def _extend_level(search: Search, node: int, end: int, length: int, size: int) -> Search:
    state, scope = search.state, search.counter.scope
    if scope["work"] + least_work(search.lattice, node, end, length) > MAX_WORK:
        raise _too_large(length)
    scope["root"] = -1
    while node < end:
        if scope["work"] > MAX_WORK:
            raise _too_large(length)
        if state["n_nodes"] + len(search.columns) > len(search.lattice.nodes):
            search = search._replace(lattice=_grown(search.lattice, length))
        node = extend_nodes(search, node, end, length, int(scope["work"]) + _SLICE_WORK)
        state["n_rules"] = keep_best(search.rules[: state["n_rules"]], size, search.ranking.floor)
    return search


def _grown(lattice: Lattice, length: int) -> Lattice:
    most = MAX_BYTES // (NODE.itemsize + lattice.links[0].nbytes)
    if len(lattice.nodes) >= most:
        raise _too_large(length + 1)  # the longest sets of a search are not stored
    room = 2 * len(lattice.nodes) if 4 * len(lattice.nodes) <= most else most
    return Lattice(resized(lattice.nodes, room), resized(lattice.links, room))


def _too_large(feasible_length: int) -> WorkLimit:
    shorter = f"set max_length to {feasible_length}, " if feasible_length > 1 else ""
    return WorkLimit(
        f"There are too many sets of {feasible_length + 1} items to be sure of the best rules. "
        f"To search fewer, {shorter}rank by leverage with a small size, or name some items in given or then.",
        param="max_length" if shorter else None,
    )


def _found(search: Search, rule: Record, log_factors: np.ndarray) -> FoundRule:
    length = int(rule["length"])
    items = search.items[:length]
    list_items(search.lattice, int(rule["parent"]), length - 1, items)
    items[-1] = rule["item"]
    numbers = search.counter.numbers[items].tolist()
    then_item = numbers.pop(rule["then"])
    support, values = int(rule["support"]), search.ranking.values
    return FoundRule(
        if_items=sorted(numbers),
        then_item=then_item,
        support=support,
        if_support=int(rule["if_support"]),
        log_p=float(rule["log_p"] + log_factors[length]),
        value=value_of(values, items, support, -math.inf) if len(values.amounts) else None,
    )
