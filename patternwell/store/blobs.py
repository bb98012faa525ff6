"""The blob store: a folder that holds the truth.

    FORMAT                  the version of this layout
    open/KIND.ID            the record of a job that has not ended
    KIND/ID/record.json     the record of one that has, beside its result files
    uploads/ID/             a dataset's files as they were sent
    scratch/NAME/           work in progress, which may be lost

Everything is written under `scratch`, flushed to disk, and renamed into place.
"""

import fcntl
import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import get_args

from patternwell.errors import PatternwellError
from patternwell.store.records import Kind, Record

FORMAT_VERSION = 1


def flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def discard(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _exclusive(path: Path) -> Iterator[None]:
    with path.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


class Blobs:
    def __init__(self, root: Path) -> None:
        self.root = root
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name in ("open", "uploads", "scratch", *get_args(Kind)):
            (root / name).mkdir(exist_ok=True)
        if not (root / "FORMAT").exists():
            self._write(root / "FORMAT", f"{FORMAT_VERSION}\n")
        if (found := (root / "FORMAT").read_text().strip()) != str(FORMAT_VERSION):
            raise PatternwellError(f"{root} has format {found}, and this release reads {FORMAT_VERSION}. Upgrade it.")

    def locked(self) -> AbstractContextManager[None]:
        """Held by whoever changes a record, in any process. Readers need no lock."""
        return _exclusive(self.root / "lock")

    def turn(self, work: str) -> AbstractContextManager[None]:
        """Held while doing some work that others need not repeat. It ends with its process."""
        return _exclusive(self.scratch(f"{work}.lock"))

    def folder(self, kind: Kind, id: str) -> Path:
        return self.root / kind / id

    def uploads(self, id: str) -> Path:
        return self.root / "uploads" / id

    def scratch(self, name: str) -> Path:
        return self.root / "scratch" / name

    def draft(self) -> Path:
        """A new name for a file or a folder."""
        return self.scratch(secrets.token_hex(12))

    def new_scratch(self) -> Path:
        (folder := self.draft()).mkdir()
        return folder

    def read(self, kind: Kind, id: str) -> Record | None:
        """A job that runs again shows the partial result of its earlier run."""
        waiting, ended = _record(self._open(kind, id)), self.read_ended(kind, id)
        if waiting is None or (ended and ended.run == waiting.run):
            return ended
        return waiting.model_copy(update={"result": ended.result}) if ended else waiting

    def read_ended(self, kind: Kind, id: str) -> Record | None:
        return _record(self.folder(kind, id) / "record.json")

    def ids(self, kind: Kind) -> list[str]:
        """Newest first, by when each last changed."""
        paths = [*(self.root / "open").glob(f"{kind}.*"), *(self.root / kind).iterdir()]
        changed = {}
        for path in paths:
            with suppress(FileNotFoundError):
                changed[path.name.removeprefix(f"{kind}.")] = path.stat().st_mtime_ns
        return sorted(changed, key=lambda id: (-changed[id], id))

    def open_records(self) -> list[Record]:
        found = (_record(path) for path in (self.root / "open").iterdir())
        return [record for record in found if record]

    def write_open(self, record: Record) -> None:
        self._write(self._open(record.kind, record.id), record.model_dump_json(exclude={"result"}))

    def write_ended(self, record: Record, files: Path | None) -> None:
        """End a job. `files`, a folder of flushed files, replaces its result files; None keeps them."""
        folder = self.folder(record.kind, record.id)
        if files is None and folder.exists():
            self._write(folder / "record.json", record.model_dump_json())
        else:
            files = files or self.new_scratch()
            (files / "record.json").write_text(record.model_dump_json(), encoding="utf-8")
            flush(files / "record.json")
            self.move_in(files, folder)
        self.close(record)

    def close(self, record: Record) -> None:
        self._open(record.kind, record.id).unlink(missing_ok=True)

    def move_in(self, files: Path, folder: Path) -> None:
        flush(files)
        self._remove(folder)
        files.rename(folder)
        flush(folder.parent)

    def delete(self, record: Record) -> None:
        self.close(record)
        flush(self.root / "open")
        self._remove(self.folder(record.kind, record.id))
        self._remove(self.uploads(record.id))

    def sweep(self, idle_seconds: float) -> None:
        """Remove scratch folders that nobody has touched for a while."""
        for path in (self.root / "scratch").iterdir():
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime > idle_seconds:
                    discard(path) if path.is_dir() else path.unlink()

    def _open(self, kind: Kind, id: str) -> Path:
        return self.root / "open" / f"{kind}.{id}"

    def _remove(self, folder: Path) -> None:
        if folder.exists():
            trash = folder.rename(self.draft())
            flush(folder.parent)
            discard(trash)

    def _write(self, path: Path, text: str) -> None:
        draft = self.draft()
        draft.write_text(text, encoding="utf-8")
        flush(draft)
        draft.replace(path)
        flush(path.parent)


def flush_files(folder: Path) -> None:
    """The slow part of storing a folder, which needs no lock."""
    for path in folder.iterdir():
        flush(path)


def _record(path: Path) -> Record | None:
    try:
        return Record.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return None
