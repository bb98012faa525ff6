"""An xlsx or ods file with cells far apart. Its parser allocates the rectangle around them, so the gaps are closed."""

import io
import re
import zipfile
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from string import ascii_uppercase

import numpy as np

from patternwell.data.limits import check_cells

#: The place of a row, of a cell, or of a range such as that of merged cells.
_PLACE = re.compile(rb'(<[\w:]+[^<>]*?\s(r|ref)=")([A-Z]{0,3})(\d{1,7})(?::([A-Z]{1,3})(\d{1,7}))?"')
_FAR_COLUMN = re.compile(rb' r="([A-Z]{2,3})\d')
ODS_CONTENT = "content.xml"
#: In ods, rows and cells have no places. A run of equal ones is written once, with its length.
_ODS_SHEET = re.compile(rb"(?s)<table:table[ >].*?</table:table>")
_ODS_ROW = re.compile(rb"(?s)<table:table-row\b([^>]*?)(?:/>|>(.*?)</table:table-row>)")
_ODS_CELL = re.compile(rb"(?s)<table:(?:covered-)?table-cell\b([^>]*?)(?:/>|>(.*?)</table:(?:covered-)?table-cell>)")
_ODS_RUN = re.compile(rb'(?<=-repeated=")\d{1,9}')
_ODS_LONG_RUN = re.compile(rb'-repeated="\d{3}')
#: Past the last row that the parser reads.
_ODS_END = 2**20 + 1
#: The parser needs this file, which as a hidden one is not among the members.
_RELATIONS = "_rels/.rels"
#: A rectangle of so many cells is no burden, however few of them are filled.
_SMALL_AREA = 2**18
#: The parser's cell is as large as so many numbers.
_NUMBERS_IN_A_CELL = 4


def without_gaps(data: bytes, members: Mapping[str, bytes], max_bytes: int) -> tuple[bytes, np.ndarray | None]:
    """The workbook, in which each gap is one blank row or column; and by row number, the number that it had."""
    if ODS_CONTENT in members:
        return _ods_without_gaps(data, members, max_bytes)
    sheets = {name: xml for name, xml in members.items() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name)}
    if all(_area(xml) <= max(_SMALL_AREA, len(xml) // 2) for xml in sheets.values()):
        return data, None
    rows, columns = _kept_lines([_used_lines(xml) for xml in sheets.values()], max_bytes)

    def place(letters: bytes, digits: bytes) -> bytes:
        column = _letters(bisect_right(columns, _number(letters))) if letters else b""
        return b"%b%d" % (column, bisect_right(rows, int(digits)))

    def moved(found: re.Match[bytes]) -> bytes:
        end = b":" + place(found[5], found[6]) if found[5] else b""
        return found[1] + place(found[3], found[4]) + end + b'"'

    changed = {name: _PLACE.sub(moved, xml) for name, xml in sheets.items()}
    return _packed(data, {**members, **changed}), np.array([0, *rows])


def _ods_without_gaps(data: bytes, members: Mapping[str, bytes], max_bytes: int) -> tuple[bytes, np.ndarray | None]:
    xml = members[ODS_CONTENT]
    if not _ODS_LONG_RUN.search(xml):
        return data, None
    rows, columns = _kept_lines([_used_ods_lines(sheet) for sheet in _ODS_SHEET.findall(xml)], max_bytes)

    def shortened_sheet(sheet: re.Match[bytes]) -> bytes:
        with_short_rows = _ODS_ROW.sub(lambda row: _shortened(row[0], _ODS_CELL, columns), sheet[0])
        return _shortened(with_short_rows, _ODS_ROW, rows)

    return _packed(data, {**members, ODS_CONTENT: _ODS_SHEET.sub(shortened_sheet, xml)}), np.array([0, *rows])


def _runs(xml: bytes, element: re.Pattern[bytes]) -> Iterator[tuple[re.Match[bytes], range]]:
    """The rows of a sheet or the cells of a row, each with the numbers that it stands for."""
    start = 1
    for found in element.finditer(xml):
        length = _ODS_RUN.search(found[1])
        stop = start + (int(length[0]) if length else 1)
        yield found, range(min(start, _ODS_END), min(stop, _ODS_END))
        start = stop


def _used_ods_lines(sheet: bytes) -> tuple[set[int], set[int]]:
    rows: set[int] = set()
    columns: set[int] = set()
    for row, row_numbers in _runs(sheet, _ODS_ROW):
        filled = [numbers for cell, numbers in _runs(row[0], _ODS_CELL) if cell[2] or b"value-type" in cell[1]]
        if filled:
            rows.update(row_numbers)
            columns.update(*filled)
    return rows, columns


def _shortened(xml: bytes, element: re.Pattern[bytes], kept: list[int]) -> bytes:
    """Each run of rows or cells with only those that are kept."""
    parts = []
    end = 0
    for found, numbers in _runs(xml, element):
        parts.append(xml[end : found.start()])
        end = found.end()
        if length := bisect_left(kept, numbers.stop) - bisect_left(kept, numbers.start):
            attributes = _ODS_RUN.sub(b"%d" % length, found[1])
            parts += [xml[found.start() : found.start(1)], attributes, xml[found.end(1) : end]]
    return b"".join([*parts, xml[end:]])


def _kept_lines(used: list[tuple[set[int], set[int]]], max_bytes: int) -> tuple[list[int], list[int]]:
    """The rows and the columns to keep, given those that each sheet uses."""
    rows = _with_one_blank(row for own_rows, _ in used for row in own_rows)
    columns = _with_one_blank(column for _, own_columns in used for column in own_columns)
    for own_rows, own_columns in used:
        height = bisect_right(rows, max(own_rows, default=0))
        width = bisect_right(columns, max(own_columns, default=0))
        check_cells(height, width, max_bytes // _NUMBERS_IN_A_CELL)
    return rows, columns


def _packed(data: bytes, members: Mapping[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as original, zipfile.ZipFile(packed, "w") as book:
        for name, content in members.items():
            book.writestr(name, content)
        if _RELATIONS in original.namelist():
            book.writestr(_RELATIONS, original.read(_RELATIONS))
    return packed.getvalue()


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
