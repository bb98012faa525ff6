"""The API's side of the workers: submit a job or a call, and wait for it."""

import asyncio
import secrets
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Annotated, BinaryIO, ParamSpec, TypeVar, cast

import orjson
from fastapi import Depends, Request
from redis import RedisError
from redis.asyncio import Redis

from app.http.telemetry import request_id
from patternwell.errors import Cancelled, InvalidSpec, PatternwellError, Unavailable, from_problem
from patternwell.specs.base import JsonObject
from patternwell.store.jobs import Submission
from patternwell.store.records import Record
from patternwell.store.task_state import EVENTS, TIMEOUT_SECONDS
from workers.calls import Call, call_key
from workers.logs import log
from workers.messages import Task
from workers.queue import Queue, make_celery
from workers.settings import Settings

P = ParamSpec("P")
T = TypeVar("T")
#: One task's events, for one request that waits for them.
Inbox = asyncio.Queue[JsonObject]
#: What XREAD gives: for each stream its name, and its entries' ids and fields.
_StreamEntries = list[tuple[bytes, list[tuple[bytes, dict[bytes, bytes]]]]]
#: A call fails once no worker has been ready for this long.
_PATIENCE_SECONDS = 15
#: An event can be missed while Redis restarts, so those who wait also check for themselves this often.
POLL_SECONDS = 2
_disconnection_check: ContextVar[Callable[[], Awaitable[bool]]] = ContextVar("disconnection_check")


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.jobs = settings.jobs()
        self.bucket = self.jobs.blobs.bucket
        self._queue = Queue(make_celery(settings.redis_url), self.jobs.tasks)
        #: Set on SIGTERM. Whoever waits for a job is then answered, and can ask another server.
        self.draining = False
        self._inboxes: defaultdict[str, set[Inbox]] = defaultdict(set)

    async def from_store(self, read: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Call a function that reads a record or two: in a thread on S3, and directly in a folder, which is quicker."""
        if self.bucket.local:
            return read(*args, **kwargs)
        return await asyncio.to_thread(read, *args, **kwargs)

    def check_limit(self, setting: str, value: float, *, param: str) -> None:
        """Refuse a request whose `param` has a value past the setting of that name."""
        most = getattr(self.settings, setting)
        if value > most:
            raise InvalidSpec(f"{param} is at most {most:,.10g} here (PATTERNWELL_{setting.upper()}).", param=param)

    async def relay_events(self) -> None:
        """Pass each event from Redis to its task's inboxes. So the clients that wait need no connection each."""
        last_id = b"0"
        async with Redis.from_url(self.settings.redis_url, socket_timeout=TIMEOUT_SECONDS) as redis:
            while True:
                try:
                    streams = cast(_StreamEntries, await redis.xread({EVENTS: last_id}, block=2000))
                except RedisError as error:
                    log.warning("redis_failed", error=str(error))
                    await asyncio.sleep(0.5)
                    continue
                for _, entries in streams or ():
                    for entry_id, fields in entries:
                        last_id = entry_id
                        for inbox in self._inboxes.get(fields[b"task"].decode(), ()):
                            inbox.put_nowait(orjson.loads(fields[b"event"]))

    @contextmanager
    def inbox(self, task: str) -> Iterator[Inbox]:
        """The task's events from now on."""
        inbox = Inbox()
        self._inboxes[task].add(inbox)
        try:
            yield inbox
        finally:
            self._inboxes[task].remove(inbox)
            if not self._inboxes[task]:
                del self._inboxes[task]

    async def submit(self, record: Record, seconds: float, uploads: Path | None = None) -> Submission:
        """Submit a job, and wait up to so many seconds for it to end."""

        def send(record: Record) -> None:
            self._queue.send(record.this_run, record.lane)

        with self.inbox(record.run) as inbox:
            record, is_new = await asyncio.to_thread(self.jobs.submit, record, send, self.settings.max_waiting, uploads)
            if is_new:
                return Submission(await self._wait(record, inbox, seconds), is_new)
        return Submission(await self.wait(record, seconds), is_new)

    async def wait(self, record: Record, seconds: float) -> Record:
        """The job's record once it has ended, or as it is after so many seconds."""
        if record.ended:
            return record
        with self.inbox(record.run) as inbox:
            record = await self.reload(record)  # it may have ended just before the inbox was opened
            return await self._wait(record, inbox, seconds)

    async def reload(self, record: Record) -> Record:
        return await self.from_store(self.jobs.get, record.kind, record.id)

    async def call(self, call: Call, refusable: bool = True) -> str:
        """Have a worker of the short lane answer a call. A `refusable` one fails if the lane's queue is full.

        Returns the answer's key in the blob store. Pass it to `open_answer` or to `discard`.
        """
        name = secrets.token_hex(12)
        task = Task(
            handler=call.name,
            arguments=call.model_dump(),
            time_limit=self.settings.time_limit,
            lane="short",
            log_fields={"call": call.name, "request_id": request_id()},
        )
        max_waiting = self.settings.max_waiting if refusable else 0
        try:
            with self.inbox(name) as inbox:
                await asyncio.to_thread(self._queue.send_call, name, task, max_waiting)
                event = await self._wait_for_call(name, task, inbox)
        except BaseException:
            _in_background(self._abandon_call, name)
            raise
        if event["error"]:
            raise from_problem(event["error"])
        return call_key(name)

    async def call_for_json(self, call: Call) -> JsonObject:
        """The answer to a call whose handler writes a small JSON object."""
        with await self.open_answer(await self.call(call)) as file:
            return orjson.loads(file.read())

    async def open_answer(self, key: str) -> BinaryIO:
        """A call's answer as an open file. The answer is deleted from the blob store, so it can be opened only once."""

        def open_copy() -> BinaryIO:
            with self.jobs.blobs.scratch.folder() as folder:
                return self.bucket.fetch(key, folder / "copy").open("rb")

        try:
            return self.bucket.open(key) if self.bucket.local else await asyncio.to_thread(open_copy)
        finally:
            self.discard(key)

    @asynccontextmanager
    async def call_input(self, content: bytes | Path) -> AsyncIterator[str]:
        """Keep a call's large input in the blob store for the length of the `with` block, and give its key."""
        key = call_key(secrets.token_hex(12))
        try:
            await asyncio.to_thread(self.bucket.put, key, content, durable=False)
            yield key
        finally:
            self.discard(key)

    def discard(self, key: str) -> None:
        """Delete a call's input or answer."""

        def delete() -> None:
            with suppress(OSError, PatternwellError):  # a worker's sweep will find it
                self.bucket.delete(key)

        _in_background(delete)

    async def _wait(self, record: Record, inbox: Inbox, seconds: float) -> Record:
        deadline = time.monotonic() + seconds
        while not record.ended and not self.draining and (left := deadline - time.monotonic()) > 0:
            event = await _last_event(inbox, min(left, POLL_SECONDS))
            if not event and await _client_has_hung_up():
                break
            record = await self.reload(record)
        return record

    async def _wait_for_call(self, name: str, task: Task, inbox: Inbox) -> JsonObject:
        """The call's last event."""
        last_saw_a_worker = time.monotonic()
        while not (event := await _last_event(inbox, POLL_SECONDS)):
            if await _client_has_hung_up():
                raise Cancelled("The client hung up.")
            if await asyncio.to_thread(self._keep_call_alive, name, task, inbox):
                last_saw_a_worker = time.monotonic()
            elif time.monotonic() - last_saw_a_worker > _PATIENCE_SECONDS:
                raise Unavailable("No worker is ready. GET /readyz tells when one is.")
        return event

    def _keep_call_alive(self, name: str, task: Task, inbox: Inbox) -> bool:
        """Say that a call is still wanted, and send it again if it is lost. Returns whether any worker is ready."""
        with suppress(RedisError):
            self.jobs.tasks.keep_wanting(name)
            if self.jobs.tasks.is_lost(name) and inbox.empty():
                self._queue.send_call(name, task)
            return self.jobs.tasks.ready_workers("short") > 0
        return False

    def _abandon_call(self, name: str) -> None:
        with suppress(RedisError, OSError, PatternwellError):
            self.jobs.tasks.withdraw(name)
            self.bucket.delete(call_key(name))


def _in_background(function: Callable[..., None], *arguments: str) -> None:
    """Run a function in a thread without waiting for it, which a request that is being cancelled cannot do."""
    asyncio.get_running_loop().run_in_executor(None, function, *arguments)


async def _last_event(inbox: Inbox, seconds: float) -> JsonObject | None:
    """The event that ends a task, if it comes within so many seconds. Events of progress are skipped."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while True:
                event = await inbox.get()
                if "progress" not in event:
                    return event
    return None


async def _client_has_hung_up() -> bool:
    is_disconnected = _disconnection_check.get()
    return await is_disconnected()


async def _service_of(request: Request) -> Service:
    _disconnection_check.set(request.is_disconnected)
    return request.app.state.service


#: A route's parameter of this type gets the application's `Service`.
AppService = Annotated[Service, Depends(_service_of)]
