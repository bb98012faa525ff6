"""A set of rows as a mask of booleans, and as a bitset of 64-bit words in which bit i is row i."""

import numpy as np


def as_bitset(mask: np.ndarray) -> np.ndarray:
    bitset = np.zeros(-(-len(mask) // 64), np.uint64)
    packed = np.packbits(mask, bitorder="little")
    bitset.view(np.uint8)[: len(packed)] = packed
    return bitset


def as_mask(bitset: np.ndarray) -> np.ndarray:
    """It covers whole words."""
    return np.unpackbits(bitset.view(np.uint8), bitorder="little").view(bool)
