"""The store treats a kind of job that it has never seen as its registration says."""

import subprocess

import pytest

from app.serve.embedded import answers, find_server, private_socket
from patternwell.errors import InUse, NotFound, TimeLimit
from patternwell.specs.base import Spec
from patternwell.store.job_kind import JobKind
from patternwell.store.kinds import KINDS
from patternwell.store.records import Record
from tests.service.server import eventually
from workers.calls import Call
from workers.handlers import all_handlers
from workers.settings import Settings


class Note(Spec):
    about: str | None = None
    text: str


NOTES = JobKind(
    name="notes",
    noun="note",
    spec=Note,
    id_prefix=("note", 1),
    is_long=lambda spec, size: False,
    depends_on={"about": "notes"},
    extent=lambda result: len(result.get("words", ())),
)


@pytest.fixture
def jobs(tmp_path, monkeypatch):
    """On a Redis of its own, with no workers: the tests end the jobs themselves."""
    monkeypatch.setitem(KINDS, NOTES.name, NOTES)
    with private_socket() as socket:
        command = [find_server(), "--port", "0", "--unixsocket", socket, "--save", ""]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as redis:
            try:
                eventually(lambda: answers(f"unix://{socket}"))
                yield Settings(data_dir=tmp_path, redis_url=f"unix://{socket}").jobs()
            finally:
                redis.kill()


def submit(jobs, **fields):
    spec = Note(**fields)
    record = Record(kind=NOTES.name, id=NOTES.id_of(spec), spec=spec.model_dump(), time_limit=1)
    return jobs.submit(record, send=lambda record: None, max_waiting=0).record


def test_deleting_follows_a_chain_of_dependents(jobs):
    first, other = submit(jobs, text="first"), submit(jobs, text="other")
    second = submit(jobs, about=first.id, text="second")
    submit(jobs, about=second.id, text="third")
    with pytest.raises(InUse, match="this note") as refusal:
        jobs.delete("notes", first.id)
    assert refusal.value.dependents == [second.url]
    jobs.delete("notes", first.id, cascade=True)
    with pytest.raises(NotFound, match="note has just been deleted"):
        submit(jobs, about=first.id, text="late")
    assert (jobs.blobs.ids("notes"), list(jobs.blobs.open_runs())) == ([other.id], [other.this_run])


def test_a_partial_result_gives_way_only_to_one_that_got_further(jobs):
    for words, kept in [("ab", "ab"), ("x", "ab"), ("xyz", "xyz")]:
        record = submit(jobs, text="slow")
        jobs.end(record, {"words": list(words)}, TimeLimit("Too late.").problem())
        assert jobs.get("notes", record.id).result == {"words": list(kept)}


def test_every_kind_and_every_call_has_a_handler():
    calls = [Call]
    for call in calls:
        calls += call.__subclasses__()
    assert set(all_handlers()) == {*KINDS, *(call.name for call in calls if hasattr(call, "name"))}
