"""From the names and codes that a reader found to a dataset's canonical numbering."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from patternwell.bits import ZERO, bit, list_bits, sort_run
from patternwell.jit import kernel


def clean(name: str) -> str:
    """Names that look the same are the same: no spaces around them, and accents composed."""
    return unicodedata.normalize("NFC", name).strip()


def number_items(names: Sequence[str], codes: np.ndarray) -> tuple[tuple[str, ...], np.ndarray]:
    """The sorted names that occur, and each code's number among them. A last entry maps the code -1."""
    cleaned = [
        clean(name) if count else "" for name, count in zip(names, occurrences(codes, len(names)).tolist(), strict=True)
    ]
    items = tuple(sorted(set(cleaned) - {""}))
    numbers = {item: number for number, item in enumerate(items)}
    return items, np.array([*(numbers.get(name, -1) for name in cleaned), -1], np.int32)


@kernel
def occurrences(codes: np.ndarray, n_codes: int) -> np.ndarray:
    """`np.bincount` without its copy to 64 bits, and passing over the code -1."""
    counts = np.zeros(n_codes + 1, np.int64)
    for code in codes:
        counts[np.uint32(code + 1)] += 1
    return counts[1:]


@kernel
def tidy_rows(
    indptr: np.ndarray, codes: np.ndarray, numbers: np.ndarray, n_items: int
) -> tuple[np.ndarray, np.ndarray]:
    """Renumber each row, sort it and drop its repeats."""
    ends, indices = np.zeros(len(indptr), np.int64), np.empty(len(codes), np.int32)
    marks = np.zeros((n_items + 63) // 64, np.uint64)
    end = 0
    for row in range(len(indptr) - 1):
        start, rising, last = end, True, -1
        for code in codes[indptr[row] : indptr[row + 1]]:
            number = indices[np.uint64(end)] = numbers[code]
            if number >= 0:
                rising, last, end = rising & (number > last), number, end + 1
        if not rising and len(marks) <= 4 * (end - start):  # a bitset sorts few items faster than comparing does
            for number in indices[start:end]:
                marks[number >> 6] |= bit(number)
            end = list_bits(marks, indices, start)
            marks[:] = ZERO
        elif not rising:
            sort_run(indices, start, end)
            unsorted_end, end = end, start + 1
            for number in indices[start + 1 : unsorted_end]:
                indices[end] = number
                end += number != indices[end - 1]
        ends[row + 1] = end
    return ends, indices[:end]
