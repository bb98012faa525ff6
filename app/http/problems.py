"""Every error becomes an RFC 9457 problem document here."""

from http import HTTPStatus

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from kombu.exceptions import OperationalError
from pydantic import BaseModel, ConfigDict, Field
from redis import RedisError
from starlette.exceptions import HTTPException

from patternwell.errors import InvalidSpec, PatternwellError, QueueFull, TooLarge, Unavailable, known_error
from patternwell.specs.base import JsonObject, invalid_field
from workers.logs import log

MEDIA_TYPE = "application/problem+json"


class FileReading(BaseModel):
    """One way to read a file."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    meaning: str = Field(examples=["sequences of item numbers"])
    """What the file then is."""
    options: dict[str, object] = Field(examples=[{"format": "sequences"}])
    """Send these on top of the request's own options."""


class ProblemDocument(BaseModel):
    """An error, as `application/problem+json`."""

    model_config = ConfigDict(use_attribute_docstrings=True, extra="allow")

    title: str = Field(examples=["Invalid spec"])
    """The kind of error, in words."""
    status: int = Field(examples=[422])
    """The HTTP status."""
    code: str = Field(examples=["invalid_spec"])
    """The kind of error, for programs. It is stable."""
    detail: str = Field(examples=["constraints.min_lenght: unknown field"])
    """What to change."""
    param: str | None = None
    """The field or query parameter at fault."""
    line: int | None = None
    """The line of the file at fault."""
    readings: list[FileReading] = []
    """The ways to read the file that would settle the error."""


def problem_response(problem: JsonObject, headers: dict[str, str] | None = None) -> Response:
    if problem["status"] in (Unavailable.status, QueueFull.status):
        headers = {"Retry-After": "1"} | (headers or {})
    # A request can hold a lone surrogate, which an error may quote and UTF-8 cannot encode.
    encodable = {
        key: value.encode(errors="replace").decode() if isinstance(value, str) else value
        for key, value in problem.items()
    }
    return Response(orjson.dumps(encodable), problem["status"], headers, MEDIA_TYPE)


def _as_problem(error: Exception) -> JsonObject:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        if first["type"] == "json_invalid":
            return InvalidSpec(f"The body is not valid JSON: {first['ctx']['error']}.").problem()
        if first["loc"] == ("body",):
            return InvalidSpec(f"The body must be a JSON object: {first['msg']}.").problem()
        return invalid_field(first["loc"][1:], first["msg"]).problem()
    if isinstance(error, HTTPException):
        title = HTTPStatus(error.status_code).phrase
        code = TooLarge.code if error.status_code == TooLarge.status else title.lower().replace(" ", "_")
        return {"title": title, "status": error.status_code, "code": code, "detail": error.detail}
    if isinstance(error, RedisError | OperationalError):
        return Unavailable("Redis is out of reach. Repeat the request; that is always safe.").problem()
    if known := known_error(error):
        return known.problem()
    log.error("request_failed", exc_info=error)
    return PatternwellError("The request failed for a reason that the server's log gives.").problem()


def install(app: FastAPI) -> None:
    async def answer(request: Request, error: Exception) -> Response:
        return problem_response(_as_problem(error), getattr(error, "headers", None))

    for kind in (
        PatternwellError,
        RequestValidationError,
        HTTPException,
        RedisError,
        OperationalError,
        OSError,
        Exception,
    ):
        app.add_exception_handler(kind, answer)


def describe_errors(schema: JsonObject) -> JsonObject:
    """Add the errors to an OpenAPI document. FastAPI would list them under each route's own media type."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/ProblemDocument"}}}
    for operations in schema["paths"].values():
        for operation in operations.values():
            operation["responses"]["4XX"] = {"description": "The request is at fault.", "content": content}
            operation["responses"]["5XX"] = {
                "description": "A backend is away, or the disk is full.",
                "content": content,
            }
    return schema
