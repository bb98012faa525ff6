"""A pattern's *cover*: the rows that hold it, as a bitset in which bit i is row i.

Covers come from the pattern language. What is computed from them alone works on every kind of data.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from patternwell.bits import ONE, list_bits, lowest_bit, popcount, unsigned
from patternwell.data.dataset import Dataset
from patternwell.errors import TooLarge
from patternwell.jit import borrowing, inlined, kernel
from patternwell.patterns.language import language_of, rows_of_descriptions
from patternwell.specs.languages import Description

MAX_BYTES = 2**30
#: With more classes than this, looking up each row's class is quicker than intersecting with each class's mask.
_MAX_MASKS = 32


class Covers(NamedTuple):
    bits: np.ndarray  # [pattern, word]
    supports: np.ndarray  # the number of rows in each cover


def covers_of(dataset: Dataset, starts: np.ndarray, codes: np.ndarray) -> Covers:
    """The covers of the patterns `codes[starts[k]:starts[k + 1]]`."""
    require_room(len(starts) - 1, dataset.n_words)
    bits = language_of(dataset).rows(starts, codes)
    return Covers(bits, _supports(bits))


def covers_of_descriptions(dataset: Dataset, descriptions: Sequence[Description]) -> Covers:
    """The covers of patterns that may come from another dataset. One with an unknown item is in no row."""
    require_room(len(descriptions), dataset.n_words)
    bits = rows_of_descriptions(dataset, descriptions)
    return Covers(bits, _supports(bits))


def require_room(n_bitsets: int, n_words: int) -> None:
    n_bytes = 8 * n_bitsets * n_words
    if n_bytes > MAX_BYTES:
        raise TooLarge(
            f"The rows of {n_bitsets:,} patterns or items would take {n_bytes >> 20:,} MB as bitsets, and the limit is "
            f"{MAX_BYTES >> 20:,}. Use a smaller sample."
        )


def supports_by_class(covers: Covers, classes: np.ndarray) -> np.ndarray:
    """One line for each cover and one column for each class. `classes` has each row's class, numbered from 0."""
    n_classes = int(classes.max(initial=0)) + 1
    counts = np.zeros((len(covers.bits), n_classes), np.int64)
    masks = class_masks(classes, n_classes) if n_classes <= _MAX_MASKS else np.empty((0, 0), np.uint64)
    _count_classes(covers.bits, classes, masks, counts)
    return counts


def class_masks(classes: np.ndarray, n_classes: int) -> np.ndarray:
    """For each class, the bitset of its rows."""
    padded = np.pad(classes, (0, -len(classes) % 64), constant_values=-1)
    masks = [np.packbits(padded == label, bitorder="little") for label in range(n_classes)]
    return np.stack(masks).view("<u8")


@borrowing
def _count_classes(bits: np.ndarray, classes: np.ndarray, masks: np.ndarray, counts: np.ndarray) -> None:
    """One kernel holds both ways, so that warming up on a few classes compiles the way for many too."""
    if len(masks):
        _count_under_masks(bits, masks, counts)
    else:
        _count_row_by_row(bits, classes, counts)


@borrowing
def _count_under_masks(bits: np.ndarray, masks: np.ndarray, counts: np.ndarray) -> None:
    for pattern in range(len(bits)):
        for label in range(len(masks)):
            counts[pattern, label] = count_shared(bits[pattern], masks[label])


@borrowing
def _count_row_by_row(bits: np.ndarray, classes: np.ndarray, counts: np.ndarray) -> None:
    for pattern in range(len(bits)):
        for w, word in enumerate(bits[pattern]):
            while word:
                row = 64 * w + lowest_bit(word)
                counts[pattern, unsigned(classes[unsigned(row)])] += 1
                word &= word - ONE


@kernel
def _supports(bits: np.ndarray) -> np.ndarray:
    supports = np.empty(len(bits), np.int64)
    for pattern in range(len(bits)):
        supports[pattern] = count_rows(bits[pattern])
    return supports


@kernel
def list_rows(covers: Covers) -> np.ndarray:
    """The rows of each cover, ascending, one cover after another."""
    rows = np.empty(covers.supports.sum(), np.int32)
    end = 0
    for bits in covers.bits:
        end = list_bits(bits, rows, end)
    return rows


@inlined
def intersect(one: np.ndarray, other: np.ndarray, out: np.ndarray) -> None:
    for w in range(len(out)):
        out[w] = one[w] & other[w]


@inlined
def remove_rows(bits: np.ndarray, gone: np.ndarray) -> None:
    for w in range(len(bits)):
        bits[w] &= ~gone[w]


@inlined
def count_rows(bits: np.ndarray) -> int:
    return count_shared(bits, bits)


@inlined
def count_shared(one: np.ndarray, other: np.ndarray) -> int:
    """The number of rows in both bitsets."""
    total = 0
    for w in range(len(one)):
        total += popcount(one[w] & other[w])
    return total


@inlined
def jaccard_distance(one: np.ndarray, other: np.ndarray, sum_of_supports: int) -> float:
    """1 − |intersection| / |union|, and 0 between two empty covers."""
    if sum_of_supports == 0:
        return 0.0
    n_shared = count_shared(one, other)
    return 1 - n_shared / (sum_of_supports - n_shared)


@borrowing
def distance_to_nearest(
    covers: Covers, count: int, bits: np.ndarray, support: int, close_enough: float, first_guess: int
) -> tuple[float, int]:
    """The least Jaccard distance from `bits` to the first `count` covers, and the position of that cover.

    The search starts at `first_guess`, and stops at any distance up to `close_enough`. With no covers, it gives 1.
    """
    least = 1.0
    nearest = first_guess
    for step in range(count):
        other = (first_guess + step) % count
        other_support = covers.supports[other]
        if min(support, other_support) < (1 - least) * max(support, other_support):
            continue  # their sizes alone keep them further apart
        distance = jaccard_distance(bits, covers.bits[other], support + other_support)
        if distance < least:
            least = distance
            nearest = other
        if least <= close_enough:
            break
    return least, nearest
