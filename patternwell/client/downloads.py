"""Long answers: lists that come in pages, and bodies that resume where a connection broke."""

from collections.abc import Iterator, Mapping

import httpx2
import orjson

from patternwell.client.connection import Backoff, Connection, QueryValue
from patternwell.errors import PatternwellError
from patternwell.specs.base import JsonObject

#: A stream is asked for in ranges that double from the first size to the largest.
_FIRST_RANGE = 2**10
_LARGEST_RANGE = 2**17


def all_pages(connection: Connection, path: str) -> list[JsonObject]:
    page = connection.get_json(path)
    entries = page["items"]
    while page["next"]:
        page = connection.get_json(page["next"])
        entries += page["items"]
    return entries


def resumed_bytes(connection: Connection, path: str, query: Mapping[str, QueryValue]) -> Iterator[bytes]:
    """The body of a GET. After a break it is requested again, and the bytes that were already given are skipped."""
    backoff = Backoff(connection)
    n_given = 0
    while True:
        try:
            with connection.stream_once("GET", path, params=query) as response:
                n_to_skip = n_given
                for chunk in response.iter_bytes():
                    fresh = chunk[n_to_skip:]
                    n_to_skip = max(n_to_skip - len(chunk), 0)
                    n_given += len(fresh)
                    yield fresh
            return
        except PatternwellError as error:
            backoff.wait_or_raise(error)


def resumed_patterns(connection: Connection, path: str, start: int, end: int) -> Iterator[JsonObject]:
    """A stream's patterns from position `start` up to `end`. After a break, the next range starts where it broke."""
    largest_range = min(_LARGEST_RANGE, connection.get_json("/v1/limits")["max_sample_size"])
    range_size = _FIRST_RANGE
    backoff = Backoff(connection)
    position = start
    while position < end:
        range_start = position
        limit = min(range_size, largest_range, end - position)
        query: dict[str, QueryValue] = {"format": "ndjson", "offset": position, "limit": limit}
        try:
            with connection.stream_once("GET", path, params=query) as response:
                for line in _whole_lines(response):
                    position += 1
                    yield orjson.loads(line)
        except PatternwellError as error:
            if position > range_start:  # patterns have come since the last break, so this is a new one
                backoff = Backoff(connection)
            backoff.wait_or_raise(error)
        else:
            range_size *= 2
            backoff = Backoff(connection)


def _whole_lines(response: httpx2.Response) -> Iterator[bytes]:
    """httpx's `iter_lines` would also split at the Unicode separators that an item's name may hold."""
    unfinished = b""
    for chunk in response.iter_bytes():
        *lines, unfinished = (unfinished + chunk).split(b"\n")
        yield from lines
