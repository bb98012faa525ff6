"""Typed errors. Each has a stable public `code` and the HTTP status that carries it."""

from typing import Any


class PatternwellError(Exception):
    """`detail` says what to change; `param` or `line` names what is at fault."""

    code = "internal_error"
    status = 500

    def __init__(self, detail: str, *, param: str | None = None, line: int | None = None) -> None:
        super().__init__(detail)
        self.detail, self.param, self.line = detail, param, line

    def problem(self) -> dict[str, Any]:
        """The members of an RFC 9457 problem document."""
        culprit = {key: value for key, value in (("param", self.param), ("line", self.line)) if value}
        title = self.code.replace("_", " ").capitalize()
        return {"title": title, "status": self.status, "code": self.code, "detail": self.detail, **culprit}


class InvalidSpec(PatternwellError):
    code, status = "invalid_spec", 422


class InvalidFile(PatternwellError):
    code, status = "invalid_file", 422


class AmbiguousFile(InvalidFile):
    code = "ambiguous_file"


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


class Reported(PatternwellError):
    """An error that another process raised, rebuilt from its problem document."""

    def __init__(self, problem: dict[str, Any]) -> None:
        super().__init__(problem["detail"], param=problem.get("param"), line=problem.get("line"))
        self.code, self.status, self._problem = problem["code"], problem["status"], problem

    def problem(self) -> dict[str, Any]:
        return self._problem


class NotConverged(PatternwellError):
    code, status = "not_converged", 422
