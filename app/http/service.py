"""The API's side of the workers: submit a job or a call, and wait for it."""

import asyncio
import secrets
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Annotated, Any, BinaryIO, TypeVar

import orjson
from fastapi import Depends, Request
from redis import RedisError
from redis.asyncio import Redis

from app.http.telemetry import request_id
from patternwell.errors import Cancelled, InvalidSpec, PatternwellError, Unavailable, from_problem
from patternwell.store.board import EVENTS, TIMEOUT_SECONDS
from patternwell.store.records import Record
from workers.logs import log
from workers.queue import Queue, body_key, make_celery
from workers.settings import Settings

T = TypeVar("T")
Inbox = asyncio.Queue[dict[str, Any]]
#: A call fails once no worker has been ready for this long.
_PATIENCE_SECONDS = 15
#: An event can be missed while Redis restarts, so those who wait also look for themselves this often.
LOOK_SECONDS = 2
_hung_up: ContextVar[Callable[[], Awaitable[bool]]] = ContextVar("hung_up")


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.jobs = settings, settings.jobs()
        self.bucket, self.queue = self.jobs.blobs.bucket, Queue(make_celery(settings.redis_url), self.jobs.board)
        #: Set on SIGTERM. Whoever waits for a job is then answered, and can ask another server.
        self.draining = False
        self._inboxes: defaultdict[str, set[Inbox]] = defaultdict(set)

    async def read(self, function: Callable[..., T], *arguments: Any) -> T:
        """Call a function that reads a record or two."""
        return function(*arguments) if self.bucket.local else await asyncio.to_thread(function, *arguments)

    async def relay_events(self) -> None:
        """One connection reads the events for all who wait, so that waiting clients hold none."""
        last = "0"
        async with Redis.from_url(self.settings.redis_url, socket_timeout=TIMEOUT_SECONDS) as redis:
            while True:
                try:
                    batches: Any = await redis.xread({EVENTS: last}, block=2000)
                except RedisError as error:
                    log.warning("redis_failed", error=str(error))
                    batches = []
                    await asyncio.sleep(0.5)
                for last, fields in batches[0][1] if batches else ():  # noqa: B007
                    for inbox in self._inboxes.get(fields[b"task"].decode(), ()):
                        inbox.put_nowait(orjson.loads(fields[b"event"]))

    @contextmanager
    def inbox(self, task: str) -> Iterator[Inbox]:
        """The task's events from now on."""
        self._inboxes[task].add(inbox := Inbox())
        try:
            yield inbox
        finally:
            self._inboxes[task].remove(inbox)
            if not self._inboxes[task]:
                del self._inboxes[task]

    def within(self, limit: str, param: str, value: float) -> None:
        """Refuse a value past the setting called `limit`."""
        if value > (most := getattr(self.settings, limit)):
            raise InvalidSpec(f"{param} is at most {most:,.10g} here (PATTERNWELL_{limit.upper()}).", param=param)

    async def submit(self, record: Record, seconds: float, uploads: Path | None = None) -> tuple[Record, bool]:
        """The record once it has ended, or as it is after so many seconds, and whether it is new."""

        def send(record: Record) -> None:
            self.queue.send(record.job, record.lane)

        with self.inbox(record.run) as inbox:
            record, new = await asyncio.to_thread(self.jobs.submit, record, send, self.settings.max_waiting, uploads)
            if new:
                return await self._wait(record, inbox, seconds), new
        return await self.wait(record, seconds), new

    async def wait(self, record: Record, seconds: float) -> Record:
        if record.ended:
            return record
        with self.inbox(record.run) as inbox:
            return await self._wait(await self.read(self.jobs.get, record.kind, record.id), inbox, seconds)

    async def _wait(self, record: Record, inbox: Inbox, seconds: float) -> Record:
        deadline = time.monotonic() + seconds
        while not record.ended and (left := deadline - time.monotonic()) > 0 and not self.draining:
            if not await _last_event(inbox, min(left, LOOK_SECONDS)) and await _hung_up.get()():
                break
            record = await self.read(self.jobs.get, record.kind, record.id)
        return record

    @asynccontextmanager
    async def parcel(self, content: bytes | Path) -> AsyncIterator[str]:
        """The key at which a call's worker finds some input."""
        key = body_key(secrets.token_hex(12))
        try:
            await asyncio.to_thread(self.bucket.put, key, content, durable=False)
            yield key
        finally:
            self.drop(key)

    def drop(self, key: str) -> None:
        """Delete a call's object without waiting, since the caller may be in the middle of being cancelled."""

        def delete() -> None:
            with suppress(OSError, PatternwellError):  # a worker's sweep will find it
                self.bucket.delete(key)

        asyncio.get_running_loop().run_in_executor(None, delete)

    async def call(self, handler: str, arguments: dict[str, Any], refusable: bool = True) -> str:
        """Have a worker on the short lane run a handler. Returns the key of the answer, for the caller to drop."""
        name, board, last_served = secrets.token_hex(12), self.jobs.board, time.monotonic()
        request = {"handler": handler, "arguments": arguments, "time_limit": self.settings.time_limit, "lane": "short"}
        request["ids"] = {"call": handler, "request_id": request_id()}

        def look(inbox: Inbox) -> bool:
            with suppress(RedisError):
                board.keep_wanting(name)
                if board.lost([name])[0] and inbox.empty():
                    self.queue.send_call(name, request, "short")
                return bool(board.ready_workers("short"))
            return False

        try:
            with self.inbox(name) as inbox:
                await asyncio.to_thread(
                    self.queue.send_call, name, request, "short", self.settings.max_waiting * refusable
                )
                while not (event := await _last_event(inbox, LOOK_SECONDS)):
                    if await _hung_up.get()():
                        raise Cancelled("The client hung up.")
                    if await asyncio.to_thread(look, inbox):
                        last_served = time.monotonic()
                    elif time.monotonic() - last_served > _PATIENCE_SECONDS:
                        raise Unavailable("No worker is ready. GET /readyz tells when one is.")
        except BaseException:
            asyncio.get_running_loop().run_in_executor(None, self._abandon, name)
            raise
        if event["error"]:
            raise from_problem(event["error"])
        return body_key(name)

    def _abandon(self, call: str) -> None:
        with suppress(RedisError, OSError, PatternwellError):
            self.jobs.board.withdraw(call)
            self.bucket.delete(body_key(call))

    async def take(self, key: str) -> BinaryIO:
        """A call's answer as an open file, which is all that is left of it."""

        def opened() -> BinaryIO:
            with self.jobs.blobs.scratch.folder() as folder:
                return self.bucket.fetch(key, folder / "copy").open("rb")

        try:
            return self.bucket.open(key) if self.bucket.local else await asyncio.to_thread(opened)
        finally:
            self.drop(key)

    async def ask(self, handler: str, arguments: dict[str, Any]) -> Any:
        """A call whose answer is a little JSON."""
        with await self.take(await self.call(handler, arguments)) as file:
            return orjson.loads(file.read())


async def _last_event(inbox: Inbox, seconds: float) -> dict[str, Any] | None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while "progress" in (event := await inbox.get()):
                pass
            return event
    return None


async def _service(request: Request) -> Service:
    _hung_up.set(request.is_disconnected)
    return request.app.state.service


Served = Annotated[Service, Depends(_service)]
