"""What the store, the workers and the API need to know of a kind of job. `kinds.py` has the kinds themselves."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, TypeVar

from patternwell.specs.base import JsonObject, Spec
from patternwell.store.cache import Cache
from patternwell.store.ids import FieldTree, content_id, hashed_form
from patternwell.store.records import Lane, Record
from patternwell.store.replay import Replay

SpecT = TypeVar("SpecT", bound=Spec)


@dataclass(frozen=True)
class InputSize:
    """What is known of the size of a job's input when it is submitted. A kind reads the figures that concern it."""

    upload_bytes: int = 0
    n_rows: int = 0
    max_row_length: int = 0
    n_patterns: int = 0


@dataclass(frozen=True, kw_only=True)
class JobKind(Generic[SpecT]):
    name: str
    """The plural that names its URL, its folder of records and its module in `app.http.routes`."""
    noun: str
    """What messages call one job of this kind."""
    spec: type[SpecT]
    """All that decides the result. The kind's handler takes this type."""
    id_prefix: tuple[str | int, ...]
    """Hashed before the spec: a word of its own, and the version of each algorithm that decides the result."""
    is_long: Callable[[SpecT, InputSize], bool]
    """Whether a job takes the long lane."""
    depends_on: Mapping[str, str] = field(default_factory=dict)
    """The spec's fields that hold another job's id, each with that job's kind. Deleting that job is refused while
    this one exists, or with `cascade` deletes this one too."""
    always_hashed: FieldTree = field(default_factory=dict)
    """Only for the kinds of release 0.2.0: see `ids.py`."""
    replay: Callable[[SpecT], Replay | None] = lambda spec: None
    """What the record must keep for its patterns to be drawn again."""
    partial_result: Callable[[JsonObject, Path], JsonObject] = lambda spec, folder: {}
    """The result of a job that was cut short, from its stored spec and the files that its handler left."""
    extent: Callable[[JsonObject], int] = lambda result: 0
    """How far a result got. A partial result replaces an earlier run's only if it got further."""
    byproduct: Callable[[Record], Record | None] = lambda record: None
    """Another job's finished record, which is stored along with a success of this kind."""
    forget_cached: Callable[[Cache, str], None] = lambda cache, id: None
    """Drop what the cache holds for a job that is deleted."""

    def id_of(self, spec: SpecT, upload_digests: Mapping[str, str] | None = None) -> str:
        """The id of a resolved spec, and of the files that were uploaded with it, if any."""
        uploads = [upload_digests] if upload_digests else []
        return content_id(*self.id_prefix, *uploads, hashed_form(self.spec.taken_from(spec), self.always_hashed))

    def lane_of(self, spec: SpecT, size: InputSize) -> Lane:
        return "long" if self.is_long(spec, size) else "short"

    def dependencies(self, record: Record) -> list["Dependency"]:
        return [
            Dependency(kind, record.spec[param], param)
            for param, kind in self.depends_on.items()
            if record.spec.get(param)
        ]


@dataclass(frozen=True)
class Dependency:
    kind: str
    id: str
    param: str  # the spec's field that names it
