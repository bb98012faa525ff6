"""Opening a folder of format 1, which had a folder for each job that had ended and a file for each that had not.

Files are renamed, never copied. Each step can be repeated, so a migration that is cut short goes on at the next start.
"""

import fcntl
import os
from pathlib import Path

from patternwell.store.folder import Folder, flush
from patternwell.store.records import Record, record_key
from patternwell.store.scratch import discard


def from_format_1(folder: Folder) -> None:
    root = folder.root
    with (root / "lock_migration").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (root / "FORMAT").read_bytes() != b"1\n":
            return
        (root / "files").mkdir(exist_ok=True)
        for path in [path for path in root.glob("*/*/record.json") if path.parts[-3] not in ("files", "scratch")]:
            _ended(folder, path)
        for path in [path for path in root.glob("open/*") if path.name.count(".") == 1]:
            _open(folder, path)
        for upload in list(root.glob("uploads/*")):
            _upload(folder, upload)
        for path in (root / "uploads", *root.glob("files/*/record.json")):
            discard(path)
        folder.put("FORMAT", b"2\n")


def _ended(folder: Folder, path: Path) -> None:
    record, changed = Record.model_validate_json(path.read_bytes()), path.parent.stat().st_mtime
    record.files = record.job.folder
    folder.put(key := record_key(record.kind, record.id), record.line())
    os.utime(folder.root / key, (changed, changed))  # lists are in this order
    path.parent.rename(folder.root / record.files)
    flush(folder.root / "files")


def _open(folder: Folder, path: Path) -> None:
    record = Record.model_validate_json(path.read_bytes())
    seen = folder.get(key := record_key(record.kind, record.id))
    earlier = Record.from_lines(seen.data) if seen else None
    folder.put(record.job.marker, b"")
    if not earlier or earlier.run != record.run:
        folder.put(key, record.after(earlier).line())
    path.unlink()


def _upload(folder: Folder, upload: Path) -> None:
    if (seen := folder.get(record_key("datasets", upload.name))) and (record := Record.from_lines(seen.data)):
        for file in upload.iterdir():
            folder.put(f"{record.job.folder}/{file.name}", file)
