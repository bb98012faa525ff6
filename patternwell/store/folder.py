"""A bucket on a file system. Everything is written in scratch space, flushed to disk, and renamed into place."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from patternwell.store.bucket import Bucket, StoredObject, checked_key
from patternwell.store.locks import file_lock
from patternwell.store.scratch import Scratch, discard


def flush(path: str | Path) -> None:
    """Write a file, or the entries of a folder, through to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class Folder(Bucket):
    """Paths are strings here: a small job touches a dozen, and pathlib would cost more than the system calls."""

    local = True

    def __init__(self, root: Path, scratch: Scratch) -> None:
        self.root = root
        self._scratch = scratch

    def get(self, key: str) -> StoredObject | None:
        try:
            with open(self._path(key), "rb", buffering=0) as file:
                return StoredObject(file.readall())
        except FileNotFoundError:
            return None

    def exists(self, key: str) -> bool:
        return os.path.exists(self._path(key))

    def open(self, key: str) -> BinaryIO:
        return open(self._path(key), "rb")

    def fetch(self, key: str, to: Path) -> Path:
        return Path(self._path(key)).resolve(strict=True)

    def put_if_unchanged(self, key: str, data: bytes, seen: StoredObject | None, durable: bool = True) -> bool:
        if seen and data.startswith(seen.data):
            return self._append(key, data, seen)
        with self._draft(data, durable) as draft, self._locked():
            if self.get(key) != seen:
                return False
            self._move(draft, key)
        if durable:
            flush(os.path.dirname(self._path(key)))
        return True

    def make_durable(self, key: str) -> None:
        with suppress(FileNotFoundError):
            flush(self._path(key))
            flush(os.path.dirname(self._path(key)))

    def put(self, key: str, source: bytes | Path, durable: bool = True) -> None:
        with self._draft(source, durable) as draft:
            self._move(draft, key)
        if durable:
            flush(os.path.dirname(self._path(key)))

    def touch(self, key: str) -> None:
        """A link to a shared blank file. Making and freeing an inode would take a tenth of a small job's time."""
        blank = self._scratch.path("blank")
        if not os.path.exists(blank) or time.time() - os.path.getmtime(blank) > 60:
            with self._draft(b"", durable=False) as draft:
                os.replace(draft, blank)
        with suppress(FileExistsError):
            self._move(blank, key, os.link)

    def list(self, folder: str) -> dict[str, float]:
        found = {}
        with suppress(FileNotFoundError), os.scandir(self._path(folder)) as entries:
            for entry in entries:
                with suppress(FileNotFoundError):
                    found[entry.name] = entry.stat().st_mtime
        return found

    def delete(self, key: str) -> None:
        with suppress(FileNotFoundError), self._locked():  # not between a conditional write's check and its write
            os.unlink(self._path(key))

    def clear(self, folder: str) -> None:
        flush(self.root)  # on a journalling file system, the deletion of a record reaches the disk before its files'
        discard(Path(self._path(folder)))

    def _locked(self) -> AbstractContextManager[None]:
        """The one lock under which any process changes an object conditionally."""
        return file_lock(self._path("lock"))

    def _append(self, key: str, data: bytes, seen: StoredObject) -> bool:
        with self._locked():
            if self.get(key) != seen:
                return False
            with open(self._path(key), "ab") as file:
                file.write(data[len(seen.data) :])
        self.make_durable(key)
        return True

    def _path(self, key: str) -> str:
        return f"{self.root}/{checked_key(key)}"

    @contextmanager
    def _draft(self, source: bytes | Path, durable: bool) -> Iterator[str]:
        """A file in scratch space with this content, ready to be moved into place."""
        draft = self._scratch.path()
        try:
            if isinstance(source, Path):
                os.link(source, draft)
            with open(draft, "ab", buffering=2**12) as file:
                if isinstance(source, bytes):
                    file.write(source)
                    file.flush()
                if durable:
                    os.fsync(file.fileno())
            yield draft
        finally:
            if os.access(draft, os.F_OK):
                os.unlink(draft)

    def _move(self, draft: str, key: str, move: Callable[[str, str], None] = os.replace) -> None:
        """Move a file to its key, and make the key's folders if they are missing."""
        try:
            move(draft, self._path(key))
        except FileNotFoundError:
            for folder in reversed(Path(key).parents[:-1]):
                (self.root / folder).mkdir(exist_ok=True)
                flush((self.root / folder).parent)
            move(draft, self._path(key))
