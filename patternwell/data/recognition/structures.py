"""Text whose lines have a syntax of their own: SPMF with values or timestamps, and LIBSVM with several labels."""

import re

from patternwell.data.readers.libsvm import without_counts
from patternwell.data.readers.spmf import has_sections

_ITEMS = rb"\d+(?: +\d+)*"
_NUMBER = rb"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?"
_WITH_VALUES = re.compile(rb"(%b) *: *(%b) *: *(%b(?: +%b)*)(?: *[:|] *\d+)?" % (_ITEMS, *[_NUMBER] * 3))
_WITH_TIME = re.compile(rb"%b *\| *\d+" % _ITEMS)
_WITH_LABELS = re.compile(rb"(?:(?:[^\s:,]+,)*[^\s:,]+\s+)?(?:\d+:[^\s:,;]+\s*)+|(?:\d+,)*\d+")


def _first_lines(text: bytes) -> list[bytes]:
    lines = map(bytes.strip, text[: 2**16].split(b"\n", 400)[:-1])
    return [line for line in lines if line and line[:1] not in b"#%@"][:100]


def is_spmf_itemsets(text: bytes) -> bool:
    """A line with one item, such as 12:30:45 or 7|9, could be a time or two cells, so it must show more."""
    if not has_sections(text[: 2**20]):
        return False
    lines = _first_lines(text)
    if timed := [line for line in lines if _WITH_TIME.fullmatch(line)]:
        return len(timed) == len(lines) and any(len(line.partition(b"|")[0].split()) > 1 for line in lines)
    n_consistent = 0
    for found in filter(None, map(_WITH_VALUES.fullmatch, lines)):
        items, total, values = found[1].split(), found[2], found[3].split()
        n_consistent += len(items) == len(values) and (len(items) > 1 or values == [total])
    return 2 * n_consistent > len(lines)


def is_multilabel_libsvm(text: bytes) -> bool:
    if b"," not in text[: 2**16] or b":" not in text[: 2**16]:
        return False
    lines = _first_lines(without_counts(text[: 2**16]))
    if not all(map(_WITH_LABELS.fullmatch, lines)):
        return False
    has_several = any(re.match(rb"[^\s:]+,[^\s:]+\s+\d+:[\d.e+-]+\s+\d+:", line) for line in lines)
    is_plain = all(re.fullmatch(rb"[\d,]*(\s+\d+:\d)*", line) for line in lines) and any(b":" in line for line in lines)
    return has_several or is_plain
