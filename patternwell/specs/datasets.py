"""How to read a file, and what was understood of it."""

import math
import re
from collections.abc import Collection
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field

from patternwell.errors import InvalidSpec
from patternwell.specs.base import JsonObject, Label, Spec
from patternwell.specs.columns import Column, DecimalMark
from patternwell.specs.names import clean

Format = Literal[
    "auto",
    "fimi",
    "baskets",
    "orders",
    "events",
    "table",
    "arff",
    "libsvm",
    "json",
    "matrix",
    "gspan",
    "tu",
    "smiles",
    "sdf",
    "sequences",
]
Quote = Literal["double", "single", "brackets"]
Kind = Literal["itemsets", "graphs", "sequences"]

#: Part of every dataset's id. Whatever changes the dataset that a file gives needs a new version.
READER_VERSION = 2
MAX_BINS = 100
MAX_LISTED_ROWS = 100
#: What stands for a missing value in any column of a table, and what does among numbers and dates.
MISSING = ["", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!"]
MISSING_NUMBER = [*MISSING, "None", "na", "NaT", "-", "--", "–", "—", "."]
#: In `missing`, this word stands for those markers. In `types`, this name stands for each column that is not named.
DEFAULT_MARKERS = "default"
ALL_COLUMNS = "*"


def _text_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f"there is no text encoding {name!r}") from None
    return name


def _as_list(value: Any) -> Any:
    """A setting for one column is written `column:setting`. The library also takes a dict."""
    if isinstance(value, dict):
        return [f"{key}:{one if isinstance(one, str) else ','.join(map(str, one))}" for key, one in value.items()]
    return [value] if isinstance(value, str | int) else value


def _as_markers(value: Any) -> Any:
    if isinstance(value, dict):
        by_column = {key: one if isinstance(one, list | tuple | set) else [one] for key, one in value.items()}
        return [f"{key}:{marker}" for key, markers in by_column.items() for marker in markers]
    return _as_list(value)


def _known_type(entry: str) -> str:
    if ":" not in entry or entry.rpartition(":")[2] not in ("category", "number", "flag", "date", "items"):
        raise ValueError("write column:type, where the type is category, number, flag, date or items")
    return entry


def _rising_cuts(entry: str) -> str:
    cuts = [_number(cut) for cut in entry.rpartition(":")[2].split(",")]
    known = [cut for cut in cuts if cut is not None and math.isfinite(cut)]
    if ":" not in entry or cuts != sorted(set(known)) or len(cuts) >= MAX_BINS:
        raise ValueError(f"write column:cut,cut,… with rising numbers, fewer than {MAX_BINS}")
    return entry


def line_ranges(text: str) -> list[range]:
    """The lines that `leave_out` names.

    >>> line_ranges("1-3,42"), line_ranges("none")
    ([range(1, 4), range(42, 43)], [])
    """
    ranges = []
    for entry in [] if text == "none" else text.split(","):
        found = re.fullmatch(r" *([1-9][0-9]{0,9})(?:-([0-9]{1,10}))? *", entry)
        lines = range(int(found[1]), int(found[2] or found[1]) + 1) if found else None
        if not lines:
            raise ValueError("write line numbers and ranges, as 1-3,42, or none")
        ranges.append(lines)
    return ranges


def _known_lines(text: str) -> str:
    line_ranges(text)
    return text


_Listed = BeforeValidator(_as_list)


class ReadSpec(Spec):
    """How to read a file. A column is named as in the header, or by its position from 1 (-1 is the last)."""

    format: Format = "auto"
    """The file's format. `auto` recognises the ordinary cases and asks where a file is ambiguous."""
    target: Label | None = Field(None, examples=["Survived"])
    """The column with the label or response."""
    weight: Label | None = None
    """The column of row weights, for fits. A weight of 2 acts as the row twice."""
    group_by: Annotated[list[Label] | None, _Listed] = None
    """The column, or the combination of columns, that says which order or case a line belongs to."""
    item_column: Label | None = None
    """The column with a line's item or activity, with its list of items, or with its molecule."""
    order_by: Annotated[list[Label] | None, _Listed] = None
    """A time or a number that makes each case a sequence. Lines of equal time are one event."""
    quantity: Label | None = None
    """Of order lines: the column of quantities. What is returned, or has the quantity 0, was not bought."""
    price: Label | None = None
    """Of order lines: the column of unit prices. An item's value is quantity × price, or whichever is there."""
    item_separator: Literal[",", ";", "|", "space"] | None = None
    """What stands between the items of a cell whose type is `items`."""
    covariates: Annotated[list[Label], _Listed] = []
    """Columns of a table of molecules, or fields of an SDF file, to keep beside the molecules for fits."""
    largest_fragment: bool = False
    """Whether to keep only the largest connected part of each molecule, and so drop salts and solvents."""
    header: bool | None = None
    """Whether the first row names the columns. By default, the cells decide."""
    ignore: Annotated[list[Label], _Listed] = []
    """Columns to leave out."""
    types: Annotated[list[Annotated[str, AfterValidator(_known_type)]], _Listed] = Field(
        [], examples=[["zip:category"]]
    )
    """A column's type, as `column:type`: category, number, flag, date, or `items` for a list in each cell.
    `*` stands for every column that is not named."""
    bins: int = Field(5, ge=2, le=MAX_BINS)
    """The most bins for a column of numbers."""
    binning: Literal["quantiles", "thresholds"] = "quantiles"
    """`quantiles` gives intervals with equal numbers of rows. `thresholds` gives `<` and `>=` at the same cuts."""
    cuts: Annotated[list[Annotated[str, AfterValidator(_rising_cuts)]], _Listed] = Field([], examples=[["age:18,65"]])
    """Your own cuts for a column, as `column:cut,cut`."""
    missing: Annotated[list[Label] | None, BeforeValidator(_as_markers)] = Field(None, examples=[["-200", "lot:NA"]])
    """The markers for a missing value, each for all columns or, as `column:marker`, for one. They replace ?, NA, N/A,
    NaN, NULL and the like, unless `default` is among them. A blank is always one."""
    separator: Literal[",", ";", "|", ":", "tab", "space", "one-space", "comma", "semicolon"] | None = None
    """What stands between the cells of a line."""
    quote: Quote | None = None
    """What encloses a cell that holds the separator: `double` or `single` quotes, or a list's `brackets`."""
    skip_columns: int | None = Field(None, ge=0, le=100)
    """How many cells at the start of each line are no data: R's row names, or a basket's id."""
    leave_out: Annotated[Label, AfterValidator(_known_lines)] | None = Field(None, examples=["1-3,42"])
    """The lines that are no data, or `none`. By default, the titles, comments, units and totals that are found."""
    decimal: DecimalMark | None = None
    """The decimal mark."""
    dates: Literal["dmy", "mdy"] | None = None
    """Whether 01/02/2024 starts with the day or with the month."""
    sheet: Label | None = None
    """The sheet of a workbook."""
    encoding: Annotated[str, AfterValidator(_text_encoding)] | None = Field(None, examples=["shift_jis"])
    """The text's encoding. UTF-8, UTF-16 and Windows-1252 are recognised."""

    def but(self, **options: object) -> Self:
        """The same plan with these options set. They are not validated, so give each in its field's own type."""
        return self.model_copy(update=options)

    def options(self) -> JsonObject:
        """The options that differ from their defaults."""
        return self.model_dump(exclude_defaults=True)


