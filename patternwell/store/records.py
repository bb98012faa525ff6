"""The record of a job."""

import hashlib
import secrets
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

import orjson
from pydantic import BaseModel, Field

Kind = Literal["datasets", "samples", "streams", "fits", "collections", "outliers"]
Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
#: Fits and large jobs go to the long lane. One worker serves the short lane alone, so they cannot block it.
Lane = Literal["short", "long"]
ID_PATTERN = r"^[0-9a-f]{24}$"


def lane_for(large: bool) -> Lane:
    return "long" if large else "short"


def content_id(*parts: Any) -> str:
    return hashlib.sha256(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS)).hexdigest()[:24]


class Run(NamedTuple):
    """One submission of a job."""

    kind: Kind
    id: str
    name: str

    @property
    def folder(self) -> str:
        return f"files/{self.name}"

    @property
    def marker(self) -> str:
        return f"open/{'.'.join(self)}"


def record_key(kind: Kind, id: str) -> str:
    return f"{kind}/{id}.ndjson"


class Record(BaseModel):
    """Stored as `queued` until it ends. That a job is running, only its lease in Redis says."""

    kind: Kind
    id: str
    spec: dict[str, Any]
    name: str | None = None
    time_limit: float
    lane: Lane = "short"
    status: Status = "queued"
    run: str = Field(default_factory=lambda: secrets.token_hex(8))
    """New for each submission, so that an earlier one cannot write over it."""
    created_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    cancelling: bool = False
    error: dict[str, Any] | None = None
    result: dict[str, Any] = {}
    files: str | None = None
    """The folder of the result's files. A job that runs again keeps an earlier run's until it gets further."""
    request_id: str | None = None
    """The request that submitted it, for the logs."""

    @classmethod
    def from_lines(cls, data: bytes) -> "Record | None":
        """The last whole line. A power cut can leave a line blank, but only before anyone was told of it."""
        whole = [line for line in data.split(b"\n")[:-1] if b"\0" not in line]
        return cls.model_validate_json(whole[-1]) if whole else None

    def line(self) -> bytes:
        return self.model_dump_json().encode() + b"\n"

    def after(self, earlier: "Record | None") -> "Record":
        return (
            self.model_copy(update={"result": earlier.result, "files": earlier.files})
            if earlier and not self.ended
            else self
        )

    @property
    def job(self) -> Run:
        return Run(self.kind, self.id, self.run)

    @property
    def files_run(self) -> Run | None:
        return Run(self.kind, self.id, self.files.split("/")[1]) if self.files else None

    @property
    def datasets(self) -> list[str]:
        """The ids of those that it depends on."""
        return [id for field in ("dataset", "held_out") if (id := self.spec.get(field))]

    @property
    def ended(self) -> bool:
        return self.status not in ("queued", "running")

    @property
    def url(self) -> str:
        return f"/v1/{self.kind}/{self.id}"


def if_open(record: Record | None, run: Run) -> Record | None:
    """The record, if it is that run's and has not ended."""
    return record if record and record.run == run.name and not record.ended else None
