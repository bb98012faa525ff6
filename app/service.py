"""The API's side of the workers: submit a job or a call, and wait for it."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

import orjson
from fastapi import Depends, Request
from redis import RedisError
from redis.asyncio import Redis

from patternwell.errors import InvalidSpec, Reported
from patternwell.store.blobs import discard
from patternwell.store.board import EVENTS
from patternwell.store.errors import Unavailable
from patternwell.store.records import Record
from workers.queue import REPLY, REQUEST, Queue, make_celery, write_json
from workers.settings import Settings

#: A call fails once no worker has been ready for this long.
_PATIENCE_SECONDS = 30


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.jobs = settings, settings.jobs()
        self.queue = Queue(make_celery(settings.redis_url), self.jobs.board)
        self._inboxes: defaultdict[str, set[asyncio.Queue[dict[str, Any]]]] = defaultdict(set)

    async def relay_events(self) -> None:
        """One connection reads the events for all who wait, so that waiting clients hold none."""
        last = "$"
        async with Redis.from_url(self.settings.redis_url, socket_timeout=30) as redis:
            while True:
                try:
                    batches: Any = await redis.xread({EVENTS: last}, block=5000)
                except RedisError as error:
                    logging.warning("Redis is out of reach: %s", error)
                    batches, last = [], "$"
                    await asyncio.sleep(0.5)
                for last, fields in batches[0][1] if batches else ():  # noqa: B007
                    for inbox in self._inboxes.get(fields[b"task"].decode(), ()):
                        inbox.put_nowait(orjson.loads(fields[b"event"]))

    @contextmanager
    def inbox(self, task: str) -> Iterator[asyncio.Queue[dict[str, Any]]]:
        """The task's events from now on. An empty one means that it has ended."""
        inbox: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
        self._inboxes[task].add(inbox)
        try:
            yield inbox
        finally:
            self._inboxes[task].remove(inbox)
            if not self._inboxes[task]:
                del self._inboxes[task]

    def time_limit(self, asked: float | None) -> float:
        if asked and asked > self.settings.time_limit:
            raise InvalidSpec(f"time_limit is at most {self.settings.time_limit:g} s here.", param="time_limit")
        return asked or self.settings.time_limit

    async def submit(self, record: Record, uploads: Path | None = None) -> tuple[Record, bool]:
        return await asyncio.to_thread(self.jobs.submit, record, self.queue.send_job, uploads)

    async def wait(self, record: Record, seconds: float) -> Record:
        """The record once it has ended, or as it is after so many seconds."""
        deadline = time.monotonic() + seconds
        with self.inbox(record.run) as inbox:
            while not (record := self.jobs.get(record.kind, record.id)).ended and time.monotonic() < deadline:
                await _until_ended(inbox, min(deadline - time.monotonic(), 1))
        return record

    @asynccontextmanager
    async def workspace(self) -> AsyncIterator[Path]:
        folder = self.jobs.blobs.new_scratch()
        try:
            yield folder
        finally:
            discard(folder)

    async def call(self, folder: Path, handler: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """Have a worker on the short lane run a handler in a workspace. Nothing is stored."""
        request = {"handler": handler, "arguments": arguments, "time_limit": self.settings.time_limit}
        write_json(folder / REQUEST, request)
        board, last_served = self.jobs.board, time.monotonic()
        with self.inbox(folder.name) as inbox:
            await asyncio.to_thread(self.queue.send_call, folder)
            while not (folder / REPLY).exists():
                if await _until_ended(inbox, 1):
                    continue
                with suppress(RedisError):
                    if await asyncio.to_thread(board.ready_workers, "short"):
                        last_served = time.monotonic()
                    if await asyncio.to_thread(board.lost, folder.name, "short"):
                        await asyncio.to_thread(self.queue.send_call, folder)
                if time.monotonic() - last_served > _PATIENCE_SECONDS:
                    raise Unavailable("No worker is ready. GET /readyz tells when one is.")
        reply = orjson.loads((folder / REPLY).read_bytes())
        if reply["error"]:
            raise Reported(reply["error"])
        return reply["result"]

    async def ask(self, handler: str, arguments: dict[str, Any]) -> dict[str, Any]:
        async with self.workspace() as folder:
            return await self.call(folder, handler, arguments)


async def _until_ended(inbox: asyncio.Queue[dict[str, Any]], seconds: float) -> bool:
    """An event can be missed while Redis restarts, so callers also look for themselves every second."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while await inbox.get():
                pass
            return True
    return False


async def _service(request: Request) -> Service:
    return request.app.state.service


Served = Annotated[Service, Depends(_service)]
