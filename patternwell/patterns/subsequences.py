"""Subsequences. A pattern's events lie within distinct events of a row, in order, with any gaps.

A pattern's code has a *step* for each item: the item's number, plus `_JOINS` if the item joins the event before it.
Within an event, the items ascend. Children come by prefix projection: matching each event as early as possible
leaves the longest rest of the row.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from patternwell.bits import bit, contains, signed
from patternwell.data.sequences import Sequences
from patternwell.jit import borrowing, inlined
from patternwell.patterns import stored_tree
from patternwell.patterns.stored_tree import StoredTree
from patternwell.specs.languages import Description

_JOINS = 2**30


class Events(NamedTuple):
    event_starts: np.ndarray  # by row
    item_starts: np.ndarray  # by event
    items: np.ndarray


class Subsequences:
    def __init__(self, dataset: Sequences) -> None:
        self.dataset = dataset
        self.events = Events(dataset.event_starts, dataset.item_starts, dataset.events)

    def describe(self, code: np.ndarray) -> Description:
        events: list[list[str]] = []
        for step in code.tolist():
            joins, number = divmod(step, _JOINS)
            if not joins:
                events.append([])
            events[-1].append(self.dataset.items[number])
        texts = [event[0] if len(event) == 1 else f"({' & '.join(event)})" for event in events]
        return {"text": " → ".join(texts), "sequence": events}

    def encode(self, description: Description) -> np.ndarray | None:
        numbers = self.dataset.numbers
        steps = []
        for event in filter(None, description["sequence"]):
            if not all(item in numbers for item in event):
                return None
            first, *others = sorted({numbers[item] for item in event})
            steps += [first, *(number + _JOINS for number in others)]
        return np.array(steps, np.int32)

    def single_item(self, number: int) -> np.ndarray:
        return np.array([number], np.int32)

    def length(self, code: np.ndarray) -> int:
        return len(code)

    def rows(self, starts: np.ndarray, codes: np.ndarray) -> np.ndarray:
        bitsets = np.zeros((len(starts) - 1, self.dataset.n_words), np.uint64)
        for at, bitset in enumerate(bitsets):
            _mark_rows(self.events, codes[starts[at] : starts[at + 1]].astype(np.int64), bitset)
        return bitsets

    def code_of(self, steps: Sequence[int]) -> np.ndarray:
        """The code of a node of the tree."""
        return np.array(steps, np.int32)


@inlined
def _item_of(step: int) -> int:
    return step & (_JOINS - 1)


@inlined
def _joins(step: int) -> bool:
    return step >= _JOINS


@inlined
def _next_holder(data: Events, wanted: np.ndarray, event: int, end: int) -> int:
    """The first event from `event` on that holds the items of the `wanted` steps, or `end`."""
    first = _item_of(wanted[0])
    for at in range(data.item_starts[event], data.item_starts[end]):
        if data.items[np.uint64(at)] == first:
            while data.item_starts[event + 1] <= at:
                event += 1
            holds = True
            for step in wanted[1:]:
                holds &= contains(data.items, at, data.item_starts[event + 1], _item_of(step))
            if holds:
                return event
    return end


@inlined
def _earliest_match(data: Events, steps: np.ndarray, row: int) -> int:
    """The event where the pattern's earliest match in the row ends. Without a match, the row's end."""
    event = data.event_starts[row] - 1
    end = data.event_starts[row + 1]
    first = 0
    for after in range(1, len(steps) + 1):
        if after == len(steps) or not _joins(steps[after]):
            event = _next_holder(data, steps[first:after], min(event + 1, end), end)
            first = after
    return event


@borrowing
def _mark_rows(data: Events, steps: np.ndarray, bitset: np.ndarray) -> None:
    for row in range(len(data.event_starts) - 1):
        if _earliest_match(data, steps, row) < data.event_starts[row + 1]:
            bitset[row >> 6] |= bit(row)


@borrowing
def expand(data: Events, tree: StoredTree, node: int) -> int:
    """A child starts a new event, or adds a larger item to the last one."""
    state = tree.state
    steps = tree.steps[: stored_tree.spell(tree, node)]
    last_event = steps[_start_of_last_event(steps) :]
    rows_start, rows_end = stored_tree.rows_left_to_expand(tree, node)
    for row in tree.rows[rows_start:rows_end]:
        if state.work > stored_tree.WORK_BETWEEN_PAUSES:
            return stored_tree.PAUSED
        event = _earliest_match(data, steps, row)
        end = data.event_starts[row + 1]
        for item in data.items[data.item_starts[event + 1] : data.item_starts[end]]:
            stored_tree.note_child(tree, signed(item), row)
        while len(steps) and event < end:
            for item in data.items[data.item_starts[event] : data.item_starts[event + 1]]:
                if item > _item_of(steps[-1]):
                    stored_tree.note_child(tree, signed(item) + _JOINS, row)
            event = _next_holder(data, last_event, event + 1, end)
        state.rows_expanded += 1
        state.work += 8 + 4 * (data.item_starts[end] - data.item_starts[data.event_starts[row]])
    return stored_tree.adopt_children(tree, node)


@inlined
def _start_of_last_event(steps: np.ndarray) -> int:
    start = max(len(steps) - 1, 0)
    while start and _joins(steps[start]):
        start -= 1
    return start
