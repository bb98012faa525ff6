"""Work in progress on this machine, which may be lost. Each process has its own folder, and holds a lock in it."""

import atexit
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path

from patternwell.store.locks import file_lock

#: A new folder is left alone for this long, as its owner may not have locked it yet.
_GRACE_SECONDS = 5
_RESERVE_BYTES = 2**18


def discard(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


class Scratch:
    def __init__(self, root: Path) -> None:
        self._root = root

    @cached_property
    def _own(self) -> Path:
        """This process's folder. It is made on first use, so that a server can start on a full disk."""
        folder = self._root / secrets.token_hex(8)
        folder.mkdir(parents=True)
        lock = ExitStack()
        lock.enter_context(file_lock(folder / "lock"))
        atexit.register(lock.close)
        atexit.register(discard, folder)
        return folder

    def path(self, name: str = "") -> str:
        """A path for a file or a folder: a new one, unless it is given a name."""
        return f"{self._own}/{name or secrets.token_hex(8)}"

    @contextmanager
    def folder(self) -> Iterator[Path]:
        """A new folder, which is deleted at the end of the `with` block."""
        folder = Path(self.path())
        folder.mkdir()
        try:
            yield folder
        finally:
            discard(folder)

    def keep_reserve(self) -> None:
        """Set a little room aside, if there is plenty. On a full disk it lets a job's failure be recorded."""
        with suppress(OSError):
            reserve = Path(self.path("reserve"))
            if not reserve.exists() and shutil.disk_usage(self._own).free > 8 * _RESERVE_BYTES:
                reserve.write_bytes(secrets.token_bytes(_RESERVE_BYTES))

    def spend_reserve(self) -> None:
        discard(Path(self.path("reserve")))

    def sweep(self) -> None:
        """Remove what dead processes have left."""
        for path in self._root.glob("*"):
            with suppress(OSError):
                if time.time() - path.stat().st_mtime > _GRACE_SECONDS and not _in_use(path):
                    discard(path)


def _in_use(folder: Path) -> bool:
    """Whether a living process holds the folder's lock."""
    try:
        with file_lock(folder / "lock", wait=False):
            return False
    except OSError as error:
        return isinstance(error, BlockingIOError)
