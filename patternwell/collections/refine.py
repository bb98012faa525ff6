"""Local search from each itemset: add, drop or swap one item, as long as that helps.

Climbing alone would lead most patterns to the same few peaks. So they climb one after another, and each is valued by
what it adds to those before it: its information gain or its surprise × its distance to the nearest, or the bits that it
would save on the items that they leave uncovered. A pattern that fails its sample's purpose has no value. Only items in
one row of 64 or more are added, as only they have bitsets.

The bitsets here are laid out as in the dataset's index, class by class, so that one pass counts every class.
"""

import math
from typing import NamedTuple

import numpy as np

from patternwell.collections.gain import gains_of_supports, information_gain, one_sided_gain
from patternwell.collections.purpose import Judge, favoured_gain, merit, merits, new_judge, surprise
from patternwell.data.dataset import Dataset
from patternwell.data.index import Index, class_supports, index_of, write_rows
from patternwell.jit import borrowing, inlined, kernel
from patternwell.patterns.covers import (
    Covers,
    count_rows,
    count_shared,
    distance_to_nearest,
    intersect,
    remove_rows,
    require_room,
)
from patternwell.patterns.patterns import Patterns
from patternwell.records import Record, new_record, record_type
from patternwell.sampling.weight import min_rows
from patternwell.specs.collections import RefinementAim
from patternwell.specs.distributions import Purpose

_MAX_STEPS = 100
#: Values that differ by a smaller fraction than this count as equal.
_TOLERANCE = 1e-9
_NO_ITEM = -1
#: What a climb improves.
_GAIN, _COMPRESSION, _SURPRISE = range(3)

_PROGRESS = record_type(
    n_finished=np.int64,  # the patterns that have ended their climb
    last_nearest=np.int64,  # which of them was nearest to the last pattern valued; the next search starts there
)


class _Limits(NamedTuple):
    """A sample's constraints, in a form that a kernel can read."""

    addable: np.ndarray  # the numbers of the items that may be added
    is_required: np.ndarray  # by item
    min_length: int
    max_length: int
    min_support: int


class _Objective(NamedTuple):
    """What a pattern's value depends on."""

    aim: int  # _GAIN, _COMPRESSION or _SURPRISE
    judge: Judge
    row_index: Index  # for compression, a copy whose bitsets hold only what the finished patterns leave uncovered
    item_costs: np.ndarray  # the length in bits of each item's own code
    finished: Covers  # of the patterns that have ended their climb
    progress: Record
    scratch_pattern: np.ndarray
    scratch_rows: np.ndarray
    scratch_class_supports: np.ndarray


def refine(patterns: Patterns, aim: RefinementAim, purpose: Purpose) -> Patterns:
    """One pattern for each, in the same order and within the same constraints.

    A pattern that finds no way to serve the purpose stays as it is.
    """
    dataset = patterns.dataset
    limits = _limits_of(patterns)
    codes = patterns.codes()
    for own_aim, order in _climbing_orders(patterns, aim, purpose).items():
        if len(order):
            objective = _new_objective(dataset, len(order), own_aim, purpose)
            for position in order.tolist():
                codes[position] = _climb(objective, limits, codes[position])
    return patterns.replaced_by(codes)


def _limits_of(patterns: Patterns) -> _Limits:
    dataset = patterns.dataset
    constraints = patterns.constraints
    is_addable = index_of(dataset).bitset_of >= 0
    is_addable[[dataset.number(item, "constraints.exclude") for item in constraints.exclude]] = False
    is_required = np.zeros(len(dataset.items), bool)
    is_required[[dataset.number(item, "constraints.include") for item in constraints.include]] = True
    longest_row = dataset.info.max_row_length
    return _Limits(
        addable=np.flatnonzero(is_addable),
        is_required=is_required,
        min_length=constraints.min_length,
        max_length=min(constraints.max_length or longest_row, longest_row),
        min_support=min_rows(constraints, dataset.n_rows),
    )


def _climbing_orders(patterns: Patterns, aim: RefinementAim, purpose: Purpose) -> dict[int, np.ndarray]:
    """By what they climb for, the positions of the patterns: the best first, and for compression the largest.

    For `both`, the more informative half climbs for information gain.
    """
    if aim == "surprise":
        return {_SURPRISE: np.argsort(-merits(patterns, purpose), kind="stable")}
    dataset = patterns.dataset
    by_class = class_supports(index_of(dataset), patterns.indptr, patterns.items)
    gains = merits(patterns, purpose) if purpose.classes else gains_of_supports(by_class, dataset.class_sizes)
    n_for_gain = {"information_gain": len(patterns), "both": math.ceil(len(patterns) / 2), "compression": 0}[aim]
    for_gain = np.argsort(-gains, kind="stable")[:n_for_gain]
    areas = by_class.sum(axis=1) * np.diff(patterns.indptr)
    largest_first = np.argsort(-areas, kind="stable")
    return {_GAIN: for_gain, _COMPRESSION: largest_first[~np.isin(largest_first, for_gain)]}


