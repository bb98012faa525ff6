"""Sending a range of patterns, piece by piece, in bounded memory."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import Any, BinaryIO, Literal

import orjson
from fastapi.responses import Response, StreamingResponse
from pydantic import Field

from app.http.resources import next_page
from app.http.service import Service
from patternwell.specs.base import MAX_SAFE_INTEGER, Spec
from patternwell.specs.sampling import MAX_SAMPLE_SIZE
from patternwell.store import parts
from patternwell.store.records import Record

PAGE = 1000
MEDIA_TYPES = {
    "json": "application/json",
    "ndjson": "application/x-ndjson",
    "csv": "text/csv; charset=utf-8",
    "parquet": "application/vnd.apache.parquet",
}
OTHER_FORMATS: dict[int | str, dict[str, Any]] = {200: {"content": {media: {} for media in MEDIA_TYPES.values()}}}
#: Pieces that one download has in the workers' hands at a time.
_WINDOW = 4


class Range(Spec):
    offset: int = Field(0, ge=0, le=MAX_SAFE_INTEGER)
    """The index of the first entry."""
    limit: int | None = Field(None, ge=1, le=MAX_SAMPLE_SIZE)
    """How many entries. 1,000 by default, but all that are stored in any format other than `json`."""
    format: Literal["json", "ndjson", "csv", "parquet"] = "json"
    """The format of the answer."""


def _member(source: Record) -> str:
    """What a resource has pages of."""
    return "rows" if source.kind == "outliers" else "patterns"


def first_page(service: Service, record: Record) -> dict[str, Any]:
    page = min(PAGE, record.result["part_size"])
    entries = b"[" + _as_json_members(parts.read_piece(service.bucket, record, 0, 0, page)) + b"]"
    following = next_page(f"{record.url}/{_member(record)}", 0, page, record.result["n"])
    return {_member(record): orjson.Fragment(entries), "next": following}


def _as_json_members(lines: bytes) -> bytes:
    return lines[:-1].replace(b"\n", b",")


async def _file_chunks(file: BinaryIO) -> AsyncIterator[bytes]:
    with file:
        while chunk := file.read(2**20):
            yield chunk


async def send_answer(
    service: Service, handler: str, arguments: dict[str, Any], media_type: str = "application/json"
) -> Response:
    """What a call writes, however large."""
    file = await service.take(await service.call(handler, arguments))
    return StreamingResponse(_file_chunks(file), media_type=media_type)


async def send_stored(service: Service, record: Record, wanted: Range) -> Response:
    n, offset = record.result["n"], wanted.offset
    service.within("max_sample_size", "limit", wanted.limit or 0)
    limit = wanted.limit or (PAGE if wanted.format == "json" else n)
    following = next_page(f"{record.url}/{_member(record)}", offset, limit, n)
    size = record.result["part_size"]
    return await send_range(service, record, size, offset, min(limit, n - offset), wanted.format, following)


async def send_range(
    service: Service, source: Record, size: int, offset: int, limit: int, format: str, following: str | None
) -> Response:
    """Entries of a result or a stream whose parts have this size.

    An error in the first piece is the answer. A later one breaks the connection, so that no client takes
    part of a range for the whole.
    """
    pieces = list(parts.pieces(offset, limit, size)) or [(0, 0, 0)]
    chunks = _chunks(service, source, size, pieces, "ndjson" if format == "json" else format)
    first = await anext(chunks, b"")

    async def body() -> AsyncIterator[bytes]:
        async with aclosing(chunks):
            yield b'{"%b":[' % _member(source).encode() + _as_json_members(first) if format == "json" else first
            async for chunk in chunks:
                yield b"," + _as_json_members(chunk) if format == "json" else chunk
            if format == "json":
                yield b'],"next":' + orjson.dumps(following) + b"}"

    return StreamingResponse(body(), media_type=MEDIA_TYPES[format])


async def _chunks(
    service: Service, source: Record, size: int, pieces: list[tuple[int, int, int]], format: str
) -> AsyncGenerator[bytes]:
    if source.kind != "streams" and format == "ndjson":
        for piece in pieces:
            yield await asyncio.to_thread(parts.read_piece, service.bucket, source, *piece)
        return
    calls: list[asyncio.Task[str]] = []
    taken, shared = 0, {"kind": source.kind, "id": source.id, "size": size, "format": format}
    try:
        for at in range(len(pieces)):
            for piece in pieces[len(calls) : at + _WINDOW]:  # a full queue refuses a download, but never cuts one
                call = service.call("piece", shared | {"piece": piece, "first": not calls}, refusable=not calls)
                calls.append(asyncio.create_task(call))
            key = await calls[at]
            if format != "parquet":
                taken += 1
                with await service.take(key) as file:
                    yield file.read()
        if format == "parquet":
            key = await service.call("parquet", {"pieces": [call.result() for call in calls]}, refusable=False)
            async for chunk in _file_chunks(await service.take(key)):
                yield chunk
    finally:
        for task in calls[taken:]:
            if not task.cancel() and not task.cancelled() and not task.exception():
                service.drop(task.result())
