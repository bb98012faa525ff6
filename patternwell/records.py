"""Named numbers that kernels change in place.

A kernel cannot assign to a NamedTuple's field, but it can to a NumPy record's, and Python sees the change.
"""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

#: One record, or an array of them. Type checkers do not know the fields.
Record = Any


def record_type(**fields: DTypeLike) -> np.dtype[np.void]:
    """Call it once, at the top of a module: numba is quick to recognise a type only if it is the same object."""
    return np.dtype((np.record, list(fields.items())), align=True)


def new_record(kind: np.dtype[np.void], **values: float) -> Record:
    """Fields that are not given start at 0."""
    record = np.zeros(1, kind)[0]
    for name, value in values.items():
        record[name] = value
    return record
