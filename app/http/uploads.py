"""Files from a request's body, written to disk as they come."""

import asyncio
import hashlib
import shutil
from contextlib import suppress
from pathlib import Path

from fastapi import Request
from starlette.datastructures import UploadFile
from starlette.requests import ClientDisconnect

from patternwell.errors import InvalidFile, NotFound
from patternwell.specs.base import JsonObject
from patternwell.store.bucket import Bucket
from patternwell.store.records import Run

FILE_NAMES = ("file", "labels")
_BINARY = {"type": "string", "format": "binary"}
REQUEST_BODY: JsonObject = {
    "required": True,
    "description": "The file, as the raw body or the multipart field `file`. `labels` has a line for each row.",
    "content": {
        "multipart/form-data": {
            "schema": {"type": "object", "required": ["file"], "properties": dict.fromkeys(FILE_NAMES, _BINARY)}
        },
        "application/octet-stream": {"schema": _BINARY},
    },
}
NEW_ROWS_BODY = REQUEST_BODY | {
    "description": "Rows as JSON, or a file in the training format.",
    "content": {
        "application/json": {"schema": {"type": "object"}, "example": {"rows": [["tea", "jam"], ["coffee"]]}},
        **REQUEST_BODY["content"],
    },
}


async def receive(request: Request, folder: Path) -> None:
    """Write a request's files into a folder, as `file` and perhaps `labels`."""
    try:
        if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            await _receive_parts(request, folder)
        else:
            with (folder / "file").open("wb") as file:
                async for chunk in request.stream():
                    file.write(chunk)
    except ClientDisconnect:
        raise InvalidFile("The upload was cut short.") from None
    if not (folder / "file").exists() or not (folder / "file").stat().st_size:
        raise InvalidFile("Send a file that is not empty, as the body or as the multipart field `file`.", param="file")


async def _receive_parts(request: Request, folder: Path) -> None:
    async with request.form(max_files=len(FILE_NAMES) + 1) as form:
        for name, part in form.multi_items():
            if name not in FILE_NAMES or not isinstance(part, UploadFile) or (folder / name).exists():
                expected = " and ".join(f"`{part}`" for part in FILE_NAMES)
                raise InvalidFile(f"A form takes one file each as {expected}. Options go in the query.", param=name)
            with (folder / name).open("wb") as file:
                await asyncio.to_thread(shutil.copyfileobj, part.file, file)


def restore(bucket: Bucket, run: Run, folder: Path) -> None:
    """Put the files of a stored upload into a folder, as `receive` would."""
    for name in FILE_NAMES:
        with suppress(FileNotFoundError):
            found = bucket.fetch(f"{run.folder}/{name}", folder / name)
            if found != folder / name:
                (folder / name).hardlink_to(found)
    if not (folder / "file").exists():
        raise NotFound("The dataset has just been deleted.")


def digests(folder: Path) -> dict[str, str]:
    """The SHA-256 of each file in a folder, by its name."""
    found = {}
    for path in folder.iterdir():
        with path.open("rb") as file:
            found[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
    return found