class LeftOutRow(Spec):
    """A row of the file that is no row of the dataset."""

    line: int
    """Its line, from 1. In a source that has no lines, its position."""
    why: str = Field(examples=["a row of totals"])
    """The reason."""


class LeftOut(Spec):
    """The rows that were skipped. Blank lines and a header do not count."""

    count: int = 0
    """How many there are."""
    rows: list[LeftOutRow] = []
    """The first 100."""


class TargetInfo(Spec):
    """The label or response that comes with each row."""

    name: str
    """The column it came from, or `target`."""
    numeric: bool
    """Whether every value is a number."""
    n_values: int
    """The number of distinct values."""
    classes: dict[str, int] | None = Field(examples=[{"stay": 70, "quit": 30}])
    """Rows per class; null when there are too many values for them to be classes."""
    n_missing: int = 0
    """Rows with no value. They are in no class, and work that uses the target skips them."""

    def find_class(self, label: str, param: str) -> str:
        """The class that `label` names. Numbers match by value, so `+1` and `1.0` name `1`."""
        if self.classes is None:
            raise InvalidSpec(f"The target has {self.n_values} values, too many to be classes.", param=param)
        if label in self.classes:
            return label
        for known in self.classes:
            if clean(known) == clean(label) or (self.numeric and _number(label) == float(known)):
                return known
        known = ", ".join(map(repr, list(self.classes)[:20]))
        raise InvalidSpec(f"There is no class {label!r}. The classes are {known}.", param=param)

    def positive_class(self, label: str | None) -> str:
        """The class named, else of two classes the one called 1, true or yes, else the rarer."""
        if label is not None:
            return self.find_class(label, "positive_class")
        if self.classes is None or len(self.classes) != 2:
            names = ", ".join(map(repr, list(self.classes or ())[:20]))
            raise InvalidSpec(
                f"The target has {self.n_values} distinct value(s), not two. "
                + (f"Set positive_class to one of {names}." if names else "They are too many to be classes."),
                param="positive_class",
            )
        counts = self.classes
        return min(counts, key=lambda name: (name.lower() not in ("1", "true", "yes"), counts[name], name))


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


class DatasetInfo(Spec):
    """What was understood of a file."""

    kind: Kind
    """What a row is."""
    format: str = Field(examples=["baskets"])
    """The format that the file was read as."""
    n_rows: int
    """The number of rows."""
    n_items: int
    """The number of distinct items; of graphs, vertex labels."""
    n_entries: int
    """The number of item occurrences in all rows."""
    max_row_length: int
    """The most items in one row."""
    target: TargetInfo | None
    """The label or response, if the rows have one."""
    weight: str | None = None
    """The column of row weights, if the rows have them."""
    columns: list[Column]
    """Of a table: each column's type, and its cuts."""
    notes: list[str]
    """One sentence for each decision made while reading."""
    plan: JsonObject = Field({}, examples=[{"format": "baskets", "separator": "comma"}])
    """The options that read the same file in the same way, with nothing left to guess."""
    left_out: LeftOut = LeftOut()
    """The rows that were skipped."""


def unlike_columns(own: DatasetInfo, other: DatasetInfo) -> list[str]:
    """The columns of one dataset whose items do not mean the same in another."""

    def meanings(info: DatasetInfo) -> dict[str, Any]:
        used = (column for column in info.columns if column.gives_items)
        return {column.name: (column.type, column.cuts, column.thresholds, column.parts) for column in used}

    theirs = meanings(other)
    return [name for name, meaning in meanings(own).items() if theirs.get(name) != meaning]


def require_same_encoding(own: DatasetInfo, other: DatasetInfo, columns: Collection[str]) -> None:
    if other.kind != own.kind:
        raise InvalidSpec(
            f"These patterns are of {own.kind}, and the other dataset holds {other.kind}.", param="dataset"
        )
    if unlike := [name for name in unlike_columns(own, other) if name in columns]:
        raise InvalidSpec(
            f"The column {unlike[0]!r} is missing from the other dataset, or has another type or other bins there. "
            "Read that with read(…, like=dataset)."
        )
