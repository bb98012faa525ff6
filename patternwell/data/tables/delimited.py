"""Text with separators, cut into cells as a plan says."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, zip_longest
from typing import Self

import numpy as np
import polars as pl

from patternwell.data.limits import MAX_LINE_BYTES
from patternwell.data.tables.grid import Grid, Row
from patternwell.errors import InvalidFile
from patternwell.specs.datasets import ReadSpec

SEPARATORS = {"tab": "\t", "semicolon": ";", "|": "|", "comma": ",", "space": " "}
_GLANCE_BYTES = 2**20
_GLANCE_ROWS = 200
_MAX_LONG_ROWS = 100
_NUMBER_WITH_COMMA = re.compile(r"(?m)^\W*[\d.]+,\d")
#: Numbers that lose nothing as floats: no leading zero, and few digits.
_PLAIN_NUMBERS = re.compile(r"(?:(?:-?(?:0|[1-9]\d{0,11})(?:\.\d+)?)?\n)+")


class LongRows(Exception):
    """Rows with more cells than the table has columns. `rows` has the first of them."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows
        self.are_all = len(rows) <= _MAX_LONG_ROWS


@dataclass(frozen=True)
class Delimited:
    text: bytes
    separator: str
    quote: str = '"'
    first_line: int = 1
    """Where the first look starts."""
    is_aligned: bool = False
    """Whether a run of spaces is one separator."""

    @classmethod
    def following(cls, plan: ReadSpec, text: bytes, first_line: int = 1) -> Self:
        name = plan.separator or "comma"
        separator = " " if name == "one-space" else SEPARATORS.get(name, name)
        if name == "space":
            text = _without_margins(text.replace(b"\t", b" "))
        if plan.quote == "brackets":
            text = re.sub(rb"\{.*\}|\[.*\]", lambda listed: b'"%b"' % listed[0].replace(b'"', b'""'), text)
        return cls(text, separator, "'" if plan.quote == "single" else '"', first_line, is_aligned=name == "space")

    @cached_property
    def start(self) -> list[Row]:
        """The first rows that are not blank, with their cells stripped."""
        rows = self._parse(first_lines(self.text, self.first_line), self.first_line, strict=False)
        stripped = (row.stripped() for row in islice(rows, _GLANCE_ROWS))
        return [row for row in stripped if row.filled]

    def row_of(self, line: int, written: bytes) -> Row:
        """One line, read by itself."""
        return next(self._parse(written, line, strict=False)).stripped()

    def body(self, line: int) -> bytes:
        """The text from a line on."""
        return self.text[_offset_of(self.text, line) :]

    def rows(self, line: int) -> Iterator[Row]:
        return self._parse(self.body(line), line, strict=True)

    def _parse(self, text: bytes, line: int, strict: bool) -> Iterator[Row]:
        """Stray quotes within a line are text. `strict` refuses one that would swallow the lines after it."""
        csv.field_size_limit(MAX_LINE_BYTES)
        escape = "\\" if self.escapes_quotes else None
        consumed: list[str] = []

        def lines() -> Iterator[str]:
            for written in io.TextIOWrapper(io.BytesIO(text), "utf-8", newline=""):
                consumed.append(written)
                yield written

        def records(lines: Iterator[str], strict: bool) -> Iterator[list[str]]:
            return csv.reader(
                lines,
                delimiter=self.separator,
                quotechar=self.quote,
                escapechar=escape,
                skipinitialspace=self.is_aligned or self.separator != " ",
                strict=strict,
            )

        try:
            for cells in records(lines(), strict=False):
                spans_lines = len(consumed) > 1 or (cells and cells[-1].endswith("\n"))
                if strict and spans_lines:
                    list(records(iter(consumed), strict=True))
                yield Row(line, cells, len(consumed))
                line += len(consumed)
                consumed.clear()
        except csv.Error:
            raise InvalidFile(f"Line {line} opens a quote that is not closed.", line=line) from None

    @cached_property
    def escapes_quotes(self) -> bool:
        """R's write.table, Weka and SQL dumps put a backslash before a quote within quotes. CSV doubles it."""
        quote = self.quote
        if b"\\" not in self.text or f"\\{quote}".encode() not in self.text:
            return False
        gap = re.escape(self.separator)
        before = rf"(?:[^{quote}\\\n]|\\[^{quote}])*+"
        after = rf"(?:[^{quote}\\\n]|\\.)*+"
        return bool(
            re.search(rf"(?m)(?:^|{gap}) ?{quote}{before}\\{quote}{after}{quote}(?={gap}|$)".encode(), self.text)
        )


