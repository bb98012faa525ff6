"""Whether a pattern is what its sample was drawn for, and by how much, in bits.

A pattern *marks* the favoured classes if their rate in its rows is above their rate in all rows. Its *surprise* is the
least that the rest of it tells of any one of its items, so an item that merely comes along brings it down to nothing.

Bitsets here are laid out as in the dataset's index.
"""

import math
from typing import NamedTuple

import numpy as np

from patternwell.collections.gain import one_sided_gain
from patternwell.data.dataset import Dataset
from patternwell.data.index import Index, index_of, write_rows
from patternwell.jit import borrowing, inlined
from patternwell.patterns.covers import count_rows
from patternwell.patterns.patterns import Patterns
from patternwell.specs.distributions import Purpose

#: The items of a surprising pattern come together at least this many times as often as by chance.
MIN_LIFT = 1.5
#: Each of them is also two standard errors from chance, which is a G statistic of 4, or this many bits over all rows.
_MIN_EVIDENCE = 2 / math.log(2)
_ROUNDING_ERROR = 1e-12
#: The kernel returns after so many patterns, so that Ctrl-C is heeded.
_PATTERNS_AT_A_TIME = 256


class Judge(NamedTuple):
    """A purpose on one dataset, in a form that a kernel can read."""

    wants_classes: bool
    wants_surprise: bool
    row_index: Index
    item_supports: np.ndarray
    class_sizes: np.ndarray
    is_favoured: np.ndarray  # by class
    scratch_items: np.ndarray
    scratch_rows: np.ndarray
    scratch_class_supports: np.ndarray


def new_judge(dataset: Dataset, purpose: Purpose) -> Judge:
    index = index_of(dataset)
    is_favoured = np.zeros(len(dataset.class_sizes), bool)
    if purpose.classes and dataset.target:
        is_favoured[:] = [label in purpose.classes for label in dataset.target.labels]
    return Judge(
        wants_classes=bool(purpose.classes),
        wants_surprise=purpose.is_surprise,
        row_index=index,
        item_supports=dataset.supports,
        class_sizes=dataset.class_sizes,
        is_favoured=is_favoured,
        scratch_items=np.empty(len(dataset.items), np.int32),
        scratch_rows=np.empty(index.bitsets.shape[1], np.uint64),
        scratch_class_supports=np.empty(len(dataset.class_sizes), np.int64),
    )


def merits(patterns: Patterns, purpose: Purpose) -> np.ndarray:
    """The `merit` of each pattern."""
    judge = new_judge(patterns.dataset, purpose)
    found = np.empty(len(patterns))
    for start in range(0, len(patterns), _PATTERNS_AT_A_TIME):
        end = start + _PATTERNS_AT_A_TIME
        _write_merits(judge, patterns.indptr[start : end + 1], patterns.items, found[start:end])
    return found


@borrowing
def _write_merits(judge: Judge, indptr: np.ndarray, items: np.ndarray, out: np.ndarray) -> None:
    for position in range(len(out)):
        out[position] = merit(judge, items[indptr[position] : indptr[position + 1]])


@borrowing
def merit(judge: Judge, pattern: np.ndarray) -> float:
    """0 if the pattern fails the purpose. Else its gain for the favoured classes, or with none, its surprise."""
    rows = judge.scratch_rows
    write_rows(judge.row_index, pattern, rows)
    if not judge.wants_classes:
        return surprise(judge, pattern, count_rows(rows))
    class_words = judge.row_index.class_words
    by_class = judge.scratch_class_supports
    for label in range(len(by_class)):
        by_class[label] = count_rows(rows[class_words[label] : class_words[label + 1]])
    gain = favoured_gain(judge, by_class)
    if gain > 0 and judge.wants_surprise and surprise(judge, pattern, count_rows(rows)) == 0:
        return 0.0
    return gain


@inlined
def favoured_gain(judge: Judge, class_supports: np.ndarray) -> float:
    """The information gain for the favoured classes against the rest, or 0 if the pattern does not mark them."""
    hits = 0
    support = 0
    n_favoured = 0
    n_rows = 0
    for label, size in enumerate(judge.class_sizes):
        support += class_supports[label]
        n_rows += size
        if judge.is_favoured[label]:
            hits += class_supports[label]
            n_favoured += size
    return one_sided_gain(hits, support, n_favoured, n_rows)


@borrowing
def surprise(judge: Judge, pattern: np.ndarray, support: int) -> float:
    """The surprise of a pattern with this support, or 0 if it has too little lift or evidence."""
    if support == 0:
        return 0.0
    n_rows = len(judge.row_index.places)
    log_lift = math.log(support / n_rows)
    for item in pattern:
        log_lift -= math.log(judge.item_supports[item] / n_rows)
    if log_lift < math.log(MIN_LIFT) - _ROUNDING_ERROR:
        return 0.0

    least = math.inf
    rest = judge.scratch_items[: len(pattern) - 1]
    for position, item in enumerate(pattern):
        for other in range(len(rest)):
            rest[other] = pattern[other if other < position else other + 1]
        write_rows(judge.row_index, rest, judge.scratch_rows)
        least = min(least, one_sided_gain(support, count_rows(judge.scratch_rows), judge.item_supports[item], n_rows))
        if least * n_rows < _MIN_EVIDENCE:
            return 0.0
    return least
