"""The method `counted`, for very many short rows, where a plan of cells would not fit in memory.

*Heavy* patterns, whose support reaches a threshold τ, are listed with their weights. The others are proposed by the
two steps with one factor, in proportion to prior · support, and accepted with probability (support / (τ − 1))^(p − 1).
τ is raised as long as those proposals make up only a small share. Every constant here belongs to the sampler version.
"""

import math
from typing import NamedTuple

import numpy as np

from patternwell import wide
from patternwell.bits import sort_run
from patternwell.data.dataset import Dataset
from patternwell.data.index import BLOCK, Index, count_support, index_of
from patternwell.errors import WorkLimit
from patternwell.jit import borrowing, inlined
from patternwell.sampling.draw.randomness import pattern_key, seek, spot, uniform
from patternwell.sampling.draw.rejection import Request
from patternwell.sampling.methods import heavy
from patternwell.sampling.methods.source import PATTERN_WORK, SLICE_WORK, Arrays, PlanCache, no_pattern, plan_key
from patternwell.sampling.problem import loosening, min_rows
from patternwell.specs.sampling import Part

_MAX_HEAVY_ENTRIES = 2**24
#: What the proposals of light patterns may weigh, beside the heavy ones.
_LIGHT_SHARE = 1 / 32
_PROPOSAL_WORK = 200


class Split(NamedTuple):
    """One running total of weights: first the heavy patterns, then each pair of a row's and a pattern's length."""

    patterns: np.ndarray
    lengths: np.ndarray  # [pair, 2]
    running: np.ndarray
    threshold: np.ndarray  # one number


class _Light(NamedTuple):
    rows: np.ndarray  # by length
    starts: np.ndarray  # of each length among them
    power: int
    min_support: int


