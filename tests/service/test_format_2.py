"""A data folder that release 0.2.0 wrote, with the requests that made it and what that release answered from it."""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from patternwell import read, subgroups
from patternwell.data import archive
from patternwell.data.tables.raw import NumberColumn, raw_columns, with_raw_values_of
from patternwell.store.copies import DATASET_FILE
from tests.service.server import Server

FORMAT_2 = Path(__file__).parent / "format_2"
REQUESTS = json.loads((FORMAT_2 / "requests.json").read_text(encoding="utf-8"))
ANSWERS = json.loads((FORMAT_2 / "answers.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    with Server(shutil.copytree(FORMAT_2 / "data", tmp_path_factory.mktemp("format_2") / "data")) as server:
        yield server


def assert_holds(actual, released, where):
    """A later release may add fields to an object, and nothing else. A CPU may round a last digit differently."""
    if isinstance(released, dict):
        for name, value in released.items():
            assert name in actual, f"{where}: {name} is missing"
            assert_holds(actual[name], value, f"{where}.{name}")
    elif isinstance(released, list):
        assert len(actual) == len(released), where
        for at, value in enumerate(released):
            assert_holds(actual[at], value, f"{where}[{at}]")
    elif isinstance(released, float):
        assert actual == pytest.approx(released, rel=1e-12, abs=0), where
    else:
        assert actual == released, where


@pytest.mark.parametrize("case", ANSWERS, ids=lambda case: case["url"])
def test_every_answer_and_prediction_is_the_same(upgraded, case):
    response = upgraded.http.request("POST" if "body" in case else "GET", case["url"], json=case.get("body"))
    assert response.status_code == 200, response.text
    assert_holds(response.text if isinstance(case["answer"], str) else response.json(), case["answer"], case["url"])


def test_every_job_is_listed(upgraded):
    for made in REQUESTS:
        assert made["id"] in [job["id"] for job in upgraded.http.get(f"/v1/{made['kind']}").json()["items"]]


def test_a_repeated_sample_stream_or_fit_finds_the_stored_one(upgraded):
    for made in REQUESTS:
        if made["kind"] in ("samples", "streams", "fits"):
            response = upgraded.post(made["kind"], **made["body"])
            assert (response.status_code, response.json()["id"]) == (200, made["id"])


def test_new_jobs_run_on_what_is_stored(upgraded):
    sample = next(made for made in REQUESTS if made["kind"] == "samples")
    stored = upgraded.http.get(f"/v1/samples/{sample['id']}").json()["patterns"]
    assert upgraded.create("samples", **sample["body"] | {"n": 20})["patterns"][: len(stored)] == stored
    collected = upgraded.create("collections", sample=sample["id"])["patterns"]
    assert {tuple(one["items"]) for one in collected} == {tuple(one["items"]) for one in stored}


def test_a_stored_table_gets_its_numbers_from_its_upload():
    stored = next(path for path in FORMAT_2.rglob(DATASET_FILE) if archive.load(path).columns)
    upload = stored.parent.with_name("file")
    table = archive.load(stored)
    whole = with_raw_values_of(table, read(upload, like=table, **REQUESTS[0]["body"]))
    assert (whole.items, whole.indices.tolist()) == (table.items, table.indices.tolist())
    numbers = [column for column in raw_columns(whole) if isinstance(column, NumberColumn) and not column.part]
    assert numbers
    cells = pl.read_csv(upload.read_bytes(), null_values=["NA", "?"])
    for column in numbers:
        np.testing.assert_equal(column.values, cells[column.name].cast(pl.Float64).to_numpy())


def test_a_stored_table_is_fitted_as_before(upgraded):
    fit = next(made for made in REQUESTS if made["kind"] == "fits")
    stored = upgraded.http.get(f"/v1/fits/{fit['id']}").json()
    again = upgraded.create("fits", **fit["body"] | {"cv": 2})
    assert [point["n_active"] for point in again["path"]] == [point["n_active"] for point in stored["path"]]


def test_a_stored_table_gives_the_subgroups_of_its_upload(upgraded):
    made = REQUESTS[0]
    upload = next(path for path in FORMAT_2.rglob(DATASET_FILE) if archive.load(path).columns).parent.with_name("file")
    expected = subgroups(read(upload, **made["body"]), alpha=0.5)
    found = upgraded.create("subgroups", dataset=made["id"], alpha=0.5)
    assert (found["base"], found["subgroups"]) == (expected.base, expected.entries())


def test_deleting_the_datasets_leaves_nothing(tmp_path):
    with Server(shutil.copytree(FORMAT_2 / "data", tmp_path / "data")) as server:
        for dataset in server.http.get("/v1/datasets").json()["items"]:
            assert server.http.delete(f"/v1/datasets/{dataset['id']}?cascade=true").status_code == 204
        assert server.stored() == set()
