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
from pathlib import Path
from typing import NamedTuple, cast

from patternwell.errors import PatternwellError
from patternwell.store.bucket import Bucket
from patternwell.store.folder import Folder
from patternwell.store.migration import from_format_1
from patternwell.store.records import Kind, Record, Run, if_open, record_key
from patternwell.store.scratch import Scratch

FORMAT_VERSION = 2
_FORMAT = b"%d\n" % FORMAT_VERSION


class Change(NamedTuple):
    before: Record | None
    after: Record | None  # None if nothing was written


class Blobs:
    def __init__(self, data_dir: Path, url: str = "") -> None:
        """With a `url`, the data folder holds only scratch space and copies."""
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.data_dir, self.scratch = data_dir, Scratch(data_dir / "scratch")
        self.bucket: Bucket = Folder(data_dir, self.scratch)
        if url:
            from patternwell.store.s3 import S3

            self.bucket = S3(url, self.scratch)
        found = self._first("FORMAT", _FORMAT)
        if found == b"1\n" and isinstance(self.bucket, Folder):
            from_format_1(self.bucket)
        elif found != _FORMAT:
            raise PatternwellError(
                f"{url or data_dir} has format {found.decode().strip()}, and this release reads {FORMAT_VERSION}."
            )
        self.id = self._first("ID", secrets.token_hex(8).encode()).decode()

    def _first(self, key: str, value: bytes) -> bytes:
        """The value that the first process to come here has given a key."""
        while not (seen := self.bucket.get(key)):
            if not self.bucket.swap(key, value, None) and not self.bucket.exists(key):
                raise PatternwellError("The store takes no writes. Does its bucket exist?")
        return seen.data

    def check_conditional_writes(self) -> None:
        """Some S3 servers accept the conditions and ignore them. Records would then overwrite each other."""
        key, bucket = f"calls/{secrets.token_hex(8)}", self.bucket
        bucket.put(key, b"first")
        seen = bucket.get(key)
        outcomes = [bucket.swap(key, data, when) for data, when in ((b"a", None), (b"b", seen), (b"c", seen))]
        bucket.delete(key)
        if outcomes != [False, True, False]:
            raise PatternwellError("The store ignores If-Match or If-None-Match on a PUT, and Patternwell needs both.")

    def read(self, kind: Kind, id: str) -> Record | None:
        return Record.from_lines(seen.data) if (seen := self.bucket.get(record_key(kind, id))) else None

    def read_many(self, kind: Kind, ids: list[str]) -> Iterator[Record]:
        with ThreadPoolExecutor(32) as pool:
            yield from filter(None, (map if self.bucket.local else pool.map)(self.read, [kind] * len(ids), ids))

    def exists(self, kind: Kind, id: str) -> bool:
        return self.bucket.exists(record_key(kind, id))

    def ids(self, kind: Kind) -> list[str]:
        """Newest first, by when each last changed. S3 tells that only to the second."""
        changed = self.bucket.list(kind)
        return [name.removesuffix(".ndjson") for name in sorted(changed, key=lambda name: (-changed[name], name))]

    def change(
        self, kind: Kind, id: str, edit: Callable[[Record | None], Record | None], durable: bool = True
    ) -> Change:
        """Replace a record by what `edit` makes of it, unless that is None. If another is faster, edit theirs.

        Without `durable`, a new record is not safe from a power cut until it is secured.
        """
        while True:
            seen = self.bucket.get(record_key(kind, id))
            if (after := edit(before := Record.from_lines(seen.data) if seen else None)) is None:
                return Change(before, None)
            # The end of a job is added to its first line, as replacing a file costs several times as much.
            kept = seen.data if seen and before and not before.result and not before.ended else b""
            data = (kept if kept.find(b"\n") == len(kept) - 1 else b"") + after.line()
            if self.bucket.swap(record_key(kind, id), data, seen, durable or bool(seen)):
                return Change(before, after)

    def remove(self, kind: Kind, id: str) -> None:
        self.bucket.delete(record_key(kind, id))

    def mark(self, run: Run, durable: bool = True) -> None:
        self.bucket.touch(run.marker)
        if durable:
            self.bucket.secure(run.marker)

    def secure(self, run: Run) -> None:
        for key in (run.marker, record_key(run.kind, run.id)):
            self.bucket.secure(key)

    def marked(self) -> dict[Run, float]:
        """Each marker's run, and its age in seconds."""
        found = ((name.split("."), time.time() - written) for name, written in self.bucket.list("open").items())
        return {Run(cast(Kind, kind), id, name): age for (kind, id, name), age in found}

    def settle(self, run: Run, record: Record | None) -> None:
        """Tidy up after a run, given the job's record as it now stands. Repeating it does no harm."""
        if if_open(record, run):
            return
        if not (record and record.files_run == run):
            self.bucket.clear(run.folder)
        self.bucket.delete(run.marker)

    def expire(self, folder: str, seconds: float, keep: Callable[[str], bool] = lambda name: False) -> None:
        for name, written in self.bucket.list(folder).items():
            if time.time() - written > seconds and not keep(name):
                self.bucket.delete(f"{folder}/{name}")
