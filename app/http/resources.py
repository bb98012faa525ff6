"""What every kind of job has: an answer to its POST, and routes to list, read, follow, cancel and delete it."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import orjson
from fastapi import APIRouter, Depends, Header, Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import create_model
from redis import RedisError

from app.http.bodies import JsonRoute
from app.http.models import Id, Job, Listing, Paging
from app.http.problems import problem_response
from app.http.service import LOOK_SECONDS, Served, Service
from app.http.telemetry import request_id
from patternwell.errors import NotFound, Unavailable
from patternwell.specs.base import Spec
from patternwell.specs.jobs import JobOptions
from patternwell.store.jobs import REFUSALS
from patternwell.store.records import ID_PATTERN, Kind, Lane, Record

POST_WAIT_SECONDS, MAX_WAIT_SECONDS = 10, 600
Prefer = Annotated[
    str, Header(description="`wait=N` waits up to N seconds for the job to end; `respond-async` does not wait.")
]
#: Adds to a result what only a single resource shows, such as a sample's first page.
Extras = Callable[[Service, Record], dict[str, Any]]
#: The fields that lists and events leave out.
_LONG = ("path", "patterns", "rows", "next")


class Deletion(Spec):
    cascade: bool = False
    """Also delete everything that depends on a dataset."""


def json_response(body: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(orjson.dumps(body, option=orjson.OPT_UTC_Z), status, headers, "application/json")


def next_page(url: str, offset: int, limit: int, total: int) -> str | None:
    return f"{url}?offset={offset + limit}&limit={limit}" if offset + limit < total else None


def wait_seconds(prefer: str, default: float) -> float:
    """RFC 7240: a preference that is not understood is ignored."""
    if found := re.search(r'\bwait\s*=\s*"?([0-9]+(?:\.[0-9]+)?)', prefer, re.IGNORECASE):
        return min(float(found[1]), MAX_WAIT_SECONDS)
    return 0 if "respond-async" in prefer.lower() else default


class Resources:
    def __init__(self, kind: Kind, model: type[Job], extras: Extras = lambda service, record: {}) -> None:
        self.kind, self.model, self._extras = kind, model, extras
        self._fields = set(model.model_fields)
        brief: dict[str, Any] = {
            name: (field.annotation, field) for name, field in model.model_fields.items() if name not in _LONG
        }
        self._brief = create_model(f"Listed{model.__name__}", __base__=Spec, __doc__=model.__doc__, **brief)
        #: The other answers to its POST.
        self.accepted: dict[int | str, dict[str, Any]] = {
            200: {"model": model, "description": "An equal request had made the resource already."},
            202: {"model": model | Job, "description": "Still at work. `Location` says where to look."},
        }
        self.router = APIRouter(prefix=f"/v1/{kind}", tags=[kind], route_class=JsonRoute)

    def checked(self, id: str) -> str:
        """An id becomes part of a path, so nothing else may pass for one."""
        if not re.fullmatch(ID_PATTERN, id):
            raise NotFound(f"There is no such {self.kind[:-1]}. An id is 24 hexadecimal digits.")
        return id

    async def succeeded(self, service: Service, id: str) -> Record:
        return await service.read(service.jobs.succeeded, self.kind, self.checked(id))

    def record(self, service: Service, request: JobOptions, id: str, spec: dict[str, Any], lane: Lane) -> Record:
        service.within("time_limit", "time_limit", limit := request.time_limit or service.settings.time_limit)
        return Record(
            kind=self.kind, id=id, spec=spec, name=request.name, time_limit=limit, lane=lane, request_id=request_id()
        )

    async def create(self, service: Service, record: Record, prefer: str, uploads: Path | None = None) -> Response:
        record, new = await service.submit(record, wait_seconds(prefer, POST_WAIT_SECONDS), uploads)
        location = {"Location": record.url}
        if not record.ended:
            await asyncio.to_thread(service.jobs.blobs.secure, record.job)
        if record.error and record.error["code"] in REFUSALS:
            return problem_response(record.error)
        if record.error and not record.result:  # a partial fit is worth showing
            return problem_response(record.error | {"instance": record.url}, location)
        return json_response(await self.view(service, record), (201 if new else 200) if record.ended else 202, location)

    async def view(self, service: Service, record: Record, whole: bool = True) -> dict[str, Any]:
        progress = None if record.ended else await asyncio.to_thread(service.jobs.board.progress, record.run)
        hidden = {"progress"} if whole else {"progress", *_LONG}
        extras = await service.read(self._extras, service, record) if whole and record.status == "succeeded" else {}
        return {
            "id": record.id,
            "name": record.name,
            "status": record.status if progress is None else "running",
            "progress": progress or record.result.get("progress", float(record.status == "succeeded")),
            "error": record.error,
            "spec": record.spec | {"time_limit": record.time_limit},
            "created_at": record.created_at,
            **{field: value for field, value in record.result.items() if field in self._fields and field not in hidden},
            **extras,
        }

    def add_common_routes(self) -> None:
        kind, one, router, any_state = (
            self.kind,
            self.kind[:-1].replace("outlier", "set of outlier scores"),
            self.router,
            self.model | Job,
        )

        async def found(id: Id, service: Served) -> Record:
            return await service.read(service.jobs.get, kind, self.checked(id))

        Found = Annotated[Record, Depends(found)]

        @router.get("", response_model=Listing[self._brief | Job], summary=f"List {kind}")  # type: ignore[name-defined]
        async def list_all(paging: Annotated[Paging, Query()], service: Served) -> Response:
            service.within("max_page_size", "limit", paging.limit)
            ids = await asyncio.to_thread(service.jobs.blobs.ids, kind)
            page = service.jobs.blobs.read_many(kind, ids[paging.offset :][: paging.limit])
            items = [await self.view(service, record, whole=False) for record in await asyncio.to_thread(list, page)]
            following = next_page(router.prefix, paging.offset, paging.limit, len(ids))
            return json_response({"items": items, "total": len(ids), "next": following})

        @router.get("/{id}", response_model=any_state, summary=f"Read a {one}")
        async def read_one(record: Found, service: Served, prefer: Prefer = "") -> Response:
            return json_response(await self.view(service, await service.wait(record, wait_seconds(prefer, 0))))

        @router.delete("/{id}", status_code=204, summary=f"Delete a {one}")
        async def delete_one(record: Found, options: Annotated[Deletion, Query()], service: Served) -> None:
            await run_in_threadpool(service.jobs.delete, kind, record.id, options.cascade)

        @router.post("/{id}/cancel", response_model=any_state, summary=f"Cancel a {one}")
        async def cancel_one(record: Found, service: Served) -> Response:
            """A job that has ended stays as it is."""
            await asyncio.to_thread(service.jobs.cancel, kind, record.id)
            return json_response(await self.view(service, await service.wait(record, POST_WAIT_SECONDS)))

        @router.get("/{id}/events", response_class=EventSourceResponse, summary=f"Follow a {one}")
        async def follow_one(record: Found, service: Served) -> AsyncIterator[ServerSentEvent]:
            """`status` with the resource as it is, `progress` as it runs, and `status` again when it ends."""
            with service.inbox(record.run) as inbox, suppress(NotFound, Unavailable, RedisError):
                if not (record := await service.read(service.jobs.get, kind, record.id)).ended:
                    yield _event("status", await self.view(service, record, whole=False))
                while not record.ended and not service.draining:
                    with suppress(TimeoutError):
                        while "progress" in (event := await asyncio.wait_for(inbox.get(), LOOK_SECONDS)):
                            yield _event("progress", {"status": "running", **event})
                            if service.draining:
                                break
                    record = await service.read(service.jobs.get, kind, record.id)
                yield _event("status", await self.view(service, record, whole=False))


def _event(name: Literal["status", "progress"], data: dict[str, Any]) -> ServerSentEvent:
    return ServerSentEvent(event=name, raw_data=orjson.dumps(data, option=orjson.OPT_UTC_Z).decode())
