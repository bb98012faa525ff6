"""What a handler works with."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import orjson
from redis import RedisError

from patternwell.data import limits
from patternwell.errors import NotFound
from patternwell.store.helper_results import HelperResults
from patternwell.store.jobs import Jobs
from patternwell.store.records import Run
from patternwell.store.task_state import Role
from workers.calls import ANSWER_FILE, Call
from workers.handlers.runner_cache import RunnerCache
from workers.messages import Invitation, Progress, Reply, Task
from workers.settings import Settings


@dataclass(frozen=True)
class Context:
    settings: Settings
    jobs: Jobs
    cache: RunnerCache
    task: Task
    folder: Path  # a job's files here are stored with its result; a call's are scratch
    reply: Callable[[Reply], None]

    @property
    def run(self) -> Run:
        """The run of the job that this task is, or helps with."""
        assert self.task.run, "a call from the API belongs to no job"
        return self.task.run

    @property
    def helper_results(self) -> HelperResults:
        return HelperResults(self.jobs.tasks.redis, self.run.name)

    @property
    def max_file_bytes(self) -> int:
        """Decompressed, a file may be twice the size of the largest upload."""
        return min(2 * self.settings.max_upload_mb * 2**20, limits.MAX_BYTES)

    @property
    def answer_path(self) -> Path:
        return self.folder / ANSWER_FILE

    def answer(self, body: object) -> None:
        """Answer a call with these bytes, or with this value as JSON."""
        self.answer_path.write_bytes(body if isinstance(body, bytes) else orjson.dumps(body))

    def report(self, progress: float, **details: object) -> None:
        """Tell those who follow the job how far it is, from 0 to 1."""
        self.reply(Progress(progress, details))

    def ready_workers(self, role: Role) -> int:
        """How many workers have a role; none while Redis is away."""
        with suppress(RedisError):
            return self.jobs.tasks.ready_workers(role)
        return 0

    def invite(self, call: Call) -> str:
        """Ask another worker to help with this job. Returns the name of the call's task, which may never run."""
        name = secrets.token_hex(12)
        self.reply(Invitation(name, call.name, call.model_dump()))
        return name

    def fetch(self, key: str, to: Path) -> Path:
        """An object of the blob store as a local file, which is copied `to` a path only if it must be."""
        try:
            return self.jobs.blobs.bucket.fetch(key, to)
        except FileNotFoundError:
            raise NotFound("The request's file has been deleted.") from None
