"""From scikit-learn's X and y to a dataset."""

from typing import Any

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from patternwell.data.dataset import Dataset
from patternwell.data.limits import MAX_BYTES
from patternwell.data.new_rows import new_rows
from patternwell.data.reading import read_source
from patternwell.data.report import Report
from patternwell.errors import InvalidFile
from patternwell.sources import as_polars, is_frame
from patternwell.specs.datasets import ReadSpec


class PatternEstimator(BaseEstimator):
    """X is a table, or with `baskets` a list of rows in any of the forms that `patternwell.read` takes."""

    baskets: bool
    bins: int
    binning: str
    read_options: dict[str, Any] | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _binning(self) -> dict[str, Any]:
        return {"bins": self.bins, "binning": self.binning}

    def _learn(self, X: Any) -> tuple[Dataset, np.ndarray]:
        """The dataset, and a mask of the rows of X that it has. An unreadable molecule, for one, is left out."""
        options: dict[str, Any] = self._binning() | (self.read_options or {})
        if not self.baskets:
            named, X = is_frame(X), self._table(X, reset=True)
            # A column with no name says nothing of being an identifier, so all its numbers count.
            numbers = [] if named else [f"{name}:number" for name, kind in X.schema.items() if kind.is_numeric()]
            options = {"format": "table", "types": numbers} | options
        report = Report()
        dataset = read_source(X, ReadSpec.parse(options), has_labels=True, report=report)
        kept = np.ones(dataset.n_rows + len(report.void_rows), bool)
        kept[list(report.void_rows)] = False
        self.encoding_, self.kind_, self.notes_ = dataset.encoding(), dataset.kind, list(dataset.notes)
        self.left_out_ = np.flatnonzero(~kept)
        return dataset, kept

    def _apply(self, X: Any) -> Dataset:
        check_is_fitted(self)
        rows = X if self.baskets else self._table(X, reset=False)
        parsed = [column["name"] for column in self.encoding_["columns"] if column["type"] in ("number", "date")]
        encoded = new_rows(rows, self.kind_, self.encoding_, parsed, MAX_BYTES)
        for row, why in encoded.errors.items():
            raise InvalidFile(f"Row {row} of X cannot be read, and an array has no place to say so. {why}")
        return encoded.dataset

    def _table(self, X: Any, reset: bool) -> Any:
        if is_frame(X):
            validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            cells = validate_data(self, X, reset=reset, dtype=None, ensure_all_finite="allow-nan")
            X = pl.DataFrame([_column(f"x{k}", column) for k, column in enumerate(cells.T)])
        if reset:
            self.columns_ = list(map(str, X.columns))
        elif list(map(str, X.columns)) != self.columns_:  # scikit-learn has seen to it that only positions count
            X = as_polars(X).rename(dict(zip(map(str, X.columns), self.columns_, strict=True)))
        return X

    def _response(self, y: Any, kept: np.ndarray, dtype: Any) -> np.ndarray:
        """One value for each row of X, whether it is kept or not."""
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        y = column_or_1d(check_array(y, ensure_2d=False, dtype=dtype, input_name="y"), warn=True)
        check_consistent_length(y, kept)
        return y


def seed_of(random_state: int | np.random.RandomState | None) -> int:
    """A number is the seed itself, and so gives the result that it gives elsewhere."""
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))


def _column(name: str, cells: np.ndarray) -> pl.Series:
    if cells.dtype.kind in "biuf":
        return pl.Series(
            name, np.ascontiguousarray(cells, float if cells.dtype == np.float16 else None), nan_to_null=True
        )
    return pl.Series(name, [None if cell is None else str(cell) for cell in cells.tolist()], pl.String)
