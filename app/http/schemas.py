"""The fields that the answers about every kind of job have."""

from datetime import datetime
from typing import Annotated, Generic, TypeVar

from fastapi import Path
from pydantic import Field

from app.http.problems import ProblemDocument
from patternwell.specs.base import JsonObject, Spec
from patternwell.store.records import Status

Id = Annotated[str, Path(description="The `id` that the POST returned.")]
T = TypeVar("T")


class Job(Spec):
    id: str
    """A hash of the content and of the spec with its defaults. Equal requests share one resource."""
    name: str | None
    """The name given by the request that created it."""
    status: Status
    """The fields of the result appear once it is `succeeded`."""
    progress: float = Field(examples=[1])
    """From 0 to 1."""
    error: ProblemDocument | None
    """Why it is `failed` or `cancelled`."""
    spec: JsonObject
    """The request, with every default filled in."""
    created_at: datetime
    """When it was last submitted."""


class Listing(Spec, Generic[T]):
    items: list[T]
    """Newest first. Pages of patterns and paths are left out."""
    total: int
    """How many there are in all."""
    next: str | None
    """The URL of the next page."""
