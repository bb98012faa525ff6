"""What users hand over as data: a path, a file's bytes, a data frame or a list of rows."""

import io
import os
from numbers import Real
from typing import TYPE_CHECKING, Any

import orjson

from patternwell.errors import InvalidFile

if TYPE_CHECKING:
    import polars as pl

#: A path, bytes, a polars or pandas data frame, or rows as in the JSON format.
Source = Any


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
        as_polars(source).write_parquet(buffer := io.BytesIO(), compression="lz4")
        return buffer.getvalue()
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
    lines = ["?" if label is None else str(label) for label in labels]
    if any("\n" in line for line in lines):
        raise InvalidFile("A label cannot hold a line break.", param="labels")
    return "\n".join(lines).encode()


def _plain(value: Any) -> Any:
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return list(value) if hasattr(value, "__iter__") else str(value)


def with_declared_types(source: Source, options: dict[str, Any]) -> dict[str, Any]:
    """A frame's categorical column is a category, even if its values look like numbers, unless `types` says not."""
    if not is_frame(source):
        return options
    from patternwell.specs.datasets import ReadSpec

    kinds = source.collect_schema().items() if hasattr(source, "collect_schema") else source.dtypes.items()
    declared = [f"{name}:category" for name, kind in kinds if str(kind).lower().startswith(("categor", "enum"))]
    return options | {"types": declared + ReadSpec.parse(ReadSpec.pick(options)).types} if declared else options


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

    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "biuf":
        return pl.Series(name, cells.to_numpy(), nan_to_null=True)
    try:
        codes, distinct = cells.factorize()
    except TypeError:
        return _lists(name, cells)
    values = distinct.tolist()
    if values and isinstance(values[0], tuple | frozenset):
        return _lists(name, cells)
    if cells.dtype != "category" and all(isinstance(value, Real) and not isinstance(value, bool) for value in values):
        levels = pl.Series(name, [*values, None], strict=False)
    else:
        levels = pl.Series(name, [*map(str, values), None], pl.String)
    return levels.gather(codes)  # the code of a missing value is -1


def _lists(name: str, cells: Any) -> "pl.Series":
    """A pandas column of lists, sets or arrays, as lists of names."""
    import polars as pl

    lists = []
    for cell, is_missing in zip(cells, cells.isna(), strict=True):
        if not is_missing and (isinstance(cell, str | dict) or not hasattr(cell, "__iter__")):
            raise InvalidFile(f"The column {name!r} holds {str(cell)[:60]!r}, where a list of items belongs.")
        lists.append(None if is_missing else [str(item) for item in _plain(cell) if item is not None and item == item])
    return pl.Series(name, lists, pl.List(pl.String))
