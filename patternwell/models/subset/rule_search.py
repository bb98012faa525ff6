"""A beam search for the best rule on a table, which adds one condition at a time.

One pass over a rule's rows sums their lanes by bin, in every column. Running sums then give the gain of every cut,
and of every set of categories once those are sorted by their residuals. A rule's *score* is its gain less its price.
"""

import math
from typing import NamedTuple

import numpy as np

from patternwell.bits import signed, unsigned
from patternwell.jit import borrowing, inlined
from patternwell.models.subset.gain import COUNT, CURVATURE, RESIDUAL, Residuals, difference, rule_gain
from patternwell.models.subset.histograms import EXTRA_PLACES, MAX_BINS, BinnedTable, sum_bins
from patternwell.models.subset.lanes import lane, load, splat, store, zero_lanes
from patternwell.models.subset.ramp_search import RAMP, offer_ramps
from patternwell.records import Record, new_record, record_type

#: A rule: its parent on the level before, and one more condition. `price` is that of all its conditions.
_RULE = record_type(
    score=np.float64,
    price=np.float64,
    parent=np.int64,
    column=np.int64,
    support=np.float64,
    residual=np.float64,
)
#: Of scores that differ by less, the first wins, so that rounding decides nothing.
_TIE = 1e-3
#: Nobody reads a longer list of categories.
MAX_SET = 16


class Beam(NamedTuple):
    """The best rules on each level, and the room to find them."""

    rules: Record  # by level and place
    members: np.ndarray  # by level, place and bin: whether the condition holds
    ramp: Record  # the best one
    used: np.ndarray  # by column: whether the rule at hand has a condition on it
    rows: np.ndarray  # of the rule at hand
    sums: np.ndarray
    part: np.ndarray
    spare: np.ndarray  # running sums of one column in another order
    order: np.ndarray
    ratios: np.ndarray
    moments: np.ndarray


class Effort(NamedTuple):
    n_levels: int
    width: int
    n_knots: int  # of ramps; 0 for none


class _Parent(NamedTuple):
    level: int  # of its children
    place: int
    price: float
    support: int
    width: int


def new_beam(table: BinnedTable, max_levels: int, max_width: int, n_blocks: int) -> Beam:
    n_places = int((table.columns["place"] + table.columns["n_bins"]).max()) + EXTRA_PLACES
    room = MAX_BINS + EXTRA_PLACES
    return Beam(
        rules=np.zeros((max_levels, max_width), _RULE),
        members=np.zeros((max_levels, max_width, 256), np.bool_),
        ramp=new_record(RAMP),
        used=np.zeros(len(table.columns), np.bool_),
        rows=np.empty(len(table.by_row) + 1, np.int32),
        sums=zero_lanes(n_blocks, n_places),
        part=zero_lanes(n_places),
        spare=zero_lanes(n_blocks, room),
        order=np.empty(room, np.int64),
        ratios=np.empty(room),
        moments=np.empty((room, 3)),
    )


@borrowing
def search(table: BinnedTable, residuals: Residuals, start_rows: np.ndarray, effort: Effort, beam: Beam) -> int:
    """Add conditions to the rule with these rows, whose columns are marked in `beam.used`.

    Returns the best rule's place in the flattened `beam.rules`, or -1 if there is none.
    """
    beam.ramp.score = -math.inf
    best, best_score = -1, -math.inf
    for level in range(effort.n_levels):
        for rule in beam.rules[level]:
            rule.score = -math.inf
        width = effort.width if level + 1 < effort.n_levels else 1
        if level == 0:
            parent = _Parent(level, 0, 0.0, len(start_rows), width)
            _offer_children(table, residuals, start_rows, parent, effort.n_knots, beam)
        for place in range(effort.width if level else 0):
            rule = beam.rules[level - 1, place]
            if rule.score > -math.inf:
                support = _list_rows(table, start_rows, level - 1, place, beam)
                _mark_columns(beam, level - 1, place, True)
                parent = _Parent(level, place, rule.price, support, width)
                _offer_children(table, residuals, beam.rows[:support], parent, effort.n_knots * 0, beam)
                _mark_columns(beam, level - 1, place, False)
        for place in range(width):
            if beam.rules[level, place].score > best_score + _TIE:
                best = level * beam.rules.shape[1] + place
                best_score = beam.rules[level, place].score
    return best