def _new_objective(dataset: Dataset, n_patterns: int, aim: int, purpose: Purpose) -> _Objective:
    index = index_of(dataset)
    n_words = index.bitsets.shape[1]
    require_room(n_patterns, n_words)
    return _Objective(
        aim=aim,
        judge=new_judge(dataset, purpose),
        row_index=index._replace(bitsets=index.bitsets.copy()) if aim == _COMPRESSION else index,
        item_costs=np.log2(len(dataset.indices) / dataset.supports),
        finished=Covers(np.empty((n_patterns, n_words), np.uint64), np.zeros(n_patterns, np.int64)),
        progress=new_record(_PROGRESS),
        scratch_pattern=np.empty(len(dataset.items), np.int32),
        scratch_rows=np.empty(n_words, np.uint64),
        scratch_class_supports=np.empty(len(index.class_words) - 1, np.int64),
    )


@kernel
def _climb(objective: _Objective, limits: _Limits, start: np.ndarray) -> np.ndarray:
    """The pattern that `start` leads to, which then joins the finished ones."""
    rows = objective.finished.bits[objective.progress.n_finished]  # free for any use until the climb ends
    pattern = start.copy()
    value = _own_value(objective, pattern, rows, 0.0)
    for _ in range(_MAX_STEPS):
        neighbour, neighbour_value = _best_addition_or_drop(objective, limits, pattern, value, rows)
        if neighbour_value == value and len(neighbour) == len(pattern):
            # Swaps are many, so they are tried only when nothing else helps.
            neighbour, neighbour_value = _best_swap(objective, limits, pattern, value, rows)
            if neighbour_value == value:
                break
        pattern = neighbour
        value = neighbour_value
    # A climb that found no value has only dropped items, for no gain.
    peak = np.sort(pattern) if value > 0 else start
    _finish(objective, peak)
    return peak


@kernel
def _best_addition_or_drop(
    objective: _Objective, limits: _Limits, pattern: np.ndarray, value: float, rows: np.ndarray
) -> tuple[np.ndarray, float]:
    """The best pattern with one item more or less, and its value. It is `pattern` itself if none is better."""
    write_rows(objective.row_index, pattern, rows)
    item, value = _best_item_to_add(objective, limits, pattern, objective.item_costs[pattern].sum(), rows, value)
    best = pattern if item == _NO_ITEM else np.append(pattern, np.int32(item))
    if len(pattern) <= limits.min_length:
        return best, value
    for position, dropped in enumerate(pattern):
        if limits.is_required[dropped]:
            continue
        shorter = np.delete(pattern, position)
        shorter_value = _own_value(objective, shorter, rows, value * (1 - _TOLERANCE))
        if shorter_value >= value:  # of equally good patterns, the shorter reads better
            best = shorter
            value = shorter_value
    return best, value


@kernel
def _best_swap(
    objective: _Objective, limits: _Limits, pattern: np.ndarray, value: float, rows: np.ndarray
) -> tuple[np.ndarray, float]:
    """The best pattern with one item replaced, and its value. It is `pattern` itself if none is better."""
    best = pattern
    for position, dropped in enumerate(pattern):
        if limits.is_required[dropped]:
            continue
        rest = np.delete(pattern, position)
        write_rows(objective.row_index, rest, rows)
        item, value = _best_item_to_add(objective, limits, rest, objective.item_costs[rest].sum(), rows, value)
        if item != _NO_ITEM:
            best = np.append(rest, np.int32(item))
    return best, value


@borrowing
def _best_item_to_add(
    objective: _Objective, limits: _Limits, pattern: np.ndarray, cost: float, rows: np.ndarray, value_to_beat: float
) -> tuple[int, float]:
    """The item and the value that it gives, or `_NO_ITEM` and `value_to_beat`. `cost` and `rows` are the pattern's."""
    best = _NO_ITEM
    if len(pattern) >= limits.max_length:
        return best, value_to_beat
    longer = objective.scratch_pattern[: len(pattern) + 1]
    for position, item in enumerate(pattern):
        longer[position] = item
    for item in limits.addable:
        if _holds(pattern, item):
            continue
        item_rows = objective.row_index.bitsets[objective.row_index.bitset_of[item]]
        longer[-1] = item
        longer_cost = cost + objective.item_costs[item]
        value = _value(objective, longer, rows, item_rows, longer_cost, limits.min_support, value_to_beat)
        if value > value_to_beat * (1 + _TOLERANCE):
            best = item
            value_to_beat = value
    return best, value_to_beat


