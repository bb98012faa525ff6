"""What a handler works with."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import orjson
from redis import RedisError

from patternwell.data import limits
from patternwell.errors import NotFound
from patternwell.store.board import Role
from patternwell.store.jobs import Jobs
from patternwell.store.records import Run
from patternwell.store.shares import Shares
from workers.handlers.shelf import Shelf
from workers.queue import BODY
from workers.settings import Settings


class Context(NamedTuple):
    settings: Settings
    jobs: Jobs
    shelf: Shelf
    folder: Path  # for the files of the result
    owner: list[Any] | None  # the run of the job that this is, or helps
    say: Callable[..., None]

    @property
    def run(self) -> Run:
        return Run(*self.owner or ())

    @property
    def shares(self) -> Shares:
        return Shares(self.jobs.board, self.run.name)

    @property
    def max_file_bytes(self) -> int:
        """Decompressed, a file may be twice the size of the largest upload."""
        return min(2 * self.settings.max_upload_mb * 2**20, limits.MAX_BYTES)

    def report(self, progress: float, **fields: Any) -> None:
        self.say(progress={"progress": progress, **fields})

    def workers(self, role: Role) -> int:
        with suppress(RedisError):
            return self.jobs.board.ready_workers(role)
        return 0

    def invite(self, handler: str, arguments: dict[str, Any]) -> str:
        """Ask another worker to help with this job. Returns the name of the call, which may never run."""
        name = secrets.token_hex(12)
        self.say(invite={"name": name, "handler": handler, "arguments": arguments})
        return name

    def fetch(self, key: str, to: Path) -> Path:
        try:
            return self.jobs.blobs.bucket.fetch(key, to)
        except FileNotFoundError:
            raise NotFound("The request's file has been deleted.") from None

    def answer(self, body: Any) -> dict[str, Any]:
        """End a call with these bytes, or this value as JSON."""
        (self.folder / BODY).write_bytes(body if isinstance(body, bytes) else orjson.dumps(body))
        return {}
