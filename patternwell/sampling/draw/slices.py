"""Drawing in slices of bounded work. A kernel heeds no signal, so it must return to Python now and then."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from patternwell.errors import WorkLimit

#: A pattern that takes more work than this ends the request. It is never skipped: that would bias the stream.
PATTERN_WORK = 2**31
#: A kernel returns after about this much work. No pattern depends on where it pauses.
SLICE_WORK = 2**27


class Request(NamedTuple):
    """What one call of a kernel should draw."""

    seed: int
    positions: np.ndarray  # in the stream, ascending
    pattern_work: int  # give up on a pattern after this much
    slice_work: int  # return after this much, between blocks of patterns
    block_work: int  # cut a block short once its finished patterns have taken this much


class Output(NamedTuple):
    """Where a kernel writes. Its k-th pattern goes to `items[indptr[k]:]`, and it sets `indptr[k + 1]`."""

    indptr: np.ndarray
    items: np.ndarray


class Progress(NamedTuple):
    """What one call of a kernel did."""

    n_drawn: int
    steps: int  # of those patterns
    work: int  # of those patterns, without thinning
    gave_up: bool  # whether the next pattern met its work limit


#: A kernel returns them as a plain tuple: numba crashes if Ctrl-C comes while it makes a NamedTuple for Python.
ProgressFields = tuple[int, int, int, bool]


class Drawn(NamedTuple):
    """Pattern k is `items[indptr[k] : indptr[k + 1]]`."""

    indptr: np.ndarray
    items: np.ndarray
    steps: int  # the proposals that were made for all of them


def empty_output(n_patterns: int, n_items: int) -> Output:
    return Output(np.zeros(n_patterns + 1, np.int64), np.empty(n_items, np.int32))


def draw_in_slices(
    draw_slice: Callable[[Request, Output], ProgressFields],
    seed: int,
    positions: np.ndarray,
    *,
    max_length: int,
    work_limit_error: Callable[[int], WorkLimit],
) -> Drawn:
    """Call `draw_slice` until every position has its pattern.

    It may stop early, and must when less than `max_length` is left of the output's items. `work_limit_error` words the
    error for the position of a pattern that it gave up on.
    """
    n = len(positions)
    spare = max_length * max(min(n, 256, 2**20 // max_length), 1)
    indptr, items = empty_output(n, spare)
    n_drawn = steps = 0
    while n_drawn < n:
        n_items = indptr[n_drawn]
        if len(items) - n_items < max_length:
            expected = int(n_items / n_drawn * n * 1.1)
            larger = np.empty(expected + spare, np.int32)
            larger[:n_items] = items[:n_items]
            items = larger
        request = Request(
            int(seed), positions[n_drawn:], pattern_work=PATTERN_WORK, slice_work=SLICE_WORK, block_work=SLICE_WORK
        )
        progress = Progress(*draw_slice(request, Output(indptr[n_drawn:], items)))
        n_drawn += progress.n_drawn
        steps += progress.steps
        if progress.gave_up:
            raise work_limit_error(int(positions[n_drawn]))
    return Drawn(indptr, items[: indptr[n]], steps)
