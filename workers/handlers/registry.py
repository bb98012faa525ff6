"""The decorators that make a function a handler. They parse a task's JSON into the message that it takes."""

from collections.abc import Callable
from typing import TypeVar

from patternwell.specs.base import JsonObject
from patternwell.store.job_kind import JobKind, SpecT
from workers.calls import Call
from workers.handlers.context import Context

CallT = TypeVar("CallT", bound=Call)
#: Takes the job's spec, and returns the fields of its result. Files left in `context.folder` are stored with them.
JobHandler = Callable[[Context, SpecT], JsonObject]
#: Takes the call, and writes its answer with `context.answer`, or to `context.answer_path`.
CallHandler = Callable[[Context, CallT], None]
#: Either of those as the runner sees it.
Handler = Callable[[Context, JsonObject], JsonObject]

HANDLERS: dict[str, Handler] = {}


def runs(kind: JobKind[SpecT]) -> Callable[[JobHandler[SpecT]], JobHandler[SpecT]]:
    def register(handler: JobHandler[SpecT]) -> JobHandler[SpecT]:
        _add(kind.name, lambda context, spec: handler(context, kind.spec.from_stored(spec)))
        return handler

    return register


def answers(call: type[CallT]) -> Callable[[CallHandler[CallT]], CallHandler[CallT]]:
    def register(handler: CallHandler[CallT]) -> CallHandler[CallT]:
        def parse_and_answer(context: Context, arguments: JsonObject) -> JsonObject:
            handler(context, call.model_validate(arguments))
            return {}

        _add(call.name, parse_and_answer)
        return handler

    return register


def _add(name: str, handler: Handler) -> None:
    if name in HANDLERS:
        raise ValueError(f"Two handlers have the name {name!r}.")
    HANDLERS[name] = handler
