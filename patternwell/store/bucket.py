"""What the blob store needs of a folder or of S3: whole objects under keys, and one conditional write."""

import re
from abc import ABC, abstractmethod
from pathlib import Path
from typing import BinaryIO, NamedTuple

_KEY = re.compile(r"[\w-][\w.-]*(/[\w-][\w.-]*)*", re.ASCII)


class StoredObject(NamedTuple):
    """An object as it was read."""

    data: bytes
    e_tag: str | None = None  # on S3, which version of the object this is


def checked_key(key: str) -> str:
    """Refuse a key that could lead out of the store. Parts of keys come from requests and from Redis."""
    if not _KEY.fullmatch(key):
        raise ValueError(f"{key!r} is no key of the blob store.")
    return key


class Bucket(ABC):
    """A reader sees the whole of an object or none of it."""

    #: Whether reading is too quick to be worth a thread.
    local: bool

    @abstractmethod
    def get(self, key: str) -> StoredObject | None: ...

    @abstractmethod
    def exists(self, key: str) -> bool: ...

    @abstractmethod
    def open(self, key: str) -> BinaryIO:
        """Open an object for reading. Raises FileNotFoundError."""

    @abstractmethod
    def fetch(self, key: str, to: Path) -> Path:
        """The object as a file on this machine: itself if it is one, else a copy at `to`. Raises FileNotFoundError."""

    @abstractmethod
    def put_if_unchanged(self, key: str, data: bytes, seen: StoredObject | None, durable: bool = True) -> bool:
        """Write, but only if the object is still as it was seen, or still absent.

        If the new data only adds to the old, a reader may also see part of what is added.
        """

    def make_durable(self, key: str) -> None:  # noqa: B027
        """Make durable what was written without `durable`. Until then, a power cut can lose it or leave it blank."""

    @abstractmethod
    def put(self, key: str, source: bytes | Path, durable: bool = True) -> None:
        """Write bytes or a file. A file must be in scratch space, and must not change afterwards."""

    def touch(self, key: str) -> None:
        """Write an empty object, not durably. The time that `list` gives for it may be up to a minute early."""
        self.put(key, b"", durable=False)

    @abstractmethod
    def list(self, folder: str) -> dict[str, float]:
        """The names of the objects directly in a folder, and when each was written."""

    @abstractmethod
    def delete(self, key: str) -> None: ...

    @abstractmethod
    def clear(self, folder: str) -> None:
        """Delete all that is below a folder."""