def first_lines(text: bytes, line: int) -> bytes:
    """Whole lines from that one on: enough to guess from, and at least three."""
    start = _offset_of(text, line)
    end = text.rfind(b"\n", start, start + _GLANCE_BYTES) + 1
    return text[start : max(end, _offset_of(text, line + 3))]


def _offset_of(text: bytes, line: int) -> int:
    offset = 0
    for _ in range(line - 1):
        offset = text.find(b"\n", offset) + 1 or len(text)
    return offset


def _without_margins(text: bytes) -> bytes:
    if text.startswith(b" ") or b"\n " in text or b" \n" in text:
        return b"\n".join([line.strip(b" ") for line in text.split(b"\n")])
    return text


def plain_number_columns(source: Delimited, header: Row | None, body: list[Row]) -> dict[int, str]:
    """The columns that polars may parse as numbers, which is much faster, each with its heading.

    Text is kept wherever a decimal comma might turn up.
    """
    if source.separator != "," or not body or len(body[0].cells) == 1:
        return {}
    headings = header.cells if header else []
    plain = {}
    for position, cells in enumerate(zip_longest(*(row.cells for row in body), fillvalue="")):
        column = "\n".join(cells) + "\n"
        if "," in column and _NUMBER_WITH_COMMA.search(column):
            return {}
        heading = headings[position] if position < len(headings) else ""
        # A heading turns into a blank, so it must be no number, and hold no line break that has to be counted.
        can_be_blanked = "\n" not in heading and not _PLAIN_NUMBERS.fullmatch(f"{heading or '?'}\n")
        if can_be_blanked and any(cells) and _PLAIN_NUMBERS.fullmatch(column):
            plain[position] = heading
    return plain


def read_grid(source: Delimited, line: int, width: int, numbers: dict[int, str]) -> Grid:
    """The rows from a line on, blank ones too. A short row is padded, and a long one is an error.

    Cells are text, but for the columns in `numbers` if those hold nothing else than numbers and their heading.
    """
    text = source.body(line)
    is_quoted = source.quote.encode() in text
    if source.is_aligned and not is_quoted:
        while b"  " in text:
            text = text.replace(b"  ", b" ")
    frame = None
    if _is_regular(text, source, is_quoted):
        numbers = {position: heading for position, heading in numbers.items() if position < width}
        frame = _read_fast(text, source, width, numbers)
    if frame is None:
        frame = _read_leniently(source, line, width)
    lines = np.arange(line, line + frame.height + 1)
    if is_quoted and text.count(b"\n") > frame.height:
        breaks = pl.sum_horizontal(pl.col(pl.String).str.count_matches("\n", literal=True))
        lines[1:] += frame.select(breaks).to_series().cum_sum().to_numpy()
    return Grid(frame, first_lines=lines[:-1], next_lines=lines[1:])


def _is_regular(text: bytes, source: Delimited, is_quoted: bool) -> bool:
    """Whether the text keeps to RFC 4180, for which alone polars defines its result."""
    if not is_quoted:
        return True
    if source.escapes_quotes or (source.is_aligned and b"  " in text):
        return False
    quote = source.quote
    ends = rf"\n\x{ord(source.separator):02x}"
    cell = rf"({quote}([^{quote}]|{quote}{quote})*{quote}|[^{quote}{ends}]*)"
    return bool(pl.Series([text]).cast(pl.String).str.contains(rf"\A({cell}[{ends}])*\z")[0])


def _read_fast(text: bytes, source: Delimited, width: int, numbers: dict[int, str]) -> pl.DataFrame | None:
    with suppress(pl.exceptions.ComputeError, pl.exceptions.SchemaError):
        return pl.read_csv(
            text,
            has_header=False,
            separator=source.separator,
            quote_char=source.quote,
            schema={str(position): pl.Float64 if position in numbers else pl.String for position in range(width)},
            null_values={str(position): heading for position, heading in numbers.items()} or None,
            missing_columns="insert",
        )
    return _read_fast(text, source, width, {}) if numbers else None


def _read_leniently(source: Delimited, line: int, width: int) -> pl.DataFrame:
    regular = io.StringIO()
    writer = csv.writer(regular, lineterminator="\n")
    long_rows = []
    for row in source.rows(line):
        if any(cell.strip() for cell in row.cells[width:]):
            long_rows.append(row)
            if len(long_rows) > _MAX_LONG_ROWS:
                break
        writer.writerow(row.cells[:width])
    if long_rows:
        raise LongRows(long_rows)
    schema = {str(position): pl.String for position in range(width)}
    return pl.read_csv(regular.getvalue().encode(), has_header=False, schema=schema, missing_columns="insert")
