import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from patternwell.errors import PatternwellError
from patternwell.store import migration
from patternwell.store.blobs import Blobs
from patternwell.store.records import Record
from tests.service.server import Server

#: A data folder that release 0.1.0 wrote, with two jobs left open, and what that release answered from it.
FORMAT_1 = Path(__file__).parent / "format_1"
OPEN_SAMPLE, OPEN_UPLOAD = "/v1/samples/c99c5f62784ce8fbbd3abca3", "/v1/datasets/0a9626a480d106f6f345169e"


@pytest.fixture(params=["folder", "s3"])
def blobs(request, tmp_path, monkeypatch):
    if request.param == "folder":
        return Blobs(tmp_path)
    for name, value in request.getfixturevalue("s3").variables.items():
        monkeypatch.setenv(name, value)
    return Blobs(tmp_path, f"s3://patterns/{tmp_path.name}")


def test_no_change_to_a_record_is_lost_in_a_race(blobs):
    def count(known):
        return Record(kind="fits", id="a", spec={"n": known.spec["n"] + 1 if known else 1}, time_limit=1)

    blobs.check_conditional_writes()
    list(ThreadPoolExecutor(6).map(lambda _: blobs.change("fits", "a", count), range(40)))
    assert blobs.read("fits", "a").spec == {"n": 40}


@pytest.mark.parametrize("tail", [b'{"kind":"fi', b"\0\0\0", b"\0\0}\n"])
def test_a_record_whose_end_was_torn_is_still_open_and_can_end(blobs, tail):
    record = Record(kind="fits", id="a", spec={}, time_limit=1)
    blobs.bucket.put("fits/a.ndjson", record.line() + tail)
    blobs.bucket.put("fits/b.ndjson", tail)
    assert (blobs.read("fits", "a"), blobs.read("fits", "b")) == (record, None)
    ended = record.model_copy(update={"status": "succeeded"})
    assert blobs.change("fits", "a", lambda known: ended) == (record, ended)
    assert blobs.read("fits", "a") == ended


def test_a_write_does_not_bring_back_what_was_deleted(blobs):
    blobs.bucket.put("a/b", b"1")
    seen = blobs.bucket.get("a/b")
    blobs.bucket.delete("a/b")
    assert not blobs.bucket.put_if_unchanged("a/b", b"2", seen)
    assert (blobs.bucket.get("a/b"), blobs.bucket.list("a")) == (None, {})


@pytest.mark.parametrize("key", ["../x", "a/../../x", "/x", "a//b", "", "a/.", "a\n"])
def test_no_key_leads_out_of_the_store(blobs, key):
    with pytest.raises(ValueError, match="no key"):
        blobs.bucket.get(key)


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "FORMAT").write_text("3\n")
    with pytest.raises(PatternwellError, match="format 3"):
        Blobs(tmp_path)


def test_format_1_opens_whole_and_its_open_jobs_run(tmp_path):
    with Server(shutil.copytree(FORMAT_1 / "data", tmp_path / "data")) as server:
        for url, answer in json.loads((FORMAT_1 / "answers.json").read_text()).items():
            assert server.http.get(url).json() == answer
        assert (server.wait(OPEN_SAMPLE)["n"], server.wait(OPEN_UPLOAD)["n_rows"]) == (2, 3)
        for dataset in server.http.get("/v1/datasets").json()["items"]:
            server.http.delete(f"/v1/datasets/{dataset['id']}?cascade=true")
        assert server.stored() == set()


def test_a_migration_that_is_cut_short_at_any_write_goes_on(tmp_path, monkeypatch):
    def contents(root):
        files = (path for path in root.rglob("*") if path.is_file() and path.name != "ID")
        return {path.relative_to(root): path.read_bytes() for path in files if "scratch" not in path.parts}

    Blobs(whole := shutil.copytree(FORMAT_1 / "data", tmp_path / "whole"))
    put = migration.Folder.put
    for last in range(12):
        writes = iter(range(last))

        def failing(*arguments, writes=writes):
            put(*arguments)
            next(writes)

        with monkeypatch.context() as patch:
            patch.setattr(migration.Folder, "put", failing)
            with pytest.raises(StopIteration):
                Blobs(root := shutil.copytree(FORMAT_1 / "data", tmp_path / str(last)))
        assert contents(Blobs(root).data_dir) == contents(whole)
