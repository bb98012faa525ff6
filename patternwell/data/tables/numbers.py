"""Numbers as people write them: 1,234.5 and 1.234,5, with currencies, units and brackets."""

import re
from collections.abc import Sequence

import polars as pl

from patternwell.specs.columns import DecimalMark

_WRITTEN = r"^[-+(]?\s*[$€£¥]?\s*[-+]?(\d[\d.,' ]*|[.,]\d+)([eE][-+]?\d+)?\s*([$€£¥%]| [^\d\s]{1,6})?[-)]?$"
_STYLES: dict[DecimalMark, str] = {
    ".": r"^-?(\d*|[1-9]\d{0,2}([,' ]\d{3})+)(\.\d*)?([eE][-+]?\d+)?$",
    ",": r"^-?(\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d*)?([eE][-+]?\d+)?$",
}
Readings = dict[DecimalMark, pl.Series]


def looks_numeric(cell: str) -> bool:
    return bool(re.match(_WRITTEN, cell.replace("−", "-").replace("\xa0", " ").replace("\u202f", " ")))


def read_numbers(cells: pl.Series, missing: Sequence[str]) -> tuple[Readings, pl.Series]:
    """The column under each decimal mark that reads the most cells, and a mask of the cells that remain unread.

    There is one reading if the cells show their mark, and two if they do not.
    """
    numbers = cells.cast(pl.Float64, strict=False)
    readings: Readings = {".": numbers, ",": numbers}
    unread = pl.repeat(False, len(cells), eager=True)
    if cells.dtype == pl.String:
        others = (
            cells.filter(numbers.is_null()).drop_nulls() if numbers.null_count() > cells.null_count() else cells[:0]
        )
        if not others.unique().str.strip_chars().is_in(missing).all() or _may_be_grouped(cells):
            readings, unread = _read_written(cells, missing)
        elif any((part != part.floor()).any() for part in (numbers.head(200), numbers)):
            readings = {".": numbers}
    marked = (
        pl.Series(missing, dtype=pl.String)
        .str.replace(",", ".")
        .cast(pl.Float64, strict=False)
        .drop_nulls()
        .drop_nans()
    )
    return {
        mark: (one.set(one.is_in(marked.to_list()), None) if len(marked) else one) for mark, one in readings.items()
    }, unread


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
    units = tidy.filter(~absent).str.extract(r"\d\s*([%]| [^\d\s]{1,6})$")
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
