"""Sending a range of patterns, piece by piece, in bounded memory."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from pathlib import Path
from typing import Any, BinaryIO, Literal

import orjson
from fastapi.responses import Response, StreamingResponse
from pydantic import Field

from app.service import Service
from patternwell.specs.base import MAX_SAFE_INTEGER, Spec
from patternwell.specs.sampling import MAX_SAMPLE_SIZE
from patternwell.store import parts
from patternwell.store.blobs import discard
from workers.queue import BODY

PAGE = 1000
MEDIA_TYPES = {
    "json": "application/json",
    "ndjson": "application/x-ndjson",
    "csv": "text/csv; charset=utf-8",
    "parquet": "application/vnd.apache.parquet",
}
#: Pieces that one download has in the workers' hands at a time.
_WINDOW = 4


class Range(Spec):
    offset: int = Field(0, ge=0, le=MAX_SAFE_INTEGER)
    """The index of the first pattern."""
    limit: int | None = Field(None, ge=1, le=MAX_SAMPLE_SIZE)
    """How many patterns. 1,000 by default, but a whole sample in any format other than `json`."""
    format: Literal["json", "ndjson", "csv", "parquet"] = "json"
    """The format of the answer."""


def as_json_members(lines: bytes) -> bytes:
    return lines[:-1].replace(b"\n", b",")


async def _file_chunks(file: BinaryIO) -> AsyncIterator[bytes]:
    """An open file can still be sent after its workspace has been removed."""
    with file:
        while chunk := file.read(2**20):
            yield chunk


def send_body(folder: Path) -> Response:
    """The JSON that a call wrote."""
    return StreamingResponse(_file_chunks((folder / BODY).open("rb")), media_type=MEDIA_TYPES["json"])


async def send_range(
    service: Service, source: dict[str, Any], offset: int, limit: int, format: str, following: str | None
) -> Response:
    """`source` has the `spec`, the part `size`, and for stored patterns the `sample`.

    An error in the first piece is the answer. A later one breaks the connection, so that no client takes
    part of a range for the whole.
    """
    pieces = list(parts.pieces(offset, limit, source["size"])) or [(0, 0, 0)]
    chunks = _chunks(service, source, pieces, "ndjson" if format == "json" else format)
    first = await anext(chunks, b"")

    async def body() -> AsyncIterator[bytes]:
        async with aclosing(chunks):
            yield b'{"patterns":[' + as_json_members(first) if format == "json" else first
            async for chunk in chunks:
                yield b"," + as_json_members(chunk) if format == "json" else chunk
            if format == "json":
                yield b'],"next":' + orjson.dumps(following) + b"}"

    return StreamingResponse(body(), media_type=MEDIA_TYPES[format])


async def _chunks(
    service: Service, source: dict[str, Any], pieces: list[tuple[int, int, int]], format: str
) -> AsyncGenerator[bytes]:
    if "sample" in source and format == "ndjson":
        folder = service.jobs.blobs.folder("samples", source["sample"])
        for piece in pieces:
            yield await asyncio.to_thread(parts.read_piece, folder, *piece, source["size"])
        return
    folders: list[Path] = []
    running: deque[asyncio.Task[dict[str, Any]]] = deque()
    try:
        for at in range(len(pieces)):
            for piece in pieces[len(folders) : at + _WINDOW]:
                call = source | {"piece": piece, "format": format, "first": not folders}
                folders.append(service.jobs.blobs.new_scratch())
                running.append(asyncio.create_task(service.call(folders[-1], "piece", call)))
            await running.popleft()
            if format != "parquet":
                chunk = (folders[at] / BODY).read_bytes()
                discard(folders[at])
                yield chunk
        if format == "parquet":
            async with service.workspace() as folder:
                await service.call(folder, "parquet", {"pieces": [piece.name for piece in folders]})
                async for chunk in _file_chunks((folder / BODY).open("rb")):
                    yield chunk
    finally:
        for task in running:
            if not task.cancel():
                task.exception()
        for folder in folders:
            discard(folder)
