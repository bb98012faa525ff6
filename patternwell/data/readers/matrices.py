"""Matrices: NumPy's and SciPy's, in memory or saved as .npy or .npz, and Matrix Market files.

The columns are called `x0`, `x1` and so on, as in scikit-learn.
"""

import io
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import polars as pl

from patternwell.data.dataset import Dataset
from patternwell.data.limits import check_size
from patternwell.data.report import Report
from patternwell.data.tables.table import Table
from patternwell.errors import InvalidFile, TooLarge, reading

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Matrix: TypeAlias = "np.ndarray | csr_array"

_NPY = b"\x93NUMPY"
_MATRIX_MARKET = b"%%MatrixMarket"
#: The most cells of a sparse matrix that is read as a table.
MAX_DENSE_CELLS = 200_000_000


def is_matrix_file(data: bytes) -> bool:
    return data.startswith((_NPY, _MATRIX_MARKET))


def is_npz(members: Mapping[str, bytes]) -> bool:
    return bool(members) and all(content.startswith(_NPY) for content in members.values())


def load_matrix(data: bytes, members: Mapping[str, bytes] | None = None) -> Matrix:
    """`members` are the files within `data`, if that is an .npz archive."""
    try:
        if members and len(members) == 1:
            return checked(_array(next(iter(members.values()))))
        if members:
            from scipy.sparse import load_npz

            for content in members.values():
                _array(content)
            return checked(load_npz(io.BytesIO(data)))
        if data.startswith(_NPY):
            return checked(_array(data))
        from scipy.io import mminfo, mmread

        if mminfo(io.BytesIO(data))[2] > len(data):
            raise ValueError("it is shorter than its header says")
        return checked(mmread(io.BytesIO(data), spmatrix=False))
    except InvalidFile:
        raise
    except (ValueError, TypeError, KeyError, OverflowError, NotImplementedError) as error:
        raise InvalidFile(f"The file is not one matrix of numbers: {error}") from None


def _array(data: bytes) -> np.ndarray:
    """A view of an .npy file's content, so that no header can claim more memory than the file has."""
    file = io.BytesIO(data)
    is_first_version = np.lib.format.read_magic(file) == (1, 0)
    read_header = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
    shape, by_column, dtype = read_header(file)
    return np.frombuffer(data, dtype, math.prod(shape), file.tell()).reshape(shape, order="F" if by_column else "C")


def checked(matrix: Matrix) -> Matrix:
    """A dense matrix as it is, and a sparse one as a copy by rows, with each cell once."""
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InvalidFile(f"A matrix has two dimensions, and holds numbers. This is {matrix.dtype} in {matrix.shape}.")
    check_size(matrix.shape[0])
    if not matrix.shape[1]:
        raise InvalidFile("The matrix has no columns.")
    if isinstance(matrix, np.ndarray):
        return np.asarray(matrix)
    from scipy.sparse import csr_array

    if matrix.format in ("csr", "csc", "bsr"):
        matrix.check_format()
    by_row = csr_array(matrix, copy=True)
    by_row.sum_duplicates()
    return by_row


def stored_values(matrix: Matrix) -> np.ndarray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.data


def read_matrix(matrix: Matrix, report: Report) -> Dataset:
    """Each column is an item, present where it is above 0. Entries other than 1 are the items' values."""
    stored = stored_values(matrix)
    if stored.dtype.kind in "if" and ((stored < 0) | np.isinf(stored)).any():
        raise InvalidFile(
            "The matrix has negative or infinite entries, which are no counts. Set `format` to table.",
            param="format",
            readings=[reading("a table of numbers", format="table")],
        )
    is_present = stored > 0
    amounts = stored[is_present]
    if isinstance(matrix, np.ndarray):
        indptr = np.cumulative_sum(is_present.sum(axis=1), include_initial=True)
        columns = np.broadcast_to(np.arange(matrix.shape[1], dtype=np.int32), matrix.shape)[is_present]
    else:
        indptr = np.cumulative_sum(is_present, include_initial=True, dtype=np.int64)[matrix.indptr]
        columns = matrix.indices[is_present]
    used = np.arange(min(matrix.shape[1], len(columns)))
    if matrix.shape[1] > len(columns):  # hashed features leave most columns empty, and those need no names
        used = np.unique(columns)
        columns = np.searchsorted(used, columns).astype(np.int32)
    report.note("Each column of the matrix is an item, present where it is above 0. The first is x0.")
    values = None if (amounts == 1).all() else amounts.astype(np.float64)
    return Dataset.from_codes([f"x{column}" for column in used.tolist()], indptr, columns.astype(np.int32), values)


def matrix_table(matrix: Matrix) -> Table:
    n_rows, n_columns = matrix.shape
    check_size(n_rows, n_columns=n_columns)
    if not isinstance(matrix, np.ndarray):
        if n_rows * n_columns > MAX_DENSE_CELLS:
            raise TooLarge(f"A sparse matrix can be a table of at most {MAX_DENSE_CELLS:,} cells.")
        matrix = matrix.toarray()
    dtype = np.float32 if matrix.dtype == np.float16 else matrix.dtype.newbyteorder("=")
    columns = np.ascontiguousarray(matrix.T, dtype)
    return Table(pl.DataFrame([pl.Series(f"x{at}", cells, nan_to_null=True) for at, cells in enumerate(columns)]))
