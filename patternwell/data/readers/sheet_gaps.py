"""An xlsx file with cells far apart. Its parser allocates the rectangle around them, so the gaps are closed first."""

import io
import re
import zipfile
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from functools import cache
from string import ascii_uppercase

import numpy as np

from patternwell.data.limits import check_cells

#: The place of a row, of a cell, or of a range such as that of merged cells.
_PLACE = re.compile(rb'(<[\w:]+[^<>]*?\s(r|ref)=")([A-Z]{0,3})(\d{1,7})(?::([A-Z]{1,3})(\d{1,7}))?"')
_FAR_COLUMN = re.compile(rb' r="([A-Z]{2,3})\d')
#: The parser needs this file, which as a hidden one is not among the members.
_RELATIONS = "_rels/.rels"
#: A rectangle of so many cells is no burden, however few of them are filled.
_SMALL_AREA = 2**18
#: The parser's cell is as large as so many numbers.
_NUMBERS_IN_A_CELL = 4


def without_gaps(data: bytes, members: Mapping[str, bytes], max_bytes: int) -> tuple[bytes, np.ndarray | None]:
    """The workbook, in which each gap is one blank row or column; and by row number, the number that it had."""
    sheets = {name: xml for name, xml in members.items() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name)}
    if all(_area(xml) <= max(_SMALL_AREA, len(xml) // 2) for xml in sheets.values()):
        return data, None
    used = [_used_lines(xml) for xml in sheets.values()]
    rows = _with_one_blank(row for own_rows, _ in used for row in own_rows)
    columns = _with_one_blank(column for _, own_columns in used for column in own_columns)
    for own_rows, own_columns in used:
        height = bisect_right(rows, max(own_rows, default=0))
        width = bisect_right(columns, max(own_columns, default=0))
        check_cells(height, width, max_bytes // _NUMBERS_IN_A_CELL)

    def place(letters: bytes, digits: bytes) -> bytes:
        column = _letters(bisect_right(columns, _number(letters))) if letters else b""
        return b"%b%d" % (column, bisect_right(rows, int(digits)))

    def moved(found: re.Match[bytes]) -> bytes:
        end = b":" + place(found[5], found[6]) if found[5] else b""
        return found[1] + place(found[3], found[4]) + end + b'"'

    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as original, zipfile.ZipFile(packed, "w") as book:
        for name, content in members.items():
            book.writestr(name, _PLACE.sub(moved, content) if name in sheets else content)
        if _RELATIONS in original.namelist():
            book.writestr(_RELATIONS, original.read(_RELATIONS))
    return packed.getvalue(), np.array([0, *rows])


def _area(xml: bytes) -> int:
    """At least that of the rectangle from A1 to the last row and the last column."""
    last = re.match(rb' r="[A-Z]*(\d{1,7})', xml[max(xml.rfind(b' r="'), 0) :][:20])
    width = max(map(_number, set(_FAR_COLUMN.findall(xml))), default=len(ascii_uppercase))
    return int(last[1]) * width if last else 0


def _used_lines(xml: bytes) -> tuple[set[int], set[int]]:
    rows = set()
    columns = set()
    for found in _PLACE.finditer(xml):
        if found[2] == b"r":
            rows.add(int(found[4]))
            columns.add(_number(found[3]))
    return rows, columns


def _with_one_blank(used: Iterable[int]) -> list[int]:
    """The used rows or columns, and the one before each."""
    return sorted({kept for number in used for kept in (number - 1, number) if kept > 0})


@cache
def _number(letters: bytes) -> int:
    """A is 1, and AA is 27."""
    return _number(letters[:-1]) * 26 + letters[-1] - ord("A") + 1 if letters else 0


@cache
def _letters(number: int) -> bytes:
    before, last = divmod(number - 1, 26)
    return _letters(before) + ascii_uppercase[last].encode() if number else b""
