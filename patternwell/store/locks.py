"""Locks between the processes of one machine. The system releases a lock when its holder dies."""

import fcntl
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def file_lock(path: str | Path, *, shared: bool = False, wait: bool = True) -> Iterator[None]:
    """Hold the lock on a file, which is made if need be. Without `wait`, a taken lock raises BlockingIOError."""
    mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    with open(path, "a+b", buffering=0) as file:
        fcntl.flock(file, mode if wait else mode | fcntl.LOCK_NB)
        yield


@contextmanager
def named_lock(path: Path, name: str) -> Iterator[None]:
    """Hold one of any number of locks on one file: the lock on the byte that `name` hashes to."""
    with path.open("ab") as file:
        fcntl.lockf(file, fcntl.LOCK_EX, 1, zlib.crc32(name.encode()))
        yield