@inlined
def _list_rows(table: BinnedTable, start_rows: np.ndarray, level: int, place: int, beam: Beam) -> int:
    rows, count = start_rows, len(start_rows)
    while level >= 0:
        rule = beam.rules[level, place]
        bins, members = table.by_column[rule.column], beam.members[level, place]
        kept = unsigned(0)
        for row in rows[:count]:
            beam.rows[kept] = row  # written always and kept if it holds, as a branch would be unpredictable
            kept += unsigned(members[bins[np.uint32(row)]])
        rows, count = beam.rows, signed(kept)
        level -= 1
        place = rule.parent
    return count


@inlined
def _mark_columns(beam: Beam, level: int, place: int, used: bool) -> None:
    while level >= 0:
        beam.used[beam.rules[level, place].column] = used
        place = beam.rules[level, place].parent
        level -= 1


@borrowing
def _offer_children(
    table: BinnedTable, residuals: Residuals, rows: np.ndarray, parent: _Parent, n_knots: int, beam: Beam
) -> None:
    n_blocks = len(residuals.lanes)
    sums, spare = beam.sums[:n_blocks], beam.spare[:n_blocks]
    for group in range(len(table.group_starts) - 1):
        sum_bins(table, group, residuals, rows, sums, beam.part)
        for number in range(table.group_starts[group], table.group_starts[group + 1]):
            column = table.columns[number]
            if beam.used[number]:
                continue
            if not column.numeric:
                _offer_sets(column, number, residuals, sums, spare, parent, beam)
            _accumulate(column, sums)
            if column.numeric:
                _offer_cuts(column, number, residuals, sums, parent, beam)
                if n_knots and column.n_bins > 2:
                    offer_ramps(table, number, residuals, sums, n_knots, spare, beam.moments, beam.ramp)
            # "Is missing" comes last, so that on a tie a condition on the values wins.
            _offer_bins(column, number, column.n_bins, column.n_bins + 1, column.price, residuals, sums, parent, beam)


@inlined
def _accumulate(column: Record, sums: np.ndarray) -> None:
    for block in range(len(sums)):
        first = block * sums.shape[1] + column.place
        running = splat(0.0)
        for place in range(first + 1, first + column.n_bins + 2):
            running = running + load(sums, place)
            store(sums, place, running)


@inlined
def _offer_cuts(
    column: Record, number: int, residuals: Residuals, sums: np.ndarray, parent: _Parent, beam: Beam
) -> None:
    """The best x < cut, the best x ≥ cut, and the best interval that shares a cut with the better of those."""
    n_bins = column.n_bins
    below, below_gain = _best_other_end(column, residuals, sums, 0)
    above, above_gain = _best_other_end(column, residuals, sums, n_bins)
    # Of two mirror images, the one with fewer rows comes first, and so wins a tie.
    below_first = 2 * lane(difference(sums, column.place, column.place + below), COUNT) <= parent.support
    for is_below in (below_first, not below_first):
        start, end = (0, below) if is_below else (above, n_bins)
        _offer_bins(column, number, start, end, column.price, residuals, sums, parent, beam)
    if n_bins > 2:
        cut = below if below_gain >= above_gain else above
        other, _ = _best_other_end(column, residuals, sums, cut)
        if min(cut, other) > 0 and max(cut, other) < n_bins:
            price = column.price + column.choice_price
            _offer_bins(column, number, min(cut, other), max(cut, other), price, residuals, sums, parent, beam)


@borrowing
def _best_other_end(column: Record, residuals: Residuals, sums: np.ndarray, end: int) -> tuple[int, float]:
    """Of the runs of bins with this end and an inner cut as the other: the best one's other end, and its gain."""
    place = column.place
    best, best_gain = end, -math.inf
    last_count = lane(splat(0.0), COUNT)
    n_present = lane(load(sums, place + column.n_bins), COUNT)
    for cut in range(1, column.n_bins):
        count = lane(load(sums, place + cut), COUNT)
        if last_count < count < n_present:
            gain = rule_gain(residuals, sums, place + min(cut, end), place + max(cut, end))
            if gain > best_gain + _TIE:
                best, best_gain = cut, gain
        last_count = count
    return best, best_gain