@inlined
def _holds(pattern: np.ndarray, item: int) -> bool:
    for held in pattern:  # noqa: SIM110 (numba compiles no generator)
        if held == item:
            return True
    return False


@kernel
def _own_value(objective: _Objective, pattern: np.ndarray, rows: np.ndarray, value_to_beat: float) -> float:
    """`_value` for a pattern whose rows are not known yet. They are written to `rows`."""
    write_rows(objective.row_index, pattern, rows)
    return _value(objective, pattern, rows, rows, objective.item_costs[pattern].sum(), 1, value_to_beat)


@inlined
def _value(
    objective: _Objective,
    pattern: np.ndarray,
    one: np.ndarray,
    other: np.ndarray,
    cost: float,
    min_support: int,
    value_to_beat: float,
) -> float:
    """The value of a pattern whose rows are those in both bitsets, and whose items' codes take `cost` bits.

    It is at least 0, and exact only if it is above `value_to_beat`.
    """
    if objective.aim == _COMPRESSION:
        value = _bits_saved(objective, count_shared(one, other), cost, min_support)
    elif objective.aim == _GAIN:
        value = _gain(objective, one, other, min_support)
    else:
        value = _most_surprise(objective.judge, pattern, one, other, min_support)
    return _settled_value(objective, pattern, one, other, value, value_to_beat) if value > value_to_beat else 0.0


@borrowing
def _settled_value(
    objective: _Objective, pattern: np.ndarray, one: np.ndarray, other: np.ndarray, value: float, value_to_beat: float
) -> float:
    """The costly rest of `_value`, from an upper bound. Few patterns get here, and passing `objective` takes time."""
    judge = objective.judge
    distance = 1.0
    if objective.aim != _COMPRESSION:
        distance = _distance_to_finished(objective, one, other, value_to_beat / value)
    if value * distance <= value_to_beat:
        return 0.0
    if objective.aim == _SURPRISE:
        value = surprise(judge, pattern, count_shared(one, other))
        if not judge.wants_classes:
            return value * distance
    has_purpose = judge.wants_classes or judge.wants_surprise
    return 0.0 if has_purpose and merit(judge, pattern) == 0 else value * distance


@inlined
def _bits_saved(objective: _Objective, usage: int, cost: float, min_support: int) -> float:
    """Each use has the pattern's code in place of its items' codes, and the code table holds both once."""
    if usage < min_support:
        return 0.0
    code_length = math.log2(len(objective.row_index.indices) / usage)
    return max(usage * (cost - code_length) - cost - code_length, 0.0)


@inlined
def _gain(objective: _Objective, one: np.ndarray, other: np.ndarray, min_support: int) -> float:
    class_words = objective.row_index.class_words
    by_class = objective.scratch_class_supports
    support = 0
    for label in range(len(by_class)):
        start, end = class_words[label], class_words[label + 1]
        by_class[label] = count_shared(one[start:end], other[start:end])
        support += by_class[label]
    if support < min_support:
        return 0.0
    if objective.judge.wants_classes:
        return favoured_gain(objective.judge, by_class)
    return information_gain(by_class, objective.judge.class_sizes)


@inlined
def _most_surprise(judge: Judge, pattern: np.ndarray, one: np.ndarray, other: np.ndarray, min_support: int) -> float:
    """An upper bound. `one` has the rows of the pattern, with or without its last item."""
    support = count_shared(one, other)
    if support < min_support:
        return 0.0
    n_rows = len(judge.row_index.places)
    bound = one_sided_gain(support, count_rows(one), judge.item_supports[pattern[-1]], n_rows)
    # The rest would tell most of an item if it were in no other rows than the pattern's.
    for item in pattern[:-1]:
        bound = min(bound, one_sided_gain(support, support, judge.item_supports[item], n_rows))
    return bound


@inlined
def _distance_to_finished(objective: _Objective, one: np.ndarray, other: np.ndarray, close_enough: float) -> float:
    progress = objective.progress
    rows = objective.scratch_rows
    intersect(one, other, rows)
    distance, progress.last_nearest = distance_to_nearest(
        objective.finished, progress.n_finished, rows, count_rows(rows), close_enough, progress.last_nearest
    )
    return distance


@borrowing
def _finish(objective: _Objective, pattern: np.ndarray) -> None:
    """Add a pattern to the finished ones. For compression, its items are from now on covered in its rows."""
    index = objective.row_index
    position = objective.progress.n_finished
    rows = objective.finished.bits[position]
    write_rows(index, pattern, rows)
    objective.finished.supports[position] = count_rows(rows)
    objective.progress.n_finished += 1
    if objective.aim == _COMPRESSION:
        for item in pattern:
            if index.bitset_of[item] >= 0:
                remove_rows(index.bitsets[index.bitset_of[item]], rows)