class Counted:
    def __init__(self, dataset: Dataset, part: Part, cache: PlanCache | None) -> None:
        self.part, self.plans_built, self._dataset, self._cache = part, 0, dataset, cache
        self._index, lengths = index_of(dataset), np.diff(dataset.indptr).astype(np.int8)
        starts = np.cumulative_sum(np.bincount(lengths), include_initial=True)
        power, min_support = (
            sum(factor.power for factor in part.product.factors),
            min_rows(part.constraints, dataset.n_rows),
        )
        self._light = _Light(np.argsort(lengths, kind="stable").astype(np.int32), starts, power, min_support)
        self._split: Split | None = None

    @property
    def nbytes(self) -> int:
        return self._light.rows.nbytes + sum(array.nbytes for array in self._split or ())

    def total_bound(self) -> wide.Wide:
        return wide.scaled(wide.UNIT, float(self._prepared().running[-1]))

    def draw(self, seed: int, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
        split = self._prepared()
        drawn, done, steps = np.full((len(positions), split.patterns.shape[1]), -1, np.int32), 0, 0
        counts, block = np.empty(len(self._index.class_words) - 1, np.int64), np.empty(BLOCK, np.uint64)
        while done < len(positions):
            request, random = Request(int(seed), positions[done:], PATTERN_WORK, SLICE_WORK), np.zeros(2, np.uint64)
            count, taken = _draw(split, self._light, self._index, request, drawn[done:], random, counts, block)
            if not count:
                raise WorkLimit(
                    "A pattern was not found within the work limit: nearly every proposal is turned down. "
                    f"Loosen {loosening(self.part.constraints)}, or set a small max_length.",
                    param="constraints",
                )
            done, steps = done + count, steps + taken
        return np.cumulative_sum((drawn >= 0).sum(axis=1), include_initial=True), drawn[drawn >= 0], steps

    def _prepared(self) -> Split:
        if self._split is None:
            key = plan_key(self.part, "counted", 0)
            self._split = Split(**(self._cache(key, self._build) if self._cache else self._build()))
        return self._split

    def _build(self) -> Arrays:
        self.plans_built += 1
        limits, n_rows, power = self.part.constraints, np.diff(self._light.starts), self._light.power
        width = min(len(n_rows) - 1, limits.max_length or len(n_rows))
        pairs = [(row, own) for row in range(len(n_rows)) for own in range(limits.min_length, min(row, width) + 1)]
        if not pairs:
            raise no_pattern(limits)
        lengths = np.array(pairs)
        light = self._priors(lengths[:, 1]) * [int(n_rows[row]) * math.comb(row, own) for row, own in pairs]
        found, threshold = self._list_heavy(width, math.fsum(light))
        light *= float((threshold - 1) ** (power - 1)) * (threshold > self._light.min_support)
        if not (running := np.cumsum(np.concatenate([self._weights(found, 0), light])))[-1]:
            raise no_pattern(limits)
        return Split(found.patterns[: found.size[0]].copy(), lengths, running, np.array([threshold]))._asdict()

    def _list_heavy(self, width: int, light_mass: float) -> tuple[heavy.Heavy, int]:
        """The commonest items come first, so the weight found grows quickly, and with it the threshold."""
        supports, power, found = self._dataset.supports, self._light.power, heavy.no_patterns(width)
        if power == 1 and self._light.min_support == 1:  # every proposal is accepted
            return found, self._dataset.n_rows + 1
        earlier, counts = np.zeros(len(supports), np.uint8), np.zeros(len(supports), np.int32)
        threshold, mass = max(self._light.min_support, 2), 0.0
        for item in np.argsort(-supports, kind="stable").tolist():
            rows = heavy.project(self._index, item, earlier) if supports[item] >= threshold else None
            while rows and supports[item] >= threshold:
                before = int(found.size[0])
                if heavy.extend(found, item, *rows, threshold, self.part.constraints.min_length, counts):
                    mass += math.fsum(self._weights(found, before))
                    break
                heavy.keep_from(found, threshold)
                if 2 * found.patterns.size <= _MAX_HEAVY_ENTRIES:
                    found = heavy.with_more_room(found)
                elif found.size[0] == before:
                    threshold += 1 + threshold // 8
            if supports[item] < threshold:
                break
            earlier[item] = 1
            while power > 1 and (threshold + threshold // 8) ** (power - 1) * light_mass <= _LIGHT_SHARE * mass:
                threshold += 1 + threshold // 8
        heavy.keep_from(found, threshold)
        return found, threshold

    def _priors(self, lengths: np.ndarray) -> np.ndarray:
        return lengths.astype(float) if self.part.product.prior.combine == "sum" else np.ones(len(lengths))

    def _weights(self, found: heavy.Heavy, start: int) -> np.ndarray:
        some = slice(start, found.size[0])
        weights = self._priors((found.patterns[some] >= 0).sum(axis=1))
        for _ in range(self._light.power):  # products round alike on every CPU, and powers do not
            weights *= found.supports[some]
        return weights


@borrowing
def _draw(
    split: Split,
    light: _Light,
    index: Index,
    request: Request,
    drawn: np.ndarray,
    random: np.ndarray,
    counts: np.ndarray,
    block: np.ndarray,
) -> tuple[int, int]:
    """Returns how many were drawn, or 0 if one met its work limit, and the number of proposals."""
    steps = spent = 0
    for at, position in enumerate(request.positions):
        if spent > request.slice_work:
            return at, steps
        pattern, work, length = drawn[at], 0, 0
        seek(random, pattern_key(request.seed, position), 1)
        while not length:
            choice, steps = np.searchsorted(split.running, uniform(random) * split.running[-1], side="right"), steps + 1
            if choice < len(split.patterns):
                for item in split.patterns[choice]:
                    pattern[length], length = item, length + (item >= 0)
                sort_run(pattern, 0, length)
                break
            row_length, length = split.lengths[choice - len(split.patterns)]
            _propose(light, index, row_length, pattern[:length], random)
            if light.power > 1 or light.min_support > 1:
                work += _PROPOSAL_WORK + count_support(index, pattern[:length], counts, block)
                length *= uniform(random) < _acceptance(light, counts.sum(), split.threshold[0])
            if work > request.pattern_work:
                return 0, steps
        pattern[length:], spent = -1, spent + _PROPOSAL_WORK + work
    return len(request.positions), steps


@inlined
def _propose(light: _Light, index: Index, row_length: int, pattern: np.ndarray, random: np.ndarray) -> None:
    """Any row of a length, and any subset of the pattern's size, all equally likely."""
    start, end = light.starts[row_length], light.starts[row_length + 1]
    row, taken = light.rows[start + spot(random, end - start)[0]], 0
    for k in range(row_length):
        if uniform(random) * (row_length - k) < len(pattern) - taken:
            pattern[taken], taken = index.indices[index.indptr[row] + k], taken + 1


@inlined
def _acceptance(light: _Light, support: int, threshold: int) -> float:
    chance = 1.0 if light.min_support <= support < threshold else 0.0
    for _ in range(light.power - 1):
        chance *= support / (threshold - 1)
    return chance
