"""Errors that only the service raises."""

import errno
import os
from typing import Any

from patternwell.errors import PatternwellError


class NotFound(PatternwellError):
    code, status = "not_found", 404


class NotReady(PatternwellError):
    code, status = "not_ready", 409


class Cancelled(PatternwellError):
    code, status = "cancelled", 409


class InUse(PatternwellError):
    code, status = "in_use", 409

    def __init__(self, detail: str, dependents: list[str]) -> None:
        super().__init__(detail)
        self.dependents = dependents

    def problem(self) -> dict[str, Any]:
        return super().problem() | {"dependents": self.dependents}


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
