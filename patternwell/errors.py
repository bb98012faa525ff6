"""Typed errors. Each has a stable public `code` and the HTTP status that carries it."""

import errno
import os
from typing import Any, TypedDict

_MAX_WORDED = 6


class Reading(TypedDict):
    """One way to read a file. Sent on top of the request's own options, `options` chooses it."""

    meaning: str
    options: dict[str, Any]


def reading(meaning: str, **options: object) -> Reading:
    return Reading(meaning=meaning, options=options)


class PatternwellError(Exception):
    """`detail` says what to change; `param` or `line` names what is at fault."""

    code = "internal_error"
    status = 500
    #: The seconds after which a server asked to be tried again.
    retry_after = 0

    def __init__(self, detail: str, *, param: str | None = None, line: int | None = None, **more: Any) -> None:
        super().__init__(detail)
        self.detail, self.param, self.line, self.more = detail, param, line, more
        if not more.get("readings"):
            more.pop("readings", None)

    @property
    def readings(self) -> list[Reading]:
        """The ways to read a file that would settle this error. Any error may be raised with `readings=`."""
        return self.more.get("readings", [])

    def problem(self) -> dict[str, Any]:
        """The members of an RFC 9457 problem document."""
        culprit = {key: value for key, value in (("param", self.param), ("line", self.line)) if value}
        title = self.code.replace("_", " ").capitalize()
        return {"title": title, "status": self.status, "code": self.code, "detail": self.detail, **culprit, **self.more}


class InvalidSpec(PatternwellError, ValueError):
    code, status = "invalid_spec", 422


class InvalidFile(PatternwellError, ValueError):
    code, status = "invalid_file", 422


class AmbiguousFile(InvalidFile):
    code = "ambiguous_file"


def ambiguous(cause: str, *readings: Reading, line: int | None = None) -> AmbiguousFile:
    """A question to the user. `cause` is a sentence that says what in the file leaves it open.

    >>> ambiguous("Line 2 has 1/2/24.", reading("1 February", dates="dmy"), reading("2 January", dates="mdy")).detail
    'Line 2 has 1/2/24. It could be 1 February (dates=dmy), or 2 January (dates=mdy). Say which.'
    """
    choices = ", or ".join(f"{one['meaning']} ({_as_query(one['options'])})" for one in readings[:_MAX_WORDED])
    if len(readings) > _MAX_WORDED:
        choices += f", or one of {len(readings) - _MAX_WORDED} more"
    param = next(iter(readings[0]["options"]))
    return AmbiguousFile(f"{cause} It could be {choices}. Say which.", param=param, line=line, readings=list(readings))


def _as_query(options: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in option_pairs(options))


def option_pairs(options: dict[str, Any]) -> list[tuple[str, str]]:
    """Options as a user types them: a list repeats its name."""
    pairs = []
    for name, given in options.items():
        for value in given if isinstance(given, list) else [given]:
            pairs.append((name, str(value).lower() if isinstance(value, bool) else str(value)))
    return pairs


class TooLarge(PatternwellError):
    code, status = "too_large", 413


class EmptyDistribution(PatternwellError):
    code, status = "empty_distribution", 422


class EmptyCollection(PatternwellError):
    code, status = "empty_collection", 422


class WorkLimit(PatternwellError):
    code, status = "work_limit", 422


class MemoryLimit(PatternwellError):
    code, status = "memory_limit", 422


class TimeLimit(PatternwellError):
    code, status = "time_limit", 422


class NotConverged(PatternwellError):
    code, status = "not_converged", 422


class Unauthorized(PatternwellError):
    code, status = "unauthorized", 401


class Forbidden(PatternwellError):
    code, status = "forbidden", 403


class NotFound(PatternwellError):
    code, status = "not_found", 404


class NotReady(PatternwellError):
    code, status = "not_ready", 409


class Cancelled(PatternwellError):
    code, status = "cancelled", 409


class CannotReplay(PatternwellError):
    code, status = "cannot_replay", 409


class InUse(PatternwellError):
    code, status = "in_use", 409

    @property
    def dependents(self) -> list[str]:
        return self.more["dependents"]


class Unavailable(PatternwellError):
    code, status = "unavailable", 503


class WorkerLost(PatternwellError):
    code, status = "worker_lost", 503


class QueueFull(PatternwellError):
    code, status = "queue_full", 429


class StorageFull(PatternwellError):
    code, status = "storage_full", 507


def known_error(error: BaseException) -> PatternwellError | None:
    """What to tell the user, unless it is a fault of ours. polars reports a full disk in words alone."""
    if isinstance(error, PatternwellError):
        return error
    if any(os.strerror(number) in str(error) for number in (errno.ENOSPC, errno.EDQUOT)):
        return StorageFull("The server's disk is full. Delete what is no longer needed, and repeat the request.")
    return None


def from_problem(problem: dict[str, Any]) -> PatternwellError:
    """An error that another process raised, as its own class."""
    kinds = [PatternwellError]
    for kind in kinds:
        kinds += kind.__subclasses__()
    error = next((kind for kind in kinds if kind.code == problem["code"]), PatternwellError)(problem["detail"])
    error.code, error.status = problem["code"], problem["status"]
    error.param, error.line = problem.get("param"), problem.get("line")
    error.more = {key: value for key, value in problem.items() if key not in error.problem()}
    return error
