"""From the names and codes that a reader found to a dataset's canonical numbering."""

from collections.abc import Sequence

import numpy as np

from patternwell.bits import ZERO, bit, list_bits, sort_run, unsigned
from patternwell.data.report import Report
from patternwell.jit import borrowing, kernel
from patternwell.specs.names import clean


def note_near_twins(items: Sequence[str], report: Report) -> None:
    """Case and a final full stop can matter, so such items stay apart. But they are often typing errors."""
    first: dict[str, str] = {}
    twins = [
        (other, item)
        for item in items[:100_000]
        if (other := first.setdefault(item.casefold().rstrip("."), item)) != item
    ]
    if twins:
        pairs = "; ".join(f"{one!r} and {other!r}" for one, other in twins[:5])
        report.note(f"These items differ only in case or a final full stop, and were kept apart: {pairs}.")


def number_items(names: Sequence[str], codes: np.ndarray) -> tuple[tuple[str, ...], np.ndarray]:
    """The sorted names that occur, and each code's number among them, starting from the code -1."""
    cleaned = [
        clean(name) if count else "" for name, count in zip(names, occurrences(codes, len(names)).tolist(), strict=True)
    ]
    items = tuple(sorted(set(cleaned) - {""}))
    numbers = {item: number for number, item in enumerate(items)}
    return items, np.array([-1, *(numbers.get(name, -1) for name in cleaned)], np.int32)


@kernel
def occurrences(codes: np.ndarray, n_codes: int) -> np.ndarray:
    """`np.bincount` without its copy to 64 bits, and passing over the code -1."""
    counts = np.zeros(n_codes + 1, np.int64)
    for code in codes:
        counts[np.uint32(code + 1)] += 1
    return counts[1:]


def tidy_rows(
    indptr: np.ndarray, codes: np.ndarray, numbers: np.ndarray, n_items: int
) -> tuple[np.ndarray, np.ndarray]:
    """Renumber each row, sort it and drop its repeats, within `codes` itself."""
    ends = np.zeros(len(indptr), np.int64)
    _tidy(indptr, codes, numbers, np.zeros(n_items // 64 + 1, np.uint64), ends)
    return ends, codes[: ends[-1]] if 2 * ends[-1] > len(codes) else codes[: ends[-1]].copy()


@borrowing
def _tidy(indptr: np.ndarray, codes: np.ndarray, numbers: np.ndarray, marks: np.ndarray, ends: np.ndarray) -> None:
    end = 0
    for row in range(len(indptr) - 1):
        start = end
        for code in codes[indptr[row] : indptr[row + 1]]:
            number = codes[unsigned(end)] = numbers[np.uint32(code + 1)]
            end += number >= 0
        own = codes[start:end]
        if len(marks) <= 8:  # a bitset sorts few items faster than comparing does
            for w in range(len(marks)):
                word = ZERO
                for at in range(len(own)):
                    word |= bit(own[at]) if own[at] >> 6 == w else ZERO
                marks[w] = word
            end = list_bits(marks, codes, start)
        elif len(own):
            sort_run(codes, start, end)
            end = start + 1
            for number in own[1:]:
                codes[end] = number
                end += number != codes[end - 1]
        ends[row + 1] = end
