"""Numbers as people write them: 1,234.5 and 1.234,5, with currencies, units and brackets."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from patternwell.jit import kernel
from patternwell.specs.columns import DecimalMark, Notation

_WRITTEN = r"^[-+(]?\s*[$€£¥]?\s*[-+]?(\d[\d.,' ]*|[.,]\d+)([eE][-+]?\d+)?\s*([$€£¥%]| [^\d\s]{1,6})?[-)]?$"
_STYLES: dict[DecimalMark, str] = {
    ".": r"^-?(\d*|[1-9]\d{0,2}([,' ]\d{3})+)(\.\d*)?([eE][-+]?\d+)?$",
    ",": r"^-?(\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d*)?([eE][-+]?\d+)?$",
}
#: 0501 is a code, not a number, and a float cannot tell numbers of 16 digits apart.
_CODE = r"^\s*(0\d+|\d{16,})\s*$"
#: A point or a comma that may as well part thousands.
_MAY_BE_GROUPED = r"^\s*[-+]?[1-9]\d{0,2}[.,]\d{3}([eE][-+]?\d+)?\s*$"
_UNIT = r"\d\s*([%]| [^\d\s]{1,6})$"
_GLANCE = 300
#: A column is one of numbers if this share of its cells are.
_NUMERIC_SHARE = 0.8
#: The largest number that a count of things in a basket usually is.
_SMALL = 5

#: A column's numbers, by the decimal mark that they were read with.
Readings = dict[DecimalMark, pl.Series]


class WrittenReadings(Readings):
    """Those of a column in which a cast alone did not settle every cell."""


class Profile(NamedTuple):
    """A column of numbers in brief."""

    is_whole: bool
    n_filled: int
    n_zeros: int
    n_small: int  # above 0
    least: float
    most: float

    @property
    def is_boolean(self) -> bool:
        return self.n_filled > 0 and self.is_whole and self.least >= 0 and self.most <= 1


def profile_of(numbers: pl.Series, stop_at_fraction: bool = False) -> Profile:
    """With `stop_at_fraction`, the profile may be of the first rows only, if those are not all whole."""
    if stop_at_fraction and len(numbers) > _GLANCE and not (start := profile_of(numbers.head(_GLANCE))).is_whole:
        return start
    return Profile(*_profile(as_array(numbers)))


@kernel
def _profile(numbers: np.ndarray) -> tuple[bool, int, int, int, float, float]:
    is_whole = True
    n_filled = n_zeros = n_small = 0
    least = math.inf
    most = -math.inf
    for number in numbers:
        if math.isnan(number):
            continue
        is_whole &= number - np.floor(number) == 0
        n_filled += 1
        n_zeros += number == 0
        n_small += (number > 0) & (number <= _SMALL)  # with no branch to mispredict
        least = min(least, number)
        most = max(most, number)
    return is_whole, n_filled, n_zeros, n_small, least, most


def as_array(numbers: pl.Series) -> np.ndarray:
    """With NaN for null."""
    return numbers.to_numpy(writable=True)


def write_array(numbers: pl.Series, out: np.ndarray) -> None:
    """Chunk by chunk, which spares a copy of the whole."""
    start = 0
    for chunk in numbers.get_chunks() if len(numbers) > 2**16 else [numbers]:
        out[start : start + len(chunk)] = chunk.to_numpy()
        start += len(chunk)


def count_missing(numbers: np.ndarray) -> int:
    return int(np.count_nonzero(np.isnan(numbers)))


def has_codes(cells: pl.Series) -> bool:
    return cells.dtype == pl.String and bool(cells.drop_nulls().head(10 * _GLANCE).str.contains(_CODE).any())


def mostly_numbers(readings: Readings, unread: pl.Series) -> bool:
    numbers = next(iter(readings.values())).drop_nulls()
    return len(numbers) >= _NUMERIC_SHARE * (len(numbers) + int(unread.sum())) and numbers.n_unique() > 5


def looks_numeric(cell: str) -> bool:
    return bool(re.match(_WRITTEN, cell.replace("−", "-").replace("\xa0", " ").replace("\u202f", " ")))


def read_numbers(cells: pl.Series, missing: Sequence[str]) -> tuple[Readings, pl.Series]:
    """The column under each decimal mark that reads the most cells, and a mask of the cells that remain unread.

    There is one reading if the cells show their mark, and two if they do not.
    """
    dtype = cells.dtype
    numbers = cells if dtype == pl.Float64 else cells.cast(pl.Float64, strict=False)
    if dtype == pl.String and (_has_other_texts(cells, numbers, missing) or _may_be_grouped(cells)):
        readings, unread = _read_written(cells, missing)
        return WrittenReadings({mark: _unmarked(one, missing) for mark, one in readings.items()}), unread
    shows_point = dtype == pl.String and _has_fraction(numbers)
    numbers = _unmarked(numbers, missing)
    if shows_point or (dtype.is_float() and _has_fraction(numbers)):
        return {".": numbers}, _all_false(len(cells))
    return {".": numbers, ",": numbers}, _all_false(len(cells))


def notation_of(cells: pl.Series, numbers: pl.Series) -> tuple[Notation, str | None]:
    """How the texts wrote these numbers, and the unit that followed them."""
    texts = cells.filter(numbers.is_not_null()).unique().str.strip_chars(" ")
    if texts.cast(pl.Float64, strict=False).is_finite().fill_null(False).all():
        return "plain", None
    units = texts.str.normalize("NFKC").str.strip_chars().str.strip_chars_end("-)").str.extract(_UNIT).drop_nulls()
    return "written", units.str.strip_chars().sort()[0] if len(units) else None


def read_plain_numbers(columns: Sequence[pl.Series], missing: Sequence[str]) -> dict[str, Readings]:
    """As `read_numbers`, in one pass, for those columns of text that hold only digits and an evident decimal mark."""
    cells = pl.concat(columns, rechunk=True)
    height = len(columns[0])

    def by_column(mask: pl.Series) -> np.ndarray:
        return np.asarray(mask.fill_null(False).to_numpy().reshape(len(columns), height).any(axis=1))

    is_absent = cells.is_in(missing)
    has_comma = cells.str.contains(",", literal=True)
    has_point = cells.str.contains(".", literal=True) & ~is_absent
    pointed = cells.str.replace(",", ".", literal=True) if has_comma.any() else cells
    numbers = pointed.cast(pl.Float64, strict=False)
    commas = by_column(has_comma)
    points = by_column(has_point)
    shows_mark = by_column((has_comma | has_point) & ~cells.str.contains(_MAY_BE_GROUPED))
    is_plain = ~by_column((numbers.is_null() & ~is_absent) | cells.str.contains(_CODE))
    is_plain &= np.where(commas | points, shows_mark & (commas != points), True)
    fractions = by_column(numbers != numbers.floor())
    numbers = _unmarked(numbers, missing)
    found: dict[str, Readings] = {}
    for k in np.flatnonzero(is_plain).tolist():
        own = numbers.slice(k * height, height)
        found[columns[k].name] = {",": own} if commas[k] else {".": own} if fractions[k] else {".": own, ",": own}
    return found


def _has_other_texts(cells: pl.Series, numbers: pl.Series, missing: Sequence[str]) -> bool:
    if numbers.null_count() == cells.null_count():
        return False
    return not cells.filter(numbers.is_null()).drop_nulls().unique().str.strip_chars().is_in(missing).all()


def _has_fraction(numbers: pl.Series) -> bool:
    if len(numbers) and (numbers.item(0) or 0) % 1 > 0:
        return True
    if len(numbers) <= _GLANCE:
        return not profile_of(numbers).is_whole
    return _has_fraction(numbers.head(_GLANCE)) or bool((numbers != numbers.floor()).any())


@lru_cache(maxsize=1)
def _all_false(length: int) -> pl.Series:
    return pl.repeat(False, length, eager=True)


def _unmarked(numbers: pl.Series, missing: Sequence[str]) -> pl.Series:
    marked = _numbers_among(tuple(missing))
    return numbers.set(numbers.is_in(marked), None) if marked else numbers


@lru_cache(maxsize=64)
def _numbers_among(markers: tuple[str, ...]) -> list[float]:
    numbers = pl.Series(markers, dtype=pl.String).str.replace(",", ".").cast(pl.Float64, strict=False)
    return numbers.drop_nulls().drop_nans().to_list()


def _may_be_grouped(cells: pl.Series) -> bool:
    """Whether every point in the column could as well separate thousands, as in 1.234."""
    for part in (cells.head(200), cells):
        dotted = part.filter(part.str.contains(".", literal=True))
        if not dotted.str.contains(_STYLES[","]).all():
            return False
    return len(dotted) > 0


def _read_written(cells: pl.Series, missing: Sequence[str]) -> tuple[Readings, pl.Series]:
    distinct = cells.drop_nulls().unique()
    tidy = distinct.str.normalize("NFKC").str.replace_many(["−", "’"], ["-", "'"]).str.strip_chars()
    absent = distinct.str.strip_chars().is_in(missing)
    units = tidy.filter(~absent).str.extract(_UNIT)
    # A unit is dropped only if every cell has the same: 5 kg and 5 g are not the same number.
    written = tidy.str.contains(_WRITTEN) & (
        units.str.strip_chars().n_unique() <= 1 or ~tidy.str.contains(r"\d\s*(%| [^\d\s$€£¥]{1,6})$")
    )
    sign = (tidy.str.contains(r"^[^\d]*-|-$|^\(.*\)$").cast(pl.Int8) * -2 + 1).cast(pl.Float64)
    digits = tidy.str.extract(r"([.,]?\d([\d.,' ]*\d)?[.,]?([eE][-+]?\d+)?)")
    found: Readings = {}
    for mark, style in _STYLES.items():
        bare = digits.str.replace_all(r"[,' ]" if mark == "." else r"[.' ]", "").str.replace(",", ".", literal=True)
        values = (bare.cast(pl.Float64, strict=False) * sign).set(
            ~(written & digits.str.contains(style)).fill_null(False), None
        )
        special = tidy.cast(pl.Float64, strict=False)
        found[mark] = values.zip_with(special.is_finite().fill_null(True), special).set(absent, None)
    fewest = min(values.null_count() for values in found.values())
    best = {mark: values for mark, values in found.items() if values.null_count() == fewest}
    unread = distinct.filter(next(iter(best.values())).is_null() & ~absent)
    readings = {
        mark: cells.replace_strict(distinct, values, default=None, return_dtype=pl.Float64)
        for mark, values in best.items()
    }
    return readings, cells.is_in(unread.implode()).fill_null(False)
