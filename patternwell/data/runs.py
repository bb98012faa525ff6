"""Runs of entries in one array: run i is `entries[starts[i]:starts[i + 1]]`."""

import numpy as np
from numpy.typing import ArrayLike

from patternwell.errors import InvalidSpec


def selection(wanted: ArrayLike, count: int) -> np.ndarray:
    """A user's mask over `count` things, or positions among them, checked. Negative positions count from the end."""
    chosen = np.asarray(wanted)
    if chosen.dtype == bool:
        if chosen.shape != (count,):
            raise InvalidSpec(f"A mask needs {count:,} entries, and this one has {chosen.size:,}.")
        return chosen
    if chosen.ndim != 1 or (len(chosen) and chosen.dtype.kind not in "iu"):
        raise InvalidSpec("Give a list of positions, which are whole numbers, or a mask of booleans.")
    outside = chosen[(chosen < -count) | (chosen >= count)]
    if len(outside):
        raise InvalidSpec(f"There is no position {outside[0]} among {count:,}. Positions count from 0.")
    positions = chosen.astype(np.int64)
    return np.where(positions < 0, positions + count, positions)


def taken_runs(starts: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The new starts of the wanted runs, and their entries: a mask for a mask, and positions for positions."""
    lengths = np.diff(starts)
    new_starts = np.cumulative_sum(lengths[wanted], include_initial=True)
    if wanted.dtype == bool:
        return new_starts, np.repeat(wanted, lengths)
    shifts = starts[wanted] - new_starts[:-1]
    return new_starts, np.arange(new_starts[-1]) + np.repeat(shifts, lengths[wanted])
