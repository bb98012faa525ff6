"""Records with named fields, which Python and kernels can both change in place."""

import numpy as np


def counters(*names: str) -> np.dtype[np.void]:
    """The type of a record of whole numbers."""
    return np.dtype((np.record, [(name, np.int64) for name in names]))


def new_record(dtype: np.dtype[np.void]) -> np.record:
    """A record with 0 in every field."""
    record: np.record = np.zeros(1, dtype)[0]
    return record
