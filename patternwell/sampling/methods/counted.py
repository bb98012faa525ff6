"""The method `counted`, for very many short rows, where a plan of cells would not fit in memory.

*Heavy* patterns, whose support reaches a threshold τ, are listed with their weights. The others, the *light* ones,
are proposed by the two steps with one factor, in proportion to prior · support, and accepted with probability
(support / (τ − 1))^(p − 1). τ is raised for as long as those proposals weigh little beside the list.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from patternwell import wide
from patternwell.bits import sort_run
from patternwell.data.dataset import Dataset
from patternwell.data.index import BLOCK, Index, count_support, index_of
from patternwell.errors import WorkLimit
from patternwell.jit import borrowing, inlined
from patternwell.sampling import constants
from patternwell.sampling.draw.randomness import pattern_key, seek, uniform, uniform_below
from patternwell.sampling.draw.slices import Drawn, Output, ProgressFields, Request, draw_in_slices
from patternwell.sampling.methods.heavy import HeavyList, ItemRows, rows_of_item
from patternwell.sampling.methods.interface import Arrays, PlanStore
from patternwell.sampling.methods.itemsets import ItemsetMethod
from patternwell.sampling.refusals import loosening, no_pattern
from patternwell.sampling.weight import Factors, is_frequent, rows_holding
from patternwell.specs.sampling import Part

#: It counts towards the work limits, and changes no pattern.
_PROPOSAL_WORK = 200


class Choices(NamedTuple):
    """What a step chooses from: first the heavy patterns, then the kinds of light proposal."""

    heavy_patterns: np.ndarray  # item numbers in any order, padded with -1
    row_lengths: np.ndarray  # for each kind of light proposal: the length of its row,
    pattern_lengths: np.ndarray  # and that of its pattern
    running_weights: np.ndarray  # over all choices
    threshold: np.ndarray  # τ, as an array of one number


class _Data(NamedTuple):
    """What light proposals are drawn from and judged by."""

    item_index: Index
    factors: Factors
    rows_by_length: np.ndarray
    length_starts: np.ndarray  # where each length starts among them


class _Scratch(NamedTuple):
    random: np.ndarray
    by_class: np.ndarray
    block: np.ndarray


class Counted(ItemsetMethod):
    def __init__(self, dataset: Dataset, part: Part, store: PlanStore) -> None:
        super().__init__(dataset, part, store)
        lengths = np.diff(dataset.indptr).astype(np.int8)
        self._data = _Data(
            item_index=index_of(dataset),
            factors=self.weighting.factors,
            rows_by_length=np.argsort(lengths, kind="stable").astype(np.int32),
            length_starts=np.cumulative_sum(np.bincount(lengths), include_initial=True),
        )
        self._power = len(self.weighting.factors.positives)
        self._min_support = self.weighting.factors.min_support
        self._choices: Choices | None = None

    @property
    def nbytes(self) -> int:
        return self._data.rows_by_length.nbytes + sum(array.nbytes for array in self._choices or ())

    def total_bound(self) -> wide.Wide:
        return wide.scaled(wide.UNIT, float(self.choices().running_weights[-1]))

    def draw(self, seed: int, positions: np.ndarray) -> Drawn:
        choices = self.choices()
        scratch = _Scratch(
            random=np.zeros(2, np.uint64),
            by_class=np.empty(len(self._data.item_index.class_words) - 1, np.int64),
            block=np.empty(BLOCK, np.uint64),
        )
        return draw_in_slices(
            partial(_draw, choices, self._data, scratch),
            seed,
            positions,
            max_length=choices.heavy_patterns.shape[1],
            work_limit_error=self._work_limit_error,
        )

    def choices(self) -> Choices:
        if self._choices is None:
            self._choices = Choices(**self.store.get(self._build))
        return self._choices

    def _work_limit_error(self, position: int) -> WorkLimit:
        return WorkLimit(
            f"Pattern {position} was not found within the work limit: nearly every proposal is turned down. "
            f"Loosen {loosening(self.part.constraints)}, or set a small max_length.",
            param="constraints",
        )

    def _build(self) -> Arrays:
        constraints = self.part.constraints
        n_rows = np.diff(self._data.length_starts)  # by length
        max_length = min(len(n_rows) - 1, self.weighting.max_length)
        kinds = [
            (row_length, length)
            for row_length in range(len(n_rows))
            for length in range(constraints.min_length, min(row_length, max_length) + 1)
        ]
        if not kinds:
            raise no_pattern(constraints)
        row_lengths, pattern_lengths = np.array(kinds).T.copy()
        n_subsets = [int(n_rows[row_length]) * math.comb(row_length, length) for row_length, length in kinds]
        light_weights = np.array(n_subsets, float)
        if self.weighting.summed:  # every item weighs 1
            light_weights *= pattern_lengths

        heavy, threshold = self._list_heavy(max_length, math.fsum(light_weights))
        any_light = threshold > self._min_support
        light_weights *= float((threshold - 1) ** (self._power - 1)) if any_light else 0.0
        running_weights = np.cumsum(np.concatenate([heavy.weights(), light_weights]))
        if not running_weights[-1]:
            raise no_pattern(constraints)
        return Choices(
            heavy_patterns=heavy.patterns().copy(),
            row_lengths=row_lengths,
            pattern_lengths=pattern_lengths,
            running_weights=running_weights,
            threshold=np.array([threshold]),
        )._asdict()

    def _list_heavy(self, max_length: int, light_weight: float) -> tuple[HeavyList, int]:
        """The heavy patterns and their threshold. `light_weight` is the sum of prior · support over all patterns.

        The commonest items come first, so the weight found grows quickly, and with it the threshold.
        """
        heavy = HeavyList(self.weighting, max_length)
        if self._power == 1 and self._min_support == 1:  # every proposal is accepted
            return heavy, self.dataset.n_rows + 1
        supports = self.dataset.supports
        is_earlier = np.zeros(len(supports), np.uint8)
        threshold = max(self._min_support, 2)
        heavy_weight = 0.0
        for item in np.argsort(-supports, kind="stable").tolist():
            if supports[item] < threshold:
                break
            rows = ItemRows(*rows_of_item(self._data.item_index, item, is_earlier))
            while supports[item] >= threshold:
                n_before = heavy.size
                if heavy.add_patterns_of(item, rows, threshold):
                    heavy_weight += math.fsum(heavy.weights(start=n_before))
                    break
                heavy.drop_below(threshold)
                if not heavy.enlarge() and heavy.size == n_before:  # only a higher threshold makes them fit
                    threshold = _raised(threshold)
            if supports[item] < threshold:
                break
            is_earlier[item] = 1
            while self._can_raise(threshold, light_weight, heavy_weight):
                threshold = _raised(threshold)
        heavy.drop_below(threshold)
        return heavy, threshold

    def _can_raise(self, threshold: int, light_weight: float, heavy_weight: float) -> bool:
        light_bound: float = (_raised(threshold) - 1) ** (self._power - 1) * light_weight
        return self._power > 1 and light_bound <= constants.LIGHT_PER_HEAVY * heavy_weight


def _raised(threshold: int) -> int:
    return threshold + 1 + threshold // constants.THRESHOLD_STEP_DIVISOR


@borrowing
def _draw(choices: Choices, data: _Data, scratch: _Scratch, request: Request, output: Output) -> ProgressFields:
    n_heavy, max_length = choices.heavy_patterns.shape
    rejects = len(data.factors.positives) > 1 or data.factors.min_support > 1
    n_drawn = steps = work = 0
    for position in request.positions:
        out = output.items[output.indptr[n_drawn] :]
        if work > request.slice_work or len(out) < max_length:
            break
        seek(scratch.random, pattern_key(request.seed, position), constants.COUNTED_RUN)
        length = own_work = 0
        while not length:
            steps += 1
            point = uniform(scratch.random) * choices.running_weights[-1]
            choice = np.searchsorted(choices.running_weights, point, side="right")
            if choice < n_heavy:
                length = _copy_heavy(choices.heavy_patterns[choice], out)
                break
            length = choices.pattern_lengths[choice - n_heavy]
            _propose_light(data, choices.row_lengths[choice - n_heavy], out[:length], scratch.random)
            if rejects:
                own_work += _PROPOSAL_WORK + count_support(
                    data.item_index, out[:length], scratch.by_class, scratch.block
                )
                if uniform(scratch.random) >= _acceptance(data.factors, scratch.by_class, choices.threshold[0]):
                    length = 0
            if own_work > request.pattern_work:
                return n_drawn, steps, work, True
        output.indptr[n_drawn + 1] = output.indptr[n_drawn] + length
        n_drawn += 1
        work += _PROPOSAL_WORK + own_work
    return n_drawn, steps, work, False


@inlined
def _copy_heavy(padded: np.ndarray, out: np.ndarray) -> int:
    length = 0
    for item in padded:
        out[length] = item
        length += item >= 0  # no `if`: the CPU could not predict it
    sort_run(out, 0, length)
    return length


@inlined
def _propose_light(data: _Data, row_length: int, pattern: np.ndarray, random: np.ndarray) -> None:
    """Any row of a length, and any subset of the pattern's size, all equally likely."""
    start = data.length_starts[row_length]
    n_rows = data.length_starts[row_length + 1] - start
    row = data.rows_by_length[start + uniform_below(random, n_rows)]
    n_taken = 0
    for k in range(row_length):
        if uniform(random) * (row_length - k) < len(pattern) - n_taken:
            pattern[n_taken] = data.item_index.indices[data.item_index.indptr[row] + k]
            n_taken += 1


@inlined
def _acceptance(factors: Factors, by_class: np.ndarray, threshold: int) -> float:
    """0 for a heavy pattern, which the list gives. Else the factors after the first, as a fraction of their bound."""
    if not is_frequent(factors, by_class) or rows_holding(factors, 0, by_class) >= threshold:
        return 0.0
    chance = 1.0
    for portion in factors.positives[1:]:
        chance *= rows_holding(factors, portion, by_class) / (threshold - 1)
    return chance
