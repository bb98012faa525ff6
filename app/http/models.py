"""The bodies of requests and answers that all kinds of job share."""

from datetime import datetime
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Path
from pydantic import Field

from app.http.problems import Problem
from patternwell.specs.base import MAX_SAFE_INTEGER, Spec
from patternwell.specs.jobs import JobOptions
from patternwell.store.records import ID_PATTERN, Status

Id = Annotated[str, Path(description="The `id` that the POST returned.")]
DatasetId = Annotated[str, Field(pattern=ID_PATTERN, examples=["5f0c2a9e41d7b3c86e1f09aa"])]
T = TypeVar("T")


class OnDataset(JobOptions):
    dataset: DatasetId
    """The id of an uploaded dataset."""


class Paging(Spec):
    offset: int = Field(0, ge=0, le=MAX_SAFE_INTEGER)
    """How many entries to skip."""
    limit: int = Field(100, ge=1)
    """The most entries to return: up to 10,000, unless the server says otherwise."""


class Job(Spec):
    id: str
    """A hash of the content and of the spec with its defaults. Equal requests share one resource."""
    name: str | None
    """The name given by the request that created it."""
    status: Status
    """The fields of the result appear once it is `succeeded`."""
    progress: float = Field(examples=[1])
    """From 0 to 1."""
    error: Problem | None
    """Why it is `failed` or `cancelled`."""
    spec: dict[str, Any]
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
