"""The record of a job."""

import secrets
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from patternwell.specs.base import JsonObject
from patternwell.store.replay import Replay

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
#: Fits and large jobs go to the long lane. One worker serves the short lane alone, so they cannot block it.
Lane = Literal["short", "long"]
LANES: tuple[Lane, ...] = ("short", "long")
ID_PATTERN = r"^[0-9a-f]{24}$"


class Run(NamedTuple):
    """One submission of a job. A job that failed or was cancelled gets a new run when it is submitted again."""

    kind: str
    id: str
    name: str

    @property
    def folder(self) -> str:
        """Where the blob store keeps the run's upload and results."""
        return f"files/{self.name}"

    @property
    def marker(self) -> str:
        """The key that exists while the run is open, or has yet to be cleaned up."""
        return f"open/{self.kind}.{self.id}.{self.name}"


def record_key(kind: str, id: str) -> str:
    return f"{kind}/{id}.ndjson"


class Record(BaseModel):
    """A job as it is stored. Its status is `queued` until it ends: only a lease in Redis says that it is running."""

    kind: str
    """The name of its `JobKind`."""
    id: str
    spec: JsonObject
    name: str | None = None
    time_limit: float
    lane: Lane = "short"
    status: Status = "queued"
    run: str = Field(default_factory=lambda: secrets.token_hex(8))
    """The name of its latest run, so that an earlier run cannot write over it."""
    created_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    cancelling: bool = False
    error: JsonObject | None = None
    """Why it failed or was cancelled, as a problem document."""
    result: JsonObject = {}
    files: str | None = None
    """The folder of the result's files. A job that runs again keeps an earlier run's until it gets further."""
    request_id: str | None = None
    """The request that submitted it, for the logs."""
    replay: Replay | None = None
    """Of a sample or a stream: how it is drawn. Releases before 0.3.0 stored none."""

    @classmethod
    def from_lines(cls, data: bytes) -> "Record | None":
        """The last whole line. A power cut can leave zeros in a line, but only before any client was told of it."""
        *lines, _unfinished = data.split(b"\n")
        whole = [line for line in lines if b"\0" not in line]
        return cls.model_validate_json(whole[-1]) if whole else None

    def line(self) -> bytes:
        return self.model_dump_json().encode() + b"\n"

    def keeping_result_of(self, earlier: "Record | None") -> "Record":
        """This record, which while it is open shows the partial result of the job's earlier run."""
        if earlier is None or self.ended:
            return self
        return self.model_copy(update={"result": earlier.result, "files": earlier.files})

    @property
    def this_run(self) -> Run:
        return Run(self.kind, self.id, self.run)

    @property
    def files_run(self) -> Run | None:
        """The run that wrote the result's files."""
        if not self.files:
            return None
        _, name, *_ = self.files.split("/")
        return Run(self.kind, self.id, name)

    @property
    def ended(self) -> bool:
        return self.status not in ("queued", "running")

    @property
    def url(self) -> str:
        return f"/v1/{self.kind}/{self.id}"


def if_open(record: Record | None, run: Run) -> Record | None:
    """The record, if it is that run's and has not ended."""
    return record if record and record.run == run.name and not record.ended else None
