"""A table's columns as numbers or as coded texts, each parsed once."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import polars as pl

from patternwell.data.tables.encoding import Coded, coded
from patternwell.data.tables.numbers import Readings, read_numbers, read_plain_numbers
from patternwell.data.tables.table import Table, as_text
from patternwell.specs.markers import Markers

_Result = TypeVar("_Result")
#: From so many rows on, columns are shared among threads. From so many columns on, texts are parsed together.
_MANY_ROWS = 50_000
_MANY_COLUMNS = 50
_CELLS_AT_ONCE = 2**19


class ParsedTable:
    """Recognition parses columns to weigh the evidence, and the reader then finds them here."""

    def __init__(self, table: Table, missing: Sequence[str] | None) -> None:
        self.table = table
        self.markers = Markers(missing, list(table.names))
        self._numbers: dict[str, tuple[tuple[str, ...], Readings, pl.Series]] = {}
        self._texts: dict[str, tuple[tuple[str, ...], Coded]] = {}
        self._plain: dict[str, Readings] = {}

    def parse_together(self, names: Sequence[str]) -> None:
        """Find the columns of text that hold plain numbers, at a cost for each cell and none for each column."""
        cells = (self.table.cells(name) for name in names if name not in self.table.sparse)
        texts = [one for one in cells if one.dtype == pl.String and not self.markers.has_own(one.name)]
        texts = [one for one in texts if one.name not in self.table.number_cells]
        height = self.table.frame.height
        if len(texts) < _MANY_COLUMNS or height >= _MANY_ROWS:
            return
        step = _CELLS_AT_ONCE // height
        for start in range(0, len(texts), step):
            self._plain |= read_plain_numbers(texts[start : start + step], self.markers.of(None, numeric=True))

    def is_plain(self, name: str) -> bool:
        return name in self._plain

    def numbers(self, name: str) -> tuple[Readings, pl.Series | None]:
        """The column under each decimal mark that fits it, and the mask of its cells that are no numbers, if any."""
        if name in self._plain:
            return self._plain[name], None
        markers = self.markers.of(name, numeric=True)
        if name not in self._numbers or self._numbers[name][0] != markers:
            self._numbers[name] = (markers, *numbers_in(self.table, name, markers))
        _, readings, unread = self._numbers[name]
        return readings, unread if unread.any() else None

    def any_numbers(self, name: str) -> pl.Series:
        """The column under one decimal mark that fits it, for evidence that does not depend on which."""
        return next(iter(self.numbers(name)[0].values()))

    def texts(self, name: str, numeric: bool = False) -> Coded:
        """`numeric` asks for the markers of numbers and dates."""
        markers = self.markers.of(name, numeric)
        if name not in self._texts or self._texts[name][0] != markers:
            self._texts[name] = (markers, coded(self.table.cells(name), markers))
        return self._texts[name][1]

    def forget(self, name: str) -> None:
        self._numbers.pop(name, None)
        self._texts.pop(name, None)

    def for_each(self, work: Callable[[str], _Result], names: Sequence[str]) -> list[_Result]:
        """polars and NumPy release the GIL, so the columns of a large table are shared among threads."""
        if self.table.frame.height < _MANY_ROWS:
            return list(map(work, names))
        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            return list(pool.map(work, names))


def numbers_in(table: Table, name: str, markers: Sequence[str]) -> tuple[Readings, pl.Series]:
    """`read_numbers`, where a workbook's cells of numbers keep their value whatever mark the texts beside them have."""
    cells = table.cells(name)
    if not cells.dtype.is_numeric():
        cells = as_text(cells)
    if name not in table.number_cells:
        return read_numbers(cells, markers)
    typed = table.number_cells[name]
    readings, unread = read_numbers(cells.set(typed.is_not_null(), None), markers)
    typed = read_numbers(typed, markers)[0]["."]
    return {mark: numbers.fill_null(typed) for mark, numbers in readings.items()}, unread
