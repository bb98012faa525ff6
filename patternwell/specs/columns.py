"""How a table's columns became items."""

from collections.abc import Iterable
from typing import Any, Literal

from pydantic import Field

from patternwell.specs.base import Spec

ColumnType = Literal["category", "number", "flag", "date", "ignored", "target", "weight"]
DecimalMark = Literal[".", ","]
Notation = Literal["plain", "written"]
#: How a flag may be written.
TRUE, FALSE = {"1", "1.0", "1,0", "true", "t", "yes", "y", "x"}, {"0", "0.0", "0,0", "false", "f", "no", "n"}


class Column(Spec):
    name: str = Field(examples=["age"])
    """Its name in the header, or `column_` and its position from 1."""
    source_name: str | None = None
    """The name as the source wrote it, where that differs, as by a space at its end."""
    type: ColumnType
    """A `flag` gives one item, where it is true. A `date` gives year, month, weekday and hour, where they vary."""
    n_missing: int = 0
    """Rows with no value. They get no item from this column."""
    cuts: list[float] | None = Field(None, examples=[[18, 65]])
    """Where a number's bins meet, or a date's hours. Null if each number is an item of its own."""
    thresholds: bool = False
    """Whether each cut gives the two items `<` and `>=`, in place of intervals."""
    decimal: DecimalMark | None = None
    """A number's decimal mark."""
    notation: Notation | None = None
    """Whether numbers were as programs write them, or some as people do: `1,920.00`, `$12.50`, `5 kg`."""
    unit: str | None = None
    """What followed each number, such as `%` or `kg`."""
    float_bits: Literal[16, 32] | None = None
    """The width of the source's floats, if less than 64. They are read by their shortest digits."""
    spellings: dict[str, str] | None = None
    """A category's texts that cleaning changed by more than the spaces around them, and what each became."""
    date_format: str | None = Field(None, examples=["%d/%m/%Y"])
    """How a date is written."""
    parts: list[str] | None = None
    """The parts of a date that give items."""
    blank_is_false: bool = False
    """Whether a flag has only ticks and blanks, so that a blank is no missing value."""

    @property
    def gives_items(self) -> bool:
        return self.type not in ("ignored", "target", "weight")


class Condition(Spec):
    """What a row must satisfy: `column` equals `value`, or lies from `min` up to but not including `max`."""

    column: str = Field(examples=["age"])
    """The column's name."""
    part: str | None = None
    """Of a date: `year`, `month`, `weekday` or `hour`."""
    value: str | None = None
    """The category; `true` for a flag."""
    min: float | None = Field(None, examples=[18])
    """The least value."""
    max: float | None = Field(None, examples=[65])
    """The first value that is too large."""


def condition(
    column: str,
    part: str | None = None,
    *,
    value: str | None = None,
    min: float | None = None,
    max: float | None = None,
) -> dict[str, Any]:
    return {"column": column, "part": part, "value": value, "min": min, "max": max}


def merged_conditions(conditions: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """One condition for each column, or part of a date: where there are several intervals, what they share."""
    merged: dict[tuple[str, str | None], dict[str, Any]] = {}
    for test in conditions:
        subject = (test["column"], test["part"])
        both = (test, merged.get(subject, test))
        lows = [one["min"] for one in both if one["min"] is not None]
        highs = [one["max"] for one in both if one["max"] is not None]
        merged[subject] = test | {"min": max(lows, default=None), "max": min(highs, default=None)}
    return [merged[subject] for subject in sorted(merged, key=str)]


def number_text(number: float) -> str:
    return repr(float(number) + 0.0).removesuffix(".0")


def subject_text(test: dict[str, Any]) -> str:
    return test["column"] + (f".{test['part']}" if test["part"] else "")


def condition_text(test: dict[str, Any]) -> str:
    subject = subject_text(test)
    if test.get("missing"):
        return f"{subject} is missing"
    if test.get("values"):
        return f"{subject} in {{{', '.join(test['values'])}}}"
    if test["value"] is not None:
        return f"{subject}={test['value']}"
    if test["max"] is None:
        return f"{subject}>={number_text(test['min'])}"
    return ("" if test["min"] is None else f"{number_text(test['min'])}<=") + f"{subject}<{number_text(test['max'])}"
