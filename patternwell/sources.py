"""What users hand over as data: a path, a file's bytes, a data frame, a matrix or a list of rows."""

import io
import os
from numbers import Real
from typing import TYPE_CHECKING, Any

import orjson

from patternwell.errors import InvalidFile

if TYPE_CHECKING:
    import polars as pl

#: A path, bytes, a polars or pandas data frame, a NumPy or SciPy matrix, or rows as in the JSON format.
Source = Any
#: How NumPy and pandas print a missing value.
_ABSENT = ("nan", "<NA>", "NaT")


def is_path(source: Source) -> bool:
    return isinstance(source, str | os.PathLike)


def is_frame(source: Source) -> bool:
    return hasattr(type(source), "columns")


def is_matrix(source: Source) -> bool:
    """Whether it is a SciPy sparse matrix, or a NumPy array of numbers in two dimensions."""
    is_numeric = getattr(getattr(source, "dtype", None), "kind", None) in ("b", "i", "u", "f")
    return is_numeric and source.ndim == 2


def as_bytes(source: Source) -> bytes:
    """A file with the same content: Parquet for a data frame, .npy or .npz for a matrix, and JSON for rows."""
    if is_path(source):
        with open(source, "rb") as file:
            return file.read()
    if isinstance(source, bytes):
        return source
    if is_frame(source):
        return _as_parquet(source)
    if is_matrix(source):
        return _saved_matrix(source)
    return orjson.dumps(source, default=_plain, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)


def _saved_matrix(matrix: Source) -> bytes:
    buffer = io.BytesIO()
    if hasattr(matrix, "tocsr"):
        from scipy.sparse import save_npz

        save_npz(buffer, matrix.tocsr(), compressed=False)
    else:
        import numpy as np

        np.save(buffer, np.asarray(matrix))
    return buffer.getvalue()


def labels_as_bytes(labels: Source) -> bytes:
    """A file of labels, which may also be given as a list or a series."""
    if is_path(labels) or isinstance(labels, bytes):
        return as_bytes(labels)
    lines = ["?" if label is None or str(label) in _ABSENT else str(label) for label in labels]
    if any("\n" in line for line in lines):
        raise InvalidFile("A label cannot hold a line break.", param="labels")
    return "\n".join(lines).encode()


def _plain(value: Any) -> Any:
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return list(value) if hasattr(value, "__iter__") else str(value)


def has_named_columns(frame: Source) -> bool:
    """Whether a pandas frame's columns are the values of a variable, as `crosstab` and `pivot` leave them."""
    return not hasattr(frame, "collect_schema") and getattr(frame.columns, "name", None) is not None


def _as_parquet(frame: Source) -> bytes:
    record = {"column_indexes": [{"name": str(frame.columns.name)}]} if has_named_columns(frame) else {}
    buffer = io.BytesIO()
    as_polars(frame).write_parquet(buffer, compression="lz4", metadata={"pandas": orjson.dumps(record).decode()})
    return buffer.getvalue()


def as_polars(frame: Any) -> "pl.DataFrame":
    """A pandas frame loses its index. It goes column by column, since `polars.from_pandas` needs pyarrow."""
    import polars as pl

    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.collect() if isinstance(frame, pl.LazyFrame) else frame
    if len(names := list(map(str, frame.columns))) != len(set(names)):
        raise InvalidFile(f"Two columns are called {max(names, key=names.count)!r}. Rename one of them.")
    return pl.DataFrame([_column(name, cells) for name, (_, cells) in zip(names, frame.items(), strict=True)])


def _column(name: str, cells: Any) -> "pl.Series":
    import numpy as np
    import polars as pl

    if getattr(cells.dtype, "tz", None):  # an hour counts as the local clock shows it
        cells = cells.dt.tz_localize(None)
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "biuf":
        return pl.Series(name, cells.to_numpy(), nan_to_null=True)
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "mM":
        return pl.Series(name, cells.to_numpy().astype(f"{cells.dtype.kind}8[us]"))
    try:
        codes, distinct = cells.factorize()
    except TypeError:
        return _lists(name, cells)
    values = distinct.tolist()
    if values and isinstance(values[0], tuple | frozenset):
        return _lists(name, cells)
    typed = np.asarray(distinct)
    if typed.dtype.kind in "biuf":  # a float32 must stay one, or 0.1 would become 0.10000000149
        levels = pl.Series(name, typed)
    elif all(isinstance(value, Real) and not isinstance(value, bool) for value in values):
        levels = pl.Series(
            name, [float(str(value)) if isinstance(value, np.floating) else value for value in values], strict=False
        )
    else:
        levels = pl.Series(name, list(map(str, values)), pl.String)
    if cells.dtype == "category":
        levels = levels.cast(pl.String).cast(pl.Categorical(pl.Categories.random()))
    return levels.extend_constant(None, 1).gather(codes)  # the code of a missing value is -1


def _lists(name: str, cells: Any) -> "pl.Series":
    """A pandas column of lists, sets or arrays, as lists of names."""
    import polars as pl

    lists = []
    for cell, is_missing in zip(cells, cells.isna(), strict=True):
        if not is_missing and (isinstance(cell, str | dict) or not hasattr(cell, "__iter__")):
            raise InvalidFile(f"The column {name!r} holds {str(cell)[:60]!r}, where a list of items belongs.")
        lists.append(None if is_missing else [str(item) for item in _plain(cell) if item is not None and item == item])
    return pl.Series(name, lists, pl.List(pl.String))
