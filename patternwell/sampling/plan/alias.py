"""Alias tables, which draw one of many weighted choices in constant time."""

import numpy as np

from patternwell.jit import borrowing, inlined
from patternwell.sampling.draw.randomness import uniform_point


@inlined
def pick(slots: np.ndarray, start: int, size: int, random: np.ndarray) -> tuple[int, float]:
    """Draw from the table `slots[start : start + size]`: the choice and its root."""
    at, fraction = uniform_point(random, size)
    slot = slots[np.uint64(start + at)]
    side = np.uint64(fraction >= slot.keep)
    return slot.choice[side], slot.root[side]


@borrowing
def pair_up(slots: np.ndarray, stacks: np.ndarray) -> None:
    """Turn slots into an alias table, by Vose's method. `keep` comes in as the weight of each slot's first choice.

    `stacks` is room for two stacks: the light slots from its start, and the heavy ones from `len(slots)` down.
    """
    total = 0.0
    for slot in slots:
        total += slot.keep
    light_end = 0
    heavy_start = len(slots)
    for at, slot in enumerate(slots):
        slot.keep *= len(slots) / total
        slot.choice[1] = slot.choice[0]
        slot.root[1] = slot.root[0]
        is_light = slot.keep < 1  # used without `if`: the CPU could not predict it
        stacks[light_end if is_light else heavy_start - 1] = at
        light_end += is_light
        heavy_start -= not is_light
    while light_end and heavy_start < len(slots):
        light_end -= 1
        light = slots[stacks[light_end]]
        heavy = slots[stacks[heavy_start]]
        light.choice[1] = heavy.choice[0]
        light.root[1] = heavy.root[0]
        heavy.keep = (heavy.keep + light.keep) - 1
        if heavy.keep < 1:
            stacks[light_end] = stacks[heavy_start]
            light_end += 1
            heavy_start += 1
