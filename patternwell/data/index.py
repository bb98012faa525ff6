"""Which rows hold each item: the index that counts a pattern's support."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from patternwell.bits import ZERO, bit, contains, popcount, unsigned
from patternwell.data.dataset import Dataset
from patternwell.jit import borrowing, inlined, kernel

BLOCK = 512  # words that are intersected at a time, to stay in the first-level cache


class Index(NamedTuple):
    """An item in one row of 64 or more has a bitset. The others have a list, so space stays linear.

    In a bitset the rows are grouped by class, and each class starts a new word.
    """

    indptr: np.ndarray
    indices: np.ndarray
    classes: np.ndarray  # of each row
    places: np.ndarray  # each row's bit
    class_words: np.ndarray  # class c has the words class_words[c] to class_words[c + 1]
    bitset_of: np.ndarray  # an item's line in `bitsets`, or -1
    bitsets: np.ndarray
    list_starts: np.ndarray
    lists: np.ndarray


_INDEXES: WeakKeyDictionary[Dataset, Index] = WeakKeyDictionary()
_INDEXES_IN_ROW_ORDER: WeakKeyDictionary[Dataset, Index] = WeakKeyDictionary()


def index_of(dataset: Dataset) -> Index:
    if dataset not in _INDEXES:
        _INDEXES[dataset] = _build(dataset, dataset.classes)
    return _INDEXES[dataset]


def index_in_row_order(dataset: Dataset) -> Index:
    """The index that the rows would have without their labels: bit i of a bitset is row i."""
    if not (dataset.target and dataset.target.info.classes):
        return index_of(dataset)
    if dataset not in _INDEXES_IN_ROW_ORDER:
        _INDEXES_IN_ROW_ORDER[dataset] = _build(dataset, np.zeros(dataset.n_rows, np.int32))
    return _INDEXES_IN_ROW_ORDER[dataset]


def _build(dataset: Dataset, classes: np.ndarray) -> Index:
    class_words = np.concatenate([[0], np.cumsum((np.bincount(classes, minlength=1) + 63) // 64)])
    dense = dataset.supports * 64 >= dataset.n_rows
    list_starts = np.concatenate([[0], np.cumsum(np.where(dense, 0, dataset.supports))])
    index = Index(
        dataset.indptr,
        dataset.indices,
        classes,
        np.empty(dataset.n_rows, np.int64),
        class_words,
        np.where(dense, np.cumsum(dense) - 1, -1),
        np.zeros((int(dense.sum()), class_words[-1]), np.uint64),
        list_starts,
        np.empty(list_starts[-1], np.int32),
    )
    _fill(index, class_words * 64, list_starts.copy())
    return index


@borrowing
def _fill(index: Index, next_place: np.ndarray, next_entry: np.ndarray) -> None:
    for row in range(len(index.places)):
        place = index.places[row] = next_place[index.classes[row]]
        next_place[index.classes[row]] += 1
        for item in index.indices[index.indptr[row] : index.indptr[row + 1]]:
            if index.bitset_of[item] >= 0:
                index.bitsets[index.bitset_of[item], place >> 6] |= bit(place)
            else:
                index.lists[next_entry[item]] = row
                next_entry[item] += 1


@kernel
def holders(index: Index, item: int) -> np.ndarray:
    """The rows that hold an item, ascending."""
    if index.bitset_of[item] < 0:
        return index.lists[index.list_starts[item] : index.list_starts[item + 1]]
    words, found = index.bitsets[index.bitset_of[item]], 0
    for word in words:
        found += popcount(word)
    rows, found = np.empty(found + 1, np.int32), 0
    for row, place in enumerate(index.places):
        rows[unsigned(found)], found = row, found + (words[unsigned(place >> 6)] & bit(place) != 0)
    return rows[:found]


@inlined
def rarest_listed(index: Index, pattern: np.ndarray, but: int) -> int:
    """The pattern's item with the shortest list, or -1 if all have bitsets."""
    rarest, fewest = -1, 1 << 62
    for item in pattern:
        size = index.list_starts[item + 1] - index.list_starts[item]
        if index.bitset_of[item] < 0 and size < fewest and item != but:
            rarest, fewest = item, size
    return rarest


@inlined
def holds_the_rest(index: Index, row: int, pattern: np.ndarray, first: int, second: int) -> bool:
    """Whether a row that is in the lists of `first` and `second` holds the whole pattern."""
    for item in pattern:
        if index.bitset_of[item] >= 0:
            if not index.bitsets[index.bitset_of[item], index.places[row] >> 6] & bit(index.places[row]):
                return False
        elif (
            item != first
            and item != second
            and not contains(index.indices, index.indptr[row], index.indptr[row + 1], item)
        ):
            return False
    return True


@borrowing
def write_rows(index: Index, pattern: np.ndarray, bitset: np.ndarray) -> None:
    """Set the bits of the rows that hold a pattern, and clear the others."""
    rarest = rarest_listed(index, pattern, -1)
    if rarest >= 0:
        bitset[:] = ZERO
        for row in index.lists[index.list_starts[rarest] : index.list_starts[rarest + 1]]:
            if holds_the_rest(index, row, pattern, rarest, rarest):
                bitset[index.places[row] >> 6] |= bit(index.places[row])
    elif len(pattern):
        bitset[:] = ~ZERO
        for item in pattern:
            words = index.bitsets[index.bitset_of[item]]
            for w in range(len(bitset)):
                bitset[w] &= words[w]
    else:
        bitset[:] = ZERO
        for place in index.places:
            bitset[place >> 6] |= bit(place)


@borrowing
def count_support(index: Index, pattern: np.ndarray, counts: np.ndarray, block: np.ndarray) -> int:
    """Count the rows of each class that contain a non-empty pattern.

    Returns the work done. The sampler plans by it, so seeded streams depend on the exact figure.
    """
    counts[:] = 0
    rarest = rarest_listed(index, pattern, -1)
    if rarest >= 0:
        at, end = index.list_starts[rarest], index.list_starts[rarest + 1]
        work, second = 10 * (end - at), rarest_listed(index, pattern, rarest)
        if second < 0 or index.list_starts[second + 1] - index.list_starts[second] > 8 * (end - at):
            second = rarest
        other, other_end = index.list_starts[second], index.list_starts[second + 1]
        while at < end and other < other_end:  # walking a second list is quicker than looking into each row
            row, theirs = index.lists[unsigned(at)], index.lists[unsigned(other)]
            if row == theirs and holds_the_rest(index, row, pattern, rarest, second):
                counts[index.classes[row]] += 1
            at, other = at + (row <= theirs), other + (theirs <= row)
        return work
    for group in range(len(counts)):
        for start in range(index.class_words[group], index.class_words[group + 1], BLOCK):
            size = min(BLOCK, index.class_words[group + 1] - start)
            for w in range(size):
                block[w] = ~ZERO
            for item in pattern:
                words = index.bitsets[index.bitset_of[item], start:]
                for w in range(size):
                    block[w] &= words[w]
            total = 0
            for w in range(size):
                total += popcount(block[w])
            counts[group] += total
    return len(pattern) * (4 * len(counts) + index.class_words[-1] // 8)


@kernel
def class_supports(index: Index, indptr: np.ndarray, items: np.ndarray) -> np.ndarray:
    """One line for each pattern, one column for each class."""
    counts = np.empty((len(indptr) - 1, len(index.class_words) - 1), np.int64)
    block = np.empty(BLOCK, np.uint64)
    for at in range(len(counts)):
        count_support(index, items[indptr[at] : indptr[at + 1]], counts[at], block)
    return counts
