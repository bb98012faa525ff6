"""Subsequences, by prefix projection. A child adds an item to the last event, in rising order, or starts a new event.

A pattern's events lie within distinct events of a row, in order, with any gaps. Matching each as early as
possible leaves the longest rest of the row, which is the row's projection.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from patternwell.bits import bit, contains, signed
from patternwell.data.sequences import Sequences
from patternwell.jit import borrowing, inlined
from patternwell.lasso.columns import Columns
from patternwell.lasso.languages import stored
from patternwell.lasso.languages.interface import Description
from patternwell.lasso.rule import Search
from patternwell.specs.fits import FitSpec

#: A step is an item's number, plus this if it joins the event before.
_JOINS = 2**31


class _Events(NamedTuple):
    event_starts: np.ndarray
    item_starts: np.ndarray
    items: np.ndarray


def _events(sequences: Sequences) -> _Events:
    return _Events(sequences.event_starts, sequences.item_starts, sequences.events)


class SubsequenceTree(stored.StoredTree):
    def __init__(self, sequences: Sequences, spec: FitSpec, max_bytes: int) -> None:
        super().__init__(sequences.n_rows, (1, spec.max_length), spec.min_support, max_bytes)
        self._sequences = sequences

    def walk(self, search: Search, columns: Columns) -> int:
        self._drive(lambda store: _walk(_events(self._sequences), store, search, columns))
        return int(self._store.counts[stored.VISITED])

    def describe(self, pattern: np.ndarray) -> Description:
        events: list[list[str]] = []
        for step in stored.steps_of(pattern):
            events += [] if step >= _JOINS else [[]]
            events[-1].append(self._sequences.items[step % _JOINS])
        texts = [f"({' & '.join(event)})" if event[1:] else event[0] for event in events]
        return {"text": " → ".join(texts), "sequence": events}


@inlined
def _next_holder(data: _Events, wanted: np.ndarray, event: int, end: int) -> int:
    """The first event from `event` on that holds the items of these steps, or `end`."""
    first = wanted[0] % _JOINS
    for at in range(data.item_starts[event], data.item_starts[end]):
        if data.items[np.uint64(at)] == first:
            while data.item_starts[event + 1] <= at:
                event += 1
            holds = True
            for step in wanted[1:]:
                holds &= contains(data.items, at, data.item_starts[event + 1], step % _JOINS)
            if holds:
                return event
    return end


@inlined
def _earliest(data: _Events, steps: np.ndarray, row: int) -> tuple[int, int]:
    """The event where the earliest match ends, or the row's end, and the first step of the pattern's last event."""
    event, end, first = data.event_starts[row] - 1, data.event_starts[row + 1], 0
    for after in range(1, len(steps) + 1):
        if after == len(steps) or steps[after] < _JOINS:
            event = _next_holder(data, steps[first:after], min(event + 1, end), end)
            first = after if after < len(steps) else first
    return event, first


@borrowing
def _walk(data: _Events, store: stored.Store, search: Search, columns: Columns) -> int:
    while True:
        node = stored.next_to_expand(store, search, columns)
        if node < 0:
            return stored.FINISHED
        steps, cover = store.steps[: stored.spell(store, node)], store.covers[store.nodes[node].cover]
        for row in store.rows[cover.start : cover.start + cover.size]:
            (event, last), end = _earliest(data, steps, row), data.event_starts[row + 1]
            for item in data.items[data.item_starts[event + 1] : data.item_starts[end]]:
                stored.note(store, signed(item), row)
            while len(steps) and event < end:
                for item in data.items[data.item_starts[event] : data.item_starts[event + 1]]:
                    if item > steps[-1] % _JOINS:
                        stored.note(store, item + _JOINS, row)
                event = _next_holder(data, steps[last:], event + 1, end)
        if not stored.adopt(store, node):
            return stored.OUT_OF_ROOM


def match(terms: Sequence[Description], sequences: Sequences) -> np.ndarray:
    covers, numbers = np.zeros((len(terms), -(-sequences.n_rows // 64)), np.uint64), sequences.numbers
    for term, cover in zip(terms, covers, strict=True):
        if all(item in numbers for event in term["sequence"] for item in event):
            steps = [
                number + _JOINS * (at > 0)
                for event in term["sequence"]
                for at, number in enumerate(sorted(map(numbers.__getitem__, event)))
            ]
            _find(_events(sequences), np.array(steps, np.int64), cover)
    return covers


@borrowing
def _find(data: _Events, steps: np.ndarray, cover: np.ndarray) -> None:
    for row in range(len(data.event_starts) - 1):
        if _earliest(data, steps, row)[0] < data.event_starts[row + 1]:
            cover[row >> 6] |= bit(row)
