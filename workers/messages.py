"""What a supervisor and its runner say to each other, one line of JSON at a time.

The supervisor sends an `Assignment`. The runner answers with any `Progress` and `Invitation`, and then an `Outcome`.
"""

from dataclasses import dataclass, field
from pathlib import Path

import orjson
from pydantic import BaseModel

from patternwell.specs.base import JsonObject
from patternwell.store.records import Lane, Run
from patternwell.store.replay import Replay


class Task(BaseModel):
    """A job's run, or a call."""

    handler: str
    """The name of the job's kind, or of the call."""
    arguments: JsonObject
    """The job's spec, or the call's fields. Only the runner parses them."""
    time_limit: float
    lane: Lane
    log_fields: dict[str, str | None]
    run: Run | None = None
    """The run that this is, or that this call helps with."""
    replay: Replay | None = None
    """That of the run's record."""


class Assignment(BaseModel):
    task: Task
    folder: Path
    """An empty folder for the files of the result."""


@dataclass(frozen=True)
class Ready:
    """The runner has loaded its kernels. It says so once, before its first assignment."""


@dataclass(frozen=True)
class Progress:
    fraction: float
    details: JsonObject = field(default_factory=dict)


@dataclass(frozen=True)
class Invitation:
    """The runner asks for a call to be sent, so that another worker helps with its job."""

    call_name: str
    handler: str
    arguments: JsonObject


@dataclass(frozen=True)
class Outcome:
    result: JsonObject = field(default_factory=dict)
    error: JsonObject | None = None


Reply = Ready | Progress | Invitation | Outcome
_REPLY_TYPES: dict[str, type[Reply]] = {reply.__name__: reply for reply in (Ready, Progress, Invitation, Outcome)}


def encode_reply(reply: Reply) -> bytes:
    return orjson.dumps([type(reply).__name__, reply], option=orjson.OPT_APPEND_NEWLINE)


def decode_reply(line: bytes) -> Reply:
    type_name, fields = orjson.loads(line)
    return _REPLY_TYPES[type_name](**fields)
