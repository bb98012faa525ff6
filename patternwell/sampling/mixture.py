"""Drawing from a mixture. Each position picks its component once, so every retry stays within it."""

from collections.abc import Sequence

import numpy as np

from patternwell.jit import kernel
from patternwell.sampling import constants
from patternwell.sampling.draw.randomness import pattern_key, seek, uniform
from patternwell.sampling.draw.slices import Drawn
from patternwell.sampling.methods.interface import Method


def draw_mixture(components: Sequence[Method], seed: int, positions: np.ndarray) -> Drawn:
    if len(components) == 1:
        return components[0].draw(seed, positions)
    for component in components:  # an empty component is an error, whether or not this range picks it
        component.total_bound()
    picks = _pick_components(seed, positions, np.cumsum([component.part.weight for component in components]))
    by_component = [component.draw(seed, positions[picks == k]) for k, component in enumerate(components)]

    lengths = np.zeros(len(positions), np.int64)
    for k, drawn in enumerate(by_component):
        lengths[picks == k] = np.diff(drawn.indptr)
    owners = np.repeat(picks, lengths)
    items = np.empty(len(owners), np.int32)
    for k, drawn in enumerate(by_component):
        items[owners == k] = drawn.items
    indptr = np.cumulative_sum(lengths, include_initial=True)
    return Drawn(indptr, items, steps=sum(drawn.steps for drawn in by_component))


@kernel
def _pick_components(seed: int, positions: np.ndarray, running_weights: np.ndarray) -> np.ndarray:
    picks = np.zeros(len(positions), np.int8)
    random = np.zeros(2, np.uint64)
    for at, position in enumerate(positions):
        seek(random, pattern_key(seed, position), constants.COMPONENT_RUN)
        point = uniform(random) * running_weights[-1]
        for boundary in running_weights[:-1]:
            if boundary <= point:
                picks[at] += 1
    return picks
