import csv
import io
import json

import polars as pl
import pytest
from scipy.sparse import load_npz

import patternwell
from tests.collections.test_purpose import shop
from tests.collections.test_rows import people
from tests.service.conftest import FILE
from tests.service.server import problem

SPEC = {"distribution": "frq^3", "n": 200, "seed": 4, "constraints": {"max_length": 4}}


@pytest.mark.parametrize("options", [{}, {"select": "krimp"}, {"select": "diverse", "refine": True}], ids=str)
def test_a_collection_is_the_librarys(server, dataset, options):
    expected = patternwell.collect(patternwell.sample(patternwell.read(FILE), **SPEC), **options)
    found = server.create("collections", sample=server.create("samples", dataset=dataset, **SPEC)["id"], **options)
    url = f"/v1/collections/{found['id']}"
    assert (found["patterns"], found["scores"]) == (expected.table().to_dicts(), expected.scores())
    assert found["exact_sample"] == (not options)
    assert server.post("collections", **found["spec"]).status_code == 200
    assert pl.read_parquet(server.http.get(f"{url}/patterns?format=parquet&offset=3").content).equals(
        expected.table()[3:]
    )
    rows = csv.DictReader(io.StringIO(server.http.get(f"{url}/patterns?format=csv").text))
    assert [float(row["class_rates:quit:ratio"]) for row in rows] == [
        one["class_rates"]["quit"]["ratio"] for one in found["patterns"]
    ]
    assert server.http.get(f"{url}/code-table?limit=999").json()["codes"] == expected.code_table().to_dicts()
    assert not (load_npz(io.BytesIO(server.http.get(f"{url}/features?format=npz").content)) != expected.features()).nnz


@pytest.mark.parametrize(
    ("spec", "favoured"),
    [
        ({"distribution": "discriminative", "positive_class": "stay"}, ["stay"]),
        ({"distribution": {"factors": [{}, {"class": "stay", "negate": True}]}}, ["quit"]),
    ],
)
def test_a_stored_sample_keeps_its_purpose(server, dataset, spec, favoured):
    options = {"select": "diverse", "refine": True}
    expected = patternwell.collect(patternwell.sample(patternwell.read(FILE), seed=1, **spec), **options)
    sample = server.create("samples", dataset=dataset, seed=1, **spec)
    found = server.create("collections", sample=sample["id"], **options)
    assert found["patterns"] == expected.table().to_dicts()
    assert (found["favoured_classes"], found["spec"]["refine_for"]) == (favoured, "information_gain")


def test_a_stored_surprising_sample_is_refined_for_surprise(server):
    file = json.dumps(shop()).encode()
    sample = server.create("samples", dataset=server.upload(file), distribution="surprising", seed=1)
    found = server.create("collections", sample=sample["id"], select="diverse", refine=True)
    assert (found["spec"]["refine_for"], found["patterns"][0]["items"]) == ("surprise", ["fudge", "jam"])
    assert server.post("collections", **found["spec"]).status_code == 200


def test_a_held_out_table_gets_the_first_ones_bins(server):
    files = people(200, 10)[1], people(90, 25)[1]
    first, second = (server.upload(file, target="rich") for file in files)
    expected = patternwell.collect(here := patternwell.read(files[0], target="rich"), top_k_closed=6)
    alike, found = (
        patternwell.read(files[1], like=here),
        server.create("collections", dataset=first, top_k_closed=6, held_out=second),
    )
    assert (found["patterns"], found["held_out_scores"]) == (expected.table(alike).to_dicts(), expected.scores(alike))
    features = server.http.get(f"/v1/collections/{found['id']}/features?dataset={second}").json()
    assert features["indices"] == expected.features(alike).indices.tolist() != []
    assert problem(server.http.delete(f"/v1/datasets/{second}"), 409, "in_use")["dependents"] == [
        f"/v1/collections/{found['id']}"
    ]


def test_bad_requests_for_collections(server, dataset):
    bare, large = server.upload(b"1\n2\n"), server.create("samples", dataset=dataset, n=20_001, seed=1)["id"]
    for fields, param in [
        ({}, "sample"),
        ({"dataset": dataset}, "sample"),
        ({"sample": large, "top_k_closed": 3}, "sample"),
        ({"sample": large, "refine": True}, "sample"),
        ({"sample": large, "dataset": bare}, "dataset"),
        ({"dataset": bare, "top_k_closed": 3, "select": "information_gain"}, "select"),
    ]:
        assert problem(server.post("collections", **fields), 422, "invalid_spec")["param"] == param
    assert problem(server.post("collections", sample=large, held_out="0" * 24), 404, "not_found")["param"] == "held_out"
    problem(server.post("collections", dataset=bare, top_k_closed=3), 422, "empty_collection")


def test_outliers_are_the_librarys_on_every_page(server):
    file = "".join(f"{k % 7} {7 + k * k % 11}\n" for k in range(40_000)).encode()
    expected, found = (
        patternwell.outliers(patternwell.read(file), n=999),
        server.create("outliers", dataset=server.upload(file), n=999),
    )
    assert (found["rows"], found["error_bound"]) == (expected.table()[:1000].to_dicts(), expected.error)
    url = f"/v1/outliers/{found['id']}/rows"
    assert server.http.get(f"{url}?offset=32000&limit=2000").json()["rows"] == expected.table()[32000:34000].to_dicts()
    assert server.http.get(f"{url}?format=csv").text == expected.table().write_csv()
