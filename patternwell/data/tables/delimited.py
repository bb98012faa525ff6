"""Text with separators: which separator, and its cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import polars as pl

from patternwell.data.limits import MAX_LINE_BYTES
from patternwell.data.report import Report
from patternwell.errors import InvalidFile
from patternwell.specs.datasets import ReadSpec

_SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space"}
_GLANCE_BYTES, _GLANCE_ROWS = 2**20, 200


class Row:
    __slots__ = ("cells", "filled", "line")

    def __init__(self, line: int, cells: list[str]) -> None:
        self.line, self.cells, self.filled = line, cells, len(cells) - cells.count("")


class Delimited(NamedTuple):
    """`start` holds the first rows, with their cells stripped. Lines before `first_line` are no data."""

    text: bytes
    separator: str
    first_line: int
    start: list[Row]

    def body(self, line: int) -> bytes:
        """The text from a line on."""
        offset = 0
        for _ in range(line - 1):
            offset = self.text.index(b"\n", offset) + 1
        return self.text[offset:]

    def rows(self, line: int) -> Iterator[Row]:
        return _rows(self.body(line), self.separator, line, check=True)


def delimit(text: bytes, spec: ReadSpec, report: Report) -> Delimited:
    preamble = re.match(rb'(?:"?sep=(.)"?.*\n|#[ !#-].*\n|[ \t]*\n)*', text)
    assert preamble
    if preamble[0].strip():
        report.note("The comment lines at the top were skipped.")
    line, glance = preamble[0].count(b"\n") + 1, text[preamble.end() : preamble.end() + _GLANCE_BYTES]
    glance = glance[: glance.rfind(b"\n") + 1] or text[preamble.end() : text.find(b"\n", preamble.end()) + 1]

    @cache
    def start(separator: str) -> list[Row]:
        rows = zip(range(_GLANCE_ROWS), _rows(glance, separator, line, check=False), strict=False)
        return [Row(row.line, [cell.strip() for cell in row.cells]) for _, row in rows]

    named = {name: separator for separator, name in _SEPARATORS.items()}
    separator = named.get(spec.separator or "", spec.separator) or (preamble[1] or b"").decode("latin-1")
    if separator not in _SEPARATORS:
        widths = {
            one: Counter(len(row.cells) for row in start(one) if len(row.cells) > 1)
            for one in "\t;|,"
            if one.encode() in glance[: 2**16]
        }
        most = max((counted.total() for counted in widths.values()), default=0)
        # Of those that nearly as many rows have, the most regular. The comma loses a tie, as it may be decimal.
        likely = [one for one, counted in widths.items() if counted and counted.total() >= 0.8 * most]
        separator = max(likely, key=lambda one: max(widths[one].values()), default=",")
    if separator == " ":
        text, glance = (re.sub(rb"(?m)^ +| +$", b"", part.replace(b"\t", b" ")) for part in (text, glance))
    report.note(f"Cells are separated by a {_SEPARATORS[separator]}.")
    return Delimited(text, separator, line, start(separator))


def _rows(text: bytes, separator: str, first_line: int, check: bool) -> Iterator[Row]:
    """Stray quotes within a line are text. `check` refuses one that would swallow the lines after it."""
    csv.field_size_limit(MAX_LINE_BYTES)
    consumed: list[str] = []

    def lines() -> Iterator[str]:
        for written in io.TextIOWrapper(io.BytesIO(text), "utf-8", newline=""):
            consumed.append(written)
            yield written

    line = first_line
    try:
        for cells in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
            if check and (len(consumed) > 1 or (cells and cells[-1].endswith("\n"))):
                list(csv.reader(consumed, delimiter=separator, skipinitialspace=True, strict=True))
            yield Row(line, cells)
            line += len(consumed)
            consumed.clear()
    except csv.Error:
        raise InvalidFile(f"Line {line} opens a quote that is not closed.", line=line) from None


def read_cells(source: Delimited, line: int, width: int, plain: dict[int, str]) -> pl.DataFrame:
    """The rows from a line on, blank ones too, as text. A short row is padded, and a long one is an error.

    The columns in `plain` come as numbers, which is much faster, if they hold nothing else but their heading.
    """
    text, separator = source.body(line), source.separator
    schema = {str(position): pl.String for position in range(width)}
    cell = rf'("([^"]|"")*"|[^"\n\x{ord(separator):02x}]*)'
    regular = (
        b'"' not in text
        or pl.Series([text]).cast(pl.String).str.contains(rf"\A({cell}[\n\x{ord(separator):02x}])*\z")[0]
    )
    if regular and separator != " ":  # polars is fast, but defines its result for RFC 4180 alone
        for numbers in (plain, {}) if plain else (plain,):
            with suppress(pl.exceptions.ComputeError, pl.exceptions.SchemaError):
                return pl.read_csv(
                    text,
                    has_header=False,
                    separator=separator,
                    schema=schema | {str(position): pl.Float64 for position in numbers},
                    null_values={str(position): heading for position, heading in numbers.items()} or None,
                    missing_columns="insert",
                )
    writer = csv.writer(strict := io.StringIO(), lineterminator="\n")
    for row in source.rows(line):
        if any(cell.strip() for cell in row.cells[width:]):
            raise InvalidFile(
                f"Line {row.line} has {len(row.cells)} cells, and the table has {width} columns. Put quotes around "
                "a cell that holds the separator. For rows of any length, set `format` to baskets.",
                line=row.line,
            )
        writer.writerow(row.cells[:width])
    return pl.read_csv(strict.getvalue().encode(), has_header=False, schema=schema, missing_columns="insert")
