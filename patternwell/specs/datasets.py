"""How to read a file, and what was understood of it."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from patternwell.errors import InvalidSpec
from patternwell.specs.base import Spec

Format = Literal["auto", "fimi", "baskets", "libsvm", "json"]
Kind = Literal["itemsets"]

#: Part of every dataset's id. Whatever changes the dataset that a file gives needs a new version.
READER_VERSION = 1
#: What stands for a missing value among numbers.
MISSING = ["", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "-", "."]


def _text_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f"there is no text encoding {name!r}") from None
    return name


class ReadSpec(Spec):
    """How to read a file."""

    format: Format = "auto"
    """The file's format. `auto` recognises the ordinary cases and asks where a file is ambiguous."""
    encoding: Annotated[str, AfterValidator(_text_encoding)] | None = Field(None, examples=["shift_jis"])
    """A text encoding other than UTF-8, UTF-16 or Windows-1252."""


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

    def find_class(self, label: str, param: str) -> str:
        """The class that `label` names. Numbers match by value, so `+1` and `1.0` name `1`."""
        if self.classes is None:
            raise InvalidSpec(f"The target has {self.n_values} values, too many to be classes.", param=param)
        for known in self.classes:
            if known == label or (self.numeric and _number(label) == float(known)):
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
    """The number of distinct items."""
    n_entries: int
    """The number of item occurrences in all rows."""
    max_row_length: int
    """The most items in one row."""
    target: TargetInfo | None
    """The label or response, if the rows have one."""
    notes: list[str]
    """One sentence for each decision made while reading."""
