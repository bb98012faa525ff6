"""Lists that come page by page."""

from collections.abc import Awaitable, Callable
from typing import Annotated, TypeVar

from fastapi import Depends, Query
from pydantic import Field

from app.http.service import AppService
from patternwell.specs.base import MAX_SAFE_INTEGER, Spec
from patternwell.store.records import ID_PATTERN


class Paging(Spec):
    offset: int = Field(0, ge=0, le=MAX_SAFE_INTEGER)
    """How many entries to skip."""
    limit: int = Field(100, ge=1)
    """The most entries to return: up to 10,000, unless the server says otherwise."""

    def next_url(self, url: str, total: int) -> str | None:
        return next_page(url, self.offset, self.limit, total)


class JobPaging(Paging):
    dataset: str | None = Field(None, pattern=ID_PATTERN)
    """List only what was made from the dataset with this id."""

    def next_url(self, url: str, total: int) -> str | None:
        following = super().next_url(url, total)
        return f"{following}&dataset={self.dataset}" if following and self.dataset else following


PagingT = TypeVar("PagingT", bound=Paging)


def page_query(query_type: type[PagingT]) -> Callable[..., Awaitable[PagingT]]:
    """A dependency that reads a route's query as `Paging`, or a subclass, and holds it to the server's page size."""

    async def checked(query: Annotated[query_type, Query()], service: AppService) -> PagingT:  # type: ignore[valid-type]
        paging: PagingT = query
        service.check_limit("max_page_size", paging.limit, param="limit")
        return paging

    return checked


PageQuery = Annotated[Paging, Depends(page_query(Paging))]
JobPageQuery = Annotated[JobPaging, Depends(page_query(JobPaging))]


def next_page(url: str, offset: int, limit: int, total: int) -> str | None:
    """The URL of the page after this one, or None after the last."""
    return f"{url}?offset={offset + limit}&limit={limit}" if offset + limit < total else None
