"""Opening a folder of format 1, which had a folder for each job that had ended and a file for each that had not.

Files are renamed, never copied. Each step can be repeated, so a migration that is cut short goes on at the next start.
"""

import os
from pathlib import Path

from patternwell.store.folder import Folder, flush
from patternwell.store.locks import file_lock
from patternwell.store.records import Record, record_key
from patternwell.store.scratch import discard


def from_format_1(folder: Folder) -> None:
    root = folder.root
    with file_lock(root / "lock_migration"):
        if (root / "FORMAT").read_bytes() != b"1\n":
            return
        (root / "files").mkdir(exist_ok=True)
        for path in [path for path in root.glob("*/*/record.json") if path.parts[-3] not in ("files", "scratch")]:
            _move_ended_job(folder, path)
        for path in [path for path in root.glob("open/*") if path.name.count(".") == 1]:
            _move_open_job(folder, path)
        for upload in list(root.glob("uploads/*")):
            _move_upload(folder, upload)
        for path in (root / "uploads", *root.glob("files/*/record.json")):
            discard(path)
        folder.put("FORMAT", b"2\n")


def _move_ended_job(folder: Folder, path: Path) -> None:
    record = Record.model_validate_json(path.read_bytes())
    changed = path.parent.stat().st_mtime
    record.files = record.this_run.folder
    key = record_key(record.kind, record.id)
    folder.put(key, record.line())
    os.utime(folder.root / key, (changed, changed))  # lists are in this order
    path.parent.rename(folder.root / record.files)
    flush(folder.root / "files")


def _move_open_job(folder: Folder, path: Path) -> None:
    record = Record.model_validate_json(path.read_bytes())
    key = record_key(record.kind, record.id)
    seen = folder.get(key)
    earlier = Record.from_lines(seen.data) if seen else None
    folder.put(record.this_run.marker, b"")
    if not earlier or earlier.run != record.run:
        folder.put(key, record.keeping_result_of(earlier).line())
    path.unlink()


def _move_upload(folder: Folder, upload: Path) -> None:
    seen = folder.get(record_key("datasets", upload.name))
    record = Record.from_lines(seen.data) if seen else None
    if record:
        for file in upload.iterdir():
            folder.put(f"{record.this_run.folder}/{file.name}", file)
