"""Errors that only the service raises."""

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
