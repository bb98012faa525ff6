"""What every kind of job has: an answer to its POST, and routes to list, read, follow, cancel and delete it."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Generic, Literal

import orjson
from fastapi import APIRouter, Depends, Header, Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import create_model
from redis import RedisError

from app.http import uploads
from app.http.bodies import JsonRoute
from app.http.paging import JobPageQuery
from app.http.problems import problem_response
from app.http.ranges import Entries
from app.http.schemas import Id, Job, Listing
from app.http.service import POLL_SECONDS, AppService, Inbox, Service
from app.http.telemetry import request_id
from patternwell.errors import NotFound, Unavailable
from patternwell.specs.base import JsonObject, Spec
from patternwell.specs.jobs import JobOptions
from patternwell.store.job_kind import InputSize, JobKind, SpecT
from patternwell.store.jobs import REFUSALS
from patternwell.store.records import ID_PATTERN, Record

POST_WAIT_SECONDS = 10
MAX_WAIT_SECONDS = 600
Prefer = Annotated[
    str, Header(description="`wait=N` waits up to N seconds for the job to end; `respond-async` does not wait.")
]


class Deletion(Spec):
    cascade: bool = False
    """Also delete everything that depends on a dataset."""


def json_response(body: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(orjson.dumps(body, option=orjson.OPT_UTC_Z), status, headers, "application/json")


def wait_seconds(prefer: str, default: float) -> float:
    """How long a `Prefer` header asks to wait. By RFC 7240, a preference that is not understood is ignored."""
    if found := re.search(r'\bwait\s*=\s*"?([0-9]+(?:\.[0-9]+)?)', prefer, re.IGNORECASE):
        return min(float(found[1]), MAX_WAIT_SECONDS)
    return 0 if "respond-async" in prefer.lower() else default


class Resources(Generic[SpecT]):
    """The jobs of one kind, as resources of the API."""

    def __init__(
        self, kind: JobKind[SpecT], schema: type[Job], entries: Entries | None = None, long_fields: tuple[str, ...] = ()
    ) -> None:
        """`schema` describes a job that has succeeded, and only its fields of a result are shown.

        A single resource also shows the first page of its `entries`, and its `long_fields`. Lists and events do not.
        """
        self.kind = kind
        self._schema = schema
        self._entries = entries
        self._long_fields = {*long_fields, entries.name, "next"} if entries else set(long_fields)
        self._shown_fields = set(schema.model_fields) - {"progress"}
        #: For OpenAPI: the answers to its POST other than 201.
        self.other_answers: dict[int | str, JsonObject] = {
            200: {"model": schema, "description": "An equal request had made the resource already."},
            202: {"model": schema | Job, "description": "Still at work. `Location` says where to look."},
        }
        self.router = APIRouter(prefix=f"/v1/{kind.name}", tags=[kind.name], route_class=JsonRoute)

    def checked_id(self, id: str) -> str:
        """An id becomes part of a path, so nothing else may pass for one."""
        if not re.fullmatch(ID_PATTERN, id):
            raise NotFound(f"There is no such {self.kind.noun}. An id is 24 hexadecimal digits.")
        return id

    async def succeeded(self, service: Service, id: str) -> Record:
        return await service.from_store(service.jobs.succeeded, self.kind.name, self.checked_id(id))

    async def create(
        self, service: Service, request: JobOptions, prefer: str, size: InputSize, upload: Path | None = None
    ) -> Response:
        """Answer a POST: submit its job, and wait for it as long as `prefer` says.

        `request` is resolved, and has the fields of the kind's spec. `upload` is a folder of files that came with it.
        """
        time_limit = request.time_limit or service.settings.time_limit
        service.check_limit("time_limit", time_limit, param="time_limit")
        spec = self.kind.spec.taken_from(request)
        digests = await run_in_threadpool(uploads.digests, upload) if upload else None
        record = Record(
            kind=self.kind.name,
            id=self.kind.id_of(spec, digests),
            spec=spec.model_dump(),
            name=request.name,
            time_limit=time_limit,
            lane=self.kind.lane_of(spec, size),
            request_id=request_id(),
            replay=self.kind.replay(spec),
        )
        record, is_new = await service.submit(record, wait_seconds(prefer, POST_WAIT_SECONDS), upload)
        return await self._answer_post(service, record, is_new)

    async def summary(self, service: Service, record: Record) -> JsonObject:
        """A job as lists and events show it."""
        fields = await self._fields(service, record)
        return {name: value for name, value in fields.items() if name not in self._long_fields}

    async def in_full(self, service: Service, record: Record) -> JsonObject:
        fields = await self._fields(service, record)
        if self._entries and record.status == "succeeded":
            fields |= await service.from_store(self._entries.first_page, service, record)
        return fields

    def add_common_routes(self) -> None:
        kind = self.kind.name
        noun = self.kind.noun
        router = self.router
        in_any_state = self._schema | Job
        listing = Listing[self._summary_schema() | Job]  # type: ignore[misc, valid-type]

        async def find(id: Id, service: AppService) -> Record:
            return await service.from_store(service.jobs.get, kind, self.checked_id(id))

        FoundRecord = Annotated[Record, Depends(find)]

        @router.get("", response_model=listing, summary=f"List {kind}")
        async def list_all(paging: JobPageQuery, service: AppService) -> Response:
            ids = await asyncio.to_thread(service.jobs.ids, kind, paging.dataset)
            page = service.jobs.blobs.read_many(kind, ids[paging.offset : paging.offset + paging.limit])
            records = await asyncio.to_thread(list, page)
            items = [await self.summary(service, record) for record in records]
            return json_response({"items": items, "total": len(ids), "next": paging.next_url(router.prefix, len(ids))})

        @router.get("/{id}", response_model=in_any_state, summary=f"Read a {noun}")
        async def read_one(record: FoundRecord, service: AppService, prefer: Prefer = "") -> Response:
            record = await service.wait(record, wait_seconds(prefer, 0))
            return json_response(await self.in_full(service, record))

        @router.delete("/{id}", status_code=204, summary=f"Delete a {noun}")
        async def delete_one(record: FoundRecord, options: Annotated[Deletion, Query()], service: AppService) -> None:
            await run_in_threadpool(service.jobs.delete, kind, record.id, options.cascade)

        @router.post("/{id}/cancel", response_model=in_any_state, summary=f"Cancel a {noun}")
        async def cancel_one(record: FoundRecord, service: AppService) -> Response:
            """A job that has ended stays as it is."""
            await asyncio.to_thread(service.jobs.cancel, kind, record.id)
            record = await service.wait(record, POST_WAIT_SECONDS)
            return json_response(await self.in_full(service, record))

        @router.get("/{id}/events", response_class=EventSourceResponse, summary=f"Follow a {noun}")
        async def follow_one(record: FoundRecord, service: AppService) -> AsyncIterator[ServerSentEvent]:
            """`status` with the resource as it is, `progress` as it runs, and `status` again when it ends."""
            with service.inbox(record.run) as inbox, suppress(NotFound, Unavailable, RedisError):
                record = await service.reload(record)  # it may have ended just before the inbox was opened
                if not record.ended:
                    yield _event("status", await self.summary(service, record))
                while not record.ended and not service.draining:
                    if progress := await _next_progress(inbox):
                        yield _event("progress", {"status": "running", **progress})
                    else:
                        record = await service.reload(record)
                yield _event("status", await self.summary(service, record))

    async def _answer_post(self, service: Service, record: Record, is_new: bool) -> Response:
        location = {"Location": record.url}
        if record.error and record.error["code"] in REFUSALS:
            return problem_response(record.error)
        if record.error and not record.result:  # a partial result is worth showing
            return problem_response(record.error | {"instance": record.url}, location)
        if record.ended:
            status = 201 if is_new else 200
        else:
            await asyncio.to_thread(service.jobs.blobs.make_durable, record.this_run)
            status = 202
        return json_response(await self.in_full(service, record), status, location)

    async def _fields(self, service: Service, record: Record) -> JsonObject:
        live_progress = None if record.ended else await asyncio.to_thread(service.jobs.tasks.progress, record.run)
        stored_progress = record.result.get("progress", 1.0 if record.status == "succeeded" else 0.0)
        return {
            "id": record.id,
            "name": record.name,
            "status": record.status if live_progress is None else "running",
            "progress": live_progress or stored_progress,
            "error": record.error,
            "spec": record.spec | {"time_limit": record.time_limit},
            "created_at": record.created_at,
            **{name: value for name, value in record.result.items() if name in self._shown_fields},
        }

    def _summary_schema(self) -> type[Spec]:
        fields: JsonObject = {
            name: (field.annotation, field)
            for name, field in self._schema.model_fields.items()
            if name not in self._long_fields
        }
        return create_model(f"Listed{self._schema.__name__}", __base__=Spec, __doc__=self._schema.__doc__, **fields)


async def _next_progress(inbox: Inbox) -> JsonObject | None:
    """The task's next event of progress. None if the task is over, or has been silent for a while."""
    with suppress(TimeoutError):
        event = await asyncio.wait_for(inbox.get(), POLL_SECONDS)
        if "progress" in event:
            return event
    return None


def _event(name: Literal["status", "progress"], data: JsonObject) -> ServerSentEvent:
    return ServerSentEvent(event=name, raw_data=orjson.dumps(data, option=orjson.OPT_UTC_Z).decode())
