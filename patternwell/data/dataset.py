"""Rows of items."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from patternwell.data.limits import check_size
from patternwell.data.names import number_items, occurrences, tidy_rows
from patternwell.data.raw_values import RawValues
from patternwell.data.runs import selection, taken_runs
from patternwell.data.sums import summed_rows
from patternwell.data.target import Target
from patternwell.errors import InvalidFile, InvalidSpec
from patternwell.specs.columns import Column
from patternwell.specs.datasets import DatasetInfo, Kind, LeftOut
from patternwell.specs.languages import require_capability
from patternwell.specs.names import clean


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Row i holds the items numbered `indices[indptr[i]:indptr[i + 1]]`, ascending and distinct.

    Items are numbered by sorted name (code points), and each occurs in some row. Seeded streams rely on
    this numbering: it depends on the content alone.
    """

    items: tuple[str, ...]
    indptr: NDArray[np.int64]
    indices: NDArray[np.int32]
    target: Target | None = None
    format: str = "json"
    notes: tuple[str, ...] = ()
    columns: tuple[Column, ...] = ()
    conditions: Mapping[str, dict[str, Any]] = field(default_factory=dict)
    """What each item that came from a column stands for."""
    reading: Mapping[str, Any] = field(default_factory=dict)
    """The options that new rows must be read with."""
    values: NDArray[np.float64] | None = None
    """What each entry of `indices` is worth in its row, such as quantity × price. A loss is negative."""
    plan: Mapping[str, Any] = field(default_factory=dict)
    """The options with which `read` gives this dataset again, with no guess."""
    left_out: LeftOut = field(default_factory=LeftOut)
    raw: RawValues | None = None
    """Of a table: what its items do not tell. `tables.raw.raw_columns` gives whole columns."""
    weights: NDArray[np.float64] | None = None
    """Each row's weight in a fit: finite and not negative, and above 0 in some row."""
    weight_name: str | None = None
    kind: ClassVar[Kind] = "itemsets"

    @classmethod
    def from_rows(cls, rows: Iterable[Iterable[str | int]], targets: Sequence[Any] | None = None) -> "Dataset":
        """A dataset from lists of item names, with a label or a number for each row if `targets` is given."""
        codes: dict[str, int] = {}
        entries, ends = [], [0]
        for row in rows:
            if isinstance(row, str):
                raise InvalidFile(f"Row {len(ends)} is text; a row is a list of items.", param="rows")
            entries += [codes.setdefault(str(item), len(codes)) for item in row]
            ends.append(len(entries))
        target = None if targets is None else Target.from_values(targets, len(ends) - 1)
        return cls.from_codes(list(codes), np.array(ends), np.array(entries, np.int32), target=target)

    @classmethod
    def from_codes(
        cls,
        names: Sequence[str],
        indptr: np.ndarray,
        codes: np.ndarray,
        amounts: np.ndarray | None = None,
        **fields: Any,
    ) -> Self:
        """Rows of codes into `names`, in any order and with repeats. A blank name or the code -1 is no item.

        `codes` is overwritten. `amounts` run parallel to it, and an item's add up to its value in a row.
        """
        items, numbers = number_items(names, codes)
        check_size(len(indptr) - 1, len(items))
        if amounts is None:
            return cls(items, *tidy_rows(indptr, codes, numbers, len(items)), **fields)
        ends, indices, values = summed_rows(indptr, numbers[codes + 1], amounts, len(items))
        return cls(items, ends, indices, values=values, **fields)

    def __repr__(self) -> str:
        target = f", target {self.target.name!r}" if self.target else ""
        return f"<Dataset of {self.n_rows:,} rows of {self.kind}, {len(self.items):,} items{target}>"

    @property
    def n_rows(self) -> int:
        return len(self.indptr) - 1

    @property
    def n_words(self) -> int:
        """The 64-bit words of a bitset of the rows."""
        return -(-self.n_rows // 64)

    @property
    def nbytes(self) -> int:
        return (
            self.indptr.nbytes
            + self.indices.nbytes
            + (self.raw.values.nbytes if self.raw else 0)
            + (0 if self.values is None else self.values.nbytes)
        )

    @cached_property
    def supports(self) -> NDArray[np.int64]:
        return occurrences(self.indices, len(self.items))

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {item: number for number, item in enumerate(self.items)}

    @cached_property
    def info(self) -> DatasetInfo:
        return DatasetInfo(
            kind=self.kind,
            format=self.format,
            n_rows=self.n_rows,
            n_items=len(self.items),
            n_entries=len(self.indices),
            max_row_length=int(np.diff(self.indptr).max(initial=0)),
            target=self.target.info if self.target else None,
            weight=None if self.weights is None else self.weight_name or "weight",
            columns=list(self.columns),
            notes=list(self.notes),
            plan=dict(self.plan),
            left_out=self.left_out,
        )

    @cached_property
    def classes(self) -> NDArray[np.int32]:
        """Each row's class. Rows whose target is missing follow the last class. With no classes, all have class 0."""
        if self.target and self.target.info.classes:
            codes = self.target.codes
            return np.where(codes < 0, len(self.target.levels), codes) if self.target.info.n_missing else codes
        return np.zeros(self.n_rows, np.int32)

    @cached_property
    def class_sizes(self) -> NDArray[np.int64]:
        """The rows of each class, without those whose target is missing."""
        if self.target and self.target.info.classes:
            return np.array(list(self.target.info.classes.values()))
        return np.array([self.n_rows])

    def number(self, item: str, param: str) -> int:
        """The number of an item that the request's field `param` names."""
        item = clean(item)
        if item not in self.numbers:
            close = get_close_matches(item[:200], self.items[:20_000], n=1)
            hint = f" Did you mean {close[0]!r}?" if close else ""
            raise InvalidSpec(f"No row has the item {item!r}.{hint}", param=param)
        return self.numbers[item]

    def take(self, rows: ArrayLike) -> Self:
        """Some rows with their targets, by a mask or by their positions, which may repeat and come in any order.

        Items keep their numbers, so some may not occur.

        >>> Dataset.from_rows([["tea"], ["jam"], ["oat"]]).take([2, 0]).row(0)
        ['oat']
        """
        return self._taken(selection(rows, self.n_rows))

    def _taken(self, rows: np.ndarray) -> Self:
        indptr, entries = taken_runs(self.indptr, rows)
        return replace(
            self,
            indptr=indptr,
            indices=self.indices[entries],
            values=None if self.values is None else self.values[entries],
            target=self.target.take(rows) if self.target else None,
            raw=self.raw.take(rows) if self.raw else None,
            weights=None if self.weights is None else self.weights[rows],
        )

    def encoding(self) -> dict[str, Any]:
        """What a model must know to read new rows as these were read."""
        return {
            "format": self.format,
            "options": dict(self.reading),
            "reader": 2 if self.plan else 1,  # the first reader kept no plan
            "columns": [column.model_dump() for column in self.columns],
            "items": list(self.items),
        } | ({"levels": self.raw.categories()} if self.raw and self.raw.levels else {})

    def rows_containing(self, pattern: Iterable[str]) -> NDArray[np.int64]:
        """The positions of the rows that hold all these items."""
        require_capability(self.info, "measures")
        return self.rows_with([self.number(item, "item") for item in pattern])

    def row(self, position: int) -> list[str]:
        return [self.items[number] for number in self.indices[self.indptr[position] : self.indptr[position + 1]]]

    def rows_with(self, items: Iterable[int]) -> NDArray[np.int64]:
        """The rows that hold all these items, ascending."""
        wanted = np.zeros(len(self.items), bool)
        wanted[list(items)] = True
        holders = np.searchsorted(self.indptr, np.flatnonzero(wanted[self.indices]), side="right") - 1
        return np.flatnonzero(np.bincount(holders, minlength=self.n_rows) == wanted.sum())
