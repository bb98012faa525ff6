"""Sending a range of a result's entries, such as patterns, piece by piece and in bounded memory."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from dataclasses import dataclass
from typing import BinaryIO, Literal

import orjson
from fastapi.responses import Response, StreamingResponse
from pydantic import Field

from app.http.paging import next_page
from app.http.service import Service
from patternwell.specs.base import MAX_SAFE_INTEGER, JsonObject, Spec
from patternwell.specs.sampling import MAX_SAMPLE_SIZE
from patternwell.store import parts
from patternwell.store.parts import Piece
from patternwell.store.records import Record
from workers.calls import Call, ConvertTablePiece, JoinParquet, PieceFormat, WritePiece

DEFAULT_LIMIT = 1000
MEDIA_TYPES = {
    "json": "application/json",
    "ndjson": "application/x-ndjson",
    "csv": "text/csv; charset=utf-8",
    "parquet": "application/vnd.apache.parquet",
}
#: For OpenAPI: the `responses` of a route that takes a `Range`.
OTHER_FORMATS: dict[int | str, JsonObject] = {200: {"content": {media: {} for media in MEDIA_TYPES.values()}}}
#: The pieces that one download has in the workers' hands at a time.
_WINDOW = 4


class Range(Spec):
    offset: int = Field(0, ge=0, le=MAX_SAFE_INTEGER)
    """The index of the first entry."""
    limit: int | None = Field(None, ge=1, le=MAX_SAMPLE_SIZE)
    """How many entries. 1,000 by default, but all that are stored in any format other than `json`."""
    format: Literal["json", "ndjson", "csv", "parquet"] = "json"
    """The format of the answer."""


@dataclass(frozen=True)
class Entries:
    """The long list in the results of one kind of job."""

    name: str
    """The field that holds a page of them, and the last word of their route."""
    call: type[WritePiece] = ConvertTablePiece
    """How a worker writes a piece of them."""
    are_stored: bool = True
    """Whether they are stored as NDJSON parts, which the API can send without a worker."""

    def first_page(self, service: Service, record: Record) -> JsonObject:
        """The fields that show a stored result's first entries in its resource."""
        limit = min(DEFAULT_LIMIT, record.result["part_size"])
        lines = service.jobs.read_piece(record, Piece(part=0, skip=0, take=limit))
        return {
            self.name: orjson.Fragment(b"[" + _comma_separated(lines) + b"]"),
            "next": next_page(f"{record.url}/{self.name}", 0, limit, record.result["n"]),
        }

    async def send_stored(self, service: Service, record: Record, wanted: Range) -> Response:
        """Answer a request for a range of a stored result."""
        service.check_limit("max_sample_size", wanted.limit or 0, param="limit")
        total = record.result["n"]
        limit = wanted.limit or (DEFAULT_LIMIT if wanted.format == "json" else total)
        return await self.send(service, record, wanted, limit=limit, total=total, part_size=record.result["part_size"])

    async def send(
        self, service: Service, record: Record, wanted: Range, *, limit: int, total: int, part_size: int
    ) -> Response:
        """Send up to `limit` of the `total` entries, from the wanted offset on.

        An error in the first piece is the answer. A later one breaks the connection, so that no client takes
        part of a range for the whole.
        """
        pieces = list(parts.pieces(wanted.offset, min(limit, total - wanted.offset), part_size))
        pieces = pieces or [Piece(part=0, skip=0, take=0)]  # an empty range still has a header
        chunks = self._chunks(
            service, record, pieces, part_size, "ndjson" if wanted.format == "json" else wanted.format
        )
        first = await anext(chunks, b"")
        if wanted.format == "json":
            next_url = next_page(f"{record.url}/{self.name}", wanted.offset, limit, total)
            body = _json_page(self.name, first, chunks, next_url)
        else:
            body = _joined(first, chunks)
        return StreamingResponse(body, media_type=MEDIA_TYPES[wanted.format])

    def _chunks(
        self, service: Service, record: Record, pieces: list[Piece], part_size: int, format: PieceFormat
    ) -> AsyncGenerator[bytes]:
        if self.are_stored and format == "ndjson":
            return _stored_chunks(service, record, pieces)
        calls = [
            self.call(kind=record.kind, id=record.id, piece=piece, part_size=part_size, format=format, is_first=at == 0)
            for at, piece in enumerate(pieces)
        ]
        return _written_chunks(service, calls, join_as_parquet=format == "parquet")


async def send_answer(service: Service, call: Call, media_type: str = "application/json") -> Response:
    """Send what a call's handler writes, however large."""
    file = await service.open_answer(await service.call(call))
    return StreamingResponse(_file_chunks(file), media_type=media_type)


async def _stored_chunks(service: Service, record: Record, pieces: list[Piece]) -> AsyncGenerator[bytes]:
    for piece in pieces:
        yield await asyncio.to_thread(service.jobs.read_piece, record, piece)


async def _written_chunks(service: Service, calls: list[WritePiece], join_as_parquet: bool) -> AsyncGenerator[bytes]:
    """The answers to the calls, in order. A full queue refuses a download's first call, but never a later one."""
    sent: list[asyncio.Task[str]] = []
    n_opened = 0
    try:
        for at in range(len(calls)):
            for call in calls[len(sent) : at + _WINDOW]:
                sent.append(asyncio.create_task(service.call(call, refusable=call.is_first)))
            key = await sent[at]
            if not join_as_parquet:
                n_opened += 1
                with await service.open_answer(key) as file:
                    yield file.read()
        if join_as_parquet:
            key = await service.call(JoinParquet(piece_keys=[task.result() for task in sent]), refusable=False)
            async for chunk in _file_chunks(await service.open_answer(key)):
                yield chunk
    finally:
        for task in sent[n_opened:]:
            if not task.done():
                task.cancel()
            elif not task.cancelled() and not task.exception():
                service.discard(task.result())


async def _joined(first: bytes, rest: AsyncGenerator[bytes]) -> AsyncIterator[bytes]:
    async with aclosing(rest):
        yield first
        async for chunk in rest:
            yield chunk


async def _json_page(
    name: str, first: bytes, rest: AsyncGenerator[bytes], next_url: str | None
) -> AsyncIterator[bytes]:
    """Chunks of NDJSON as one JSON object, with the fields `name` and `next`."""
    async with aclosing(rest):
        yield b'{"%b":[' % name.encode() + _comma_separated(first)
        async for chunk in rest:
            yield b"," + _comma_separated(chunk)
        yield b'],"next":' + orjson.dumps(next_url) + b"}"


def _comma_separated(lines: bytes) -> bytes:
    return lines.removesuffix(b"\n").replace(b"\n", b",")


async def _file_chunks(file: BinaryIO) -> AsyncIterator[bytes]:
    with file:
        while chunk := file.read(2**20):
            yield chunk