@borrowing
def _offer_bins(
    column: Record,
    number: int,
    start: int,
    end: int,
    price: float,
    residuals: Residuals,
    sums: np.ndarray,
    parent: _Parent,
    beam: Beam,
) -> None:
    place = _admit(number, residuals, sums, column.place + start, column.place + end, price, parent, beam)
    if place >= 0:
        beam.members[parent.level, place, start:end] = True


@inlined
def _offer_sets(
    column: Record,
    number: int,
    residuals: Residuals,
    sums: np.ndarray,
    spare: np.ndarray,
    parent: _Parent,
    beam: Beam,
) -> None:
    """The best set of the categories with the lowest residuals, and the best of those with the highest."""
    n_present = _sort_categories(column, residuals, sums, beam.order, beam.ratios)
    for block in range(len(sums)):
        running = splat(0.0)
        store(spare, block * spare.shape[1], running)
        for at in range(n_present):
            running = running + load(sums, block * sums.shape[1] + column.place + 1 + beam.order[at])
            store(spare, block * spare.shape[1] + at + 1, running)
    lowest_first = 2 * lane(load(spare, min(n_present, 1)), COUNT) <= parent.support
    for lowest in (lowest_first, not lowest_first):
        best_start = best_end = 0
        best_score, best_price = -math.inf, 0.0
        log_sets = 0.0  # the logarithm of the number of sets of this size, over that of single categories
        for size in range(1, min(n_present, MAX_SET) + 1):
            start, end = (0, size) if lowest else (n_present - size, n_present)
            if 1 < size < n_present:
                log_sets += math.log((n_present - size + 1) / size)
            price = column.price + column.choice_price * (log_sets + (size - 1) / 3)
            score = rule_gain(residuals, spare, start, end) - price
            if score > best_score + _TIE and lane(difference(spare, start, end), COUNT) < parent.support:
                best_start, best_end = start, end
                best_score, best_price = score, price
        place = _admit(number, residuals, spare, best_start, best_end, best_price, parent, beam)
        for category in beam.order[best_start : best_end if place >= 0 else 0]:
            beam.members[parent.level, place, category] = True


@inlined
def _sort_categories(
    column: Record, residuals: Residuals, sums: np.ndarray, order: np.ndarray, ratios: np.ndarray
) -> int:
    """Write the categories that have rows to `order`, by rising mean residual. Returns how many there are."""
    count = 0
    for category in range(column.n_bins):
        own = load(sums, column.place + 1 + category)
        if lane(own, COUNT):
            ratio = lane(own, RESIDUAL) / (lane(own, CURVATURE) + residuals.ridge)
            at = count
            while at and ratios[at - 1] > ratio:
                order[at] = order[at - 1]
                ratios[at] = ratios[at - 1]
                at -= 1
            order[at] = category
            ratios[at] = ratio
            count += 1
    return count


@borrowing
def _admit(
    column: int, residuals: Residuals, sums: np.ndarray, start: int, end: int, price: float, parent: _Parent, beam: Beam
) -> int:
    """Put a child into the beam if it is new and good enough. Returns its place, with no bin marked yet, or -1."""
    own = difference(sums, start, end)
    support, residual = lane(own, COUNT), lane(own, RESIDUAL)
    if support >= parent.support:
        return -1
    score = rule_gain(residuals, sums, start, end) - parent.price - price
    rules = beam.rules[parent.level]
    place = 0
    for other in range(parent.width):
        rule = rules[other]
        if rule.score > -math.inf and rule.support == support and abs(rule.residual - residual) <= 1e-4 * abs(residual):
            place = other  # the same rows, reached another way
            break
        if rule.score < rules[place].score:
            place = other
    rule = rules[place]
    if not score > rule.score + _TIE:
        return -1
    rule.score = score
    rule.price = parent.price + price
    rule.parent = parent.place
    rule.column = column
    rule.support = support
    rule.residual = residual
    beam.members[parent.level, place] = False
    return place
