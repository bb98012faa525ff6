"""The blob store, which holds the truth. Its keys are the same in a folder and on S3.

    FORMAT, ID              the version of this layout, and a name that tells this store from any other
    KIND/ID.ndjson          a job's record: the last whole line
    files/RUN/…             a run's upload and results; they never change, and count once a record names them
    open/KIND.ID.RUN        a marker: this run has not ended, or its files may belong to nobody
    refused/KIND.ID         for an hour, why an upload or a spec was turned down
    calls/…, cache/…        the bodies of calls under way, and large plans; both may be lost

A record changes only by a conditional write. So no lock is shared between machines, and none can be lost.
"""

import secrets
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from patternwell.errors import PatternwellError
from patternwell.store.bucket import Bucket, StoredObject
from patternwell.store.folder import Folder
from patternwell.store.migration import from_format_1
from patternwell.store.records import Record, Run, if_open, record_key
from patternwell.store.scratch import Scratch

FORMAT_VERSION = 2
_FORMAT = b"%d\n" % FORMAT_VERSION


class Change(NamedTuple):
    before: Record | None
    after: Record | None  # None if nothing was written


class Blobs:
    """Records, their files and their markers, in a folder or on S3."""

    def __init__(self, data_dir: Path, url: str = "") -> None:
        """With a `url`, the data folder holds only scratch space and copies."""
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.data_dir = data_dir
        self.scratch = Scratch(data_dir / "scratch")
        self.bucket: Bucket = Folder(data_dir, self.scratch)
        if url:
            from patternwell.store.s3 import S3

            self.bucket = S3(url, self.scratch)
        found = self._get_or_create("FORMAT", _FORMAT)
        if found == b"1\n" and isinstance(self.bucket, Folder):
            from_format_1(self.bucket)
        elif found != _FORMAT:
            raise PatternwellError(
                f"{url or data_dir} has format {found.decode().strip()}, and this release reads {FORMAT_VERSION}."
            )
        self.id = self._get_or_create("ID", secrets.token_hex(8).encode()).decode()

    def _get_or_create(self, key: str, value: bytes) -> bytes:
        """A key's value. If it has none, the first process to come here gives it one."""
        while not (stored := self.bucket.get(key)):
            created = self.bucket.put_if_unchanged(key, value, None)
            if not created and not self.bucket.exists(key):
                raise PatternwellError("The store takes no writes. Does its bucket exist?")
        return stored.data

    def check_conditional_writes(self) -> None:
        """Some S3 servers accept the conditions and ignore them. Records would then overwrite each other."""
        key = f"calls/{secrets.token_hex(8)}"
        self.bucket.put(key, b"first")
        first = self.bucket.get(key)
        created_twice = self.bucket.put_if_unchanged(key, b"a", None)
        replaced_current = self.bucket.put_if_unchanged(key, b"b", first)
        replaced_stale = self.bucket.put_if_unchanged(key, b"c", first)
        self.bucket.delete(key)
        if created_twice or replaced_stale or not replaced_current:
            raise PatternwellError("The store ignores If-Match or If-None-Match on a PUT, and Patternwell needs both.")

    def read(self, kind: str, id: str) -> Record | None:
        stored = self.bucket.get(record_key(kind, id))
        return Record.from_lines(stored.data) if stored else None

    def read_many(self, kind: str, ids: list[str]) -> Iterator[Record]:
        """Those of the records that exist, in the order given."""
        read = partial(self.read, kind)
        with ThreadPoolExecutor(32) as pool:
            records = map(read, ids) if self.bucket.local else pool.map(read, ids)
            yield from filter(None, records)

    def exists(self, kind: str, id: str) -> bool:
        return self.bucket.exists(record_key(kind, id))

    def ids(self, kind: str) -> list[str]:
        """The ids of a kind's jobs, the last changed first. S3 gives that time only to the second."""
        changed_at = self.bucket.list(kind)
        names = sorted(changed_at, key=lambda name: (-changed_at[name], name))
        return [name.removesuffix(".ndjson") for name in names]

    def change(
        self, kind: str, id: str, edit: Callable[[Record | None], Record | None], durable: bool = True
    ) -> Change:
        """Replace a record by what `edit` makes of it, unless that is None.

        If another process writes first, `edit` is called again with that process's record. Without `durable`, a new
        record is not safe from a power cut until `make_durable` is called.
        """
        key = record_key(kind, id)
        while True:
            stored = self.bucket.get(key)
            before = Record.from_lines(stored.data) if stored else None
            after = edit(before)
            if after is None:
                return Change(before, None)
            data = _line_to_keep(stored, before) + after.line()
            if self.bucket.put_if_unchanged(key, data, stored, durable or stored is not None):
                return Change(before, after)

    def remove(self, kind: str, id: str) -> None:
        self.bucket.delete(record_key(kind, id))

    def mark_open(self, run: Run, durable: bool = True) -> None:
        """Leave a marker, so that the reconciler requeues the run, or cleans up after it, if this process dies."""
        self.bucket.touch(run.marker)
        if durable:
            self.bucket.make_durable(run.marker)

    def make_durable(self, run: Run) -> None:
        """Make an open run's marker and record safe from a power cut."""
        self.bucket.make_durable(run.marker)
        self.bucket.make_durable(record_key(run.kind, run.id))

    def open_runs(self) -> dict[Run, float]:
        """The runs that have a marker, with the age of each marker in seconds."""
        written_at = self.bucket.list("open")
        now = time.time()
        return {Run(*name.split(".")): now - written for name, written in written_at.items()}

    def clean_up(self, run: Run, record: Record | None) -> None:
        """Once a run is over, delete its marker, and its files unless the job's current `record` names them.

        Repeating this does no harm.
        """
        if if_open(record, run):
            return
        if not (record and record.files_run == run):
            self.bucket.clear(run.folder)
        self.bucket.delete(run.marker)

    def expire(self, folder: str, seconds: float, keep: Callable[[str], bool] = lambda name: False) -> None:
        """Delete a folder's objects that are older than `seconds`."""
        for name, written in self.bucket.list(folder).items():
            if time.time() - written > seconds and not keep(name):
                self.bucket.delete(f"{folder}/{name}")


def _line_to_keep(stored: StoredObject | None, record: Record | None) -> bytes:
    """A job's end is appended to its short first line, since replacing a file costs several times as much."""
    if not stored or not record or record.result or record.ended:
        return b""
    is_one_whole_line = stored.data.find(b"\n") == len(stored.data) - 1
    return stored.data if is_one_whole_line else b""
