import csv
import io
import json
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

import patternwell
from patternwell.specs.sampling import StreamSpec
from tests.service.conftest import ENDLESS, FILE, ROWS
from tests.service.server import eventually, problem

SPEC = {"distribution": "frq^3", "seed": 42}


@pytest.fixture(scope="module")
def expected():
    return patternwell.sample(patternwell.read(FILE), n=70_000, **SPEC).table()


def test_a_default_request_fills_in_its_spec_and_can_be_repeated(server, dataset):
    first = server.create("samples", dataset=dataset)
    assert (first["spec"]["distribution"], first["n"], first["next"]) == ("common", len(first["patterns"]), None)
    assert server.create("samples", dataset=dataset)["seed"] != first["seed"]
    again = server.post("samples", **first["spec"])
    assert (again.status_code, again.json()) == (200, first)


def test_a_large_sample_is_the_librarys_in_every_format(server, dataset, expected):
    sample = server.create("samples", dataset=dataset, n=70_000, **SPEC)
    assert sample["patterns"] == expected[:1000].to_dicts()
    assert server.http.get(sample["next"]).json()["patterns"] == expected[1000:2000].to_dicts()
    for kind, id, limit in (("samples", sample["id"], ""), ("streams", sample["stream"], "&limit=70000")):
        url = f"/v1/{kind}/{id}/patterns?format="
        assert server.http.get(f"{url}ndjson{limit}").text == expected.write_ndjson()
        assert pl.read_parquet(server.http.get(f"{url}parquet{limit}").content).equals(expected)
        rows = list(csv.DictReader(io.StringIO(server.http.get(f"{url}csv{limit}").text)))
        assert [json.loads(row["items"]) for row in rows] == expected["items"].to_list()
        assert [float(row["lift"]) for row in rows] == expected["lift"].to_list()
        page = server.http.get(f"{url}json&offset=16000&limit=20000").json()
        assert page["patterns"] == expected[16000:36000].to_dicts()


@pytest.mark.parametrize(
    ("format", "body"), [("json", '{"patterns":[],"next":null}'), ("ndjson", ""), ("csv", "index")]
)
def test_a_page_past_the_end_is_empty(server, dataset, format, body):
    sample = server.create("samples", dataset=dataset, n=10, **SPEC)
    text = server.http.get(f"/v1/samples/{sample['id']}/patterns?offset=99999&format={format}").text
    assert text.startswith(body)
    assert '["' not in text


def test_weights_and_seeds_are_cached_and_losing_them_changes_nothing(server, dataset):
    spec = {"dataset": dataset, "distribution": "rare*frq^2", "n": 20}
    first = server.create("samples", **spec, seed=1)
    assert not first["diagnostics"]["weights_cached"]
    assert server.create("samples", **spec, seed=2)["diagnostics"]["weights_cached"]
    url = f"/v1/streams/{first['stream']}/patterns?limit=20"
    assert server.http.get(url).json()["patterns"] == first["patterns"]
    assert server.redis().keys(f"patternwell:cache:{dataset}:weights:*")
    assert json.loads(server.redis().get(f"patternwell:cache:stream:{first['stream']}"))["seed"] == 1
    server.redis().delete(*server.redis().keys("patternwell:cache*"))
    assert server.http.get(url).json()["patterns"] == first["patterns"]


def test_probabilities_are_the_librarys(server, dataset):
    spec = {"distribution": "rare*frq", "constraints": {"min_support": 20}, "seed": 3, "normaliser": True}
    sample = server.create("samples", dataset=dataset, n=40_000, **spec)
    sampler = patternwell.Sampler(patternwell.read(FILE), StreamSpec.parse(spec))
    assert (
        sample["normaliser"]
        == server.http.get(f"/v1/streams/{sample['stream']}").json()["normaliser"]
        == sampler.normaliser()
    )
    parquet = server.http.get(f"/v1/samples/{sample['id']}/patterns?format=parquet").content
    assert pl.read_parquet(parquet).equals(sampler.draw(40_000, seed=3).table())


def test_given_patterns_are_measured_and_their_rows_paged(server, dataset):
    holders = [at for at, row in enumerate(ROWS) if {"i1", "i4"} <= set(row)]
    [found] = server.http.post(f"/v1/datasets/{dataset}/measures", json={"patterns": [["i4", "i1"]]}).json()["patterns"]
    assert (found["support"], found["class_support"]) == (len(holders), {"quit": len(holders), "stay": 0})
    first = server.http.get(f"/v1/datasets/{dataset}/rows?item=i1&item=i4&limit=150").json()
    rows = first["rows"] + server.http.get(first["next"]).json()["rows"]
    assert rows == [{"row": at, "items": sorted(ROWS[at]), "target": "quit"} for at in holders]
    assert problem(server.http.get(f"/v1/datasets/{dataset}/rows?item=i111"), 422, "invalid_spec")["param"] == "item"


def test_no_cell_of_a_csv_can_be_a_formula(server):
    dataset = server.upload(json.dumps({"rows": [["=1+1", '@a"b,\nc']], "targets": ["=x"]}).encode())
    sample = server.create("samples", dataset=dataset, n=1)
    header, row = csv.reader(io.StringIO(server.http.get(f"/v1/samples/{sample['id']}/patterns?format=csv").text))
    assert json.loads(row[1]) == ["=1+1", '@a"b,\nc']
    assert not any(cell.startswith(("=", "@")) for cell in header + row)


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"n": 0}, "n"),
        ({"constraints": {"min_lenght": 2}}, "constraints.min_lenght"),
        ({"distribution": {"mixture": [{"distribution": "nope"}]}}, "distribution.mixture.0.distribution"),
        ({"constraints": {"include": ["unheard of"]}}, "constraints.include"),
        ({"positive_class": "leave"}, "positive_class"),
        ({"time_limit": 1e9}, "time_limit"),
        ({"dataset": "../../etc"}, "dataset"),
    ],
)
def test_a_bad_spec_names_its_field_and_stores_nothing(server, dataset, fields, param):
    before = server.stored()
    assert problem(server.post("samples", **{"dataset": dataset} | fields), 422, "invalid_spec")["param"] == param
    eventually(lambda: server.stored() == before)


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"[]", b"\xff", b'{"dataset": NaN}', b'{"\\ud800": 1}', b"[" * 10**5, b'{"n": 1e999}'],
    ids=range(8),
)
def test_a_body_that_is_no_spec_is_a_client_error(server, body):
    response = server.http.post("/v1/samples", content=body)
    assert response.status_code in (400, 422)
    assert response.headers["content-type"] == "application/problem+json"


def test_an_empty_distribution_says_why(server):
    answer = problem(server.post("streams", dataset=server.upload(b"1\n2\n")), 422, "empty_distribution")
    assert "min_length" in answer["detail"]


def test_events_follow_a_job_to_its_end(server, dataset):
    url = server.post("samples", "respond-async", dataset=dataset, n=400_000, **SPEC).headers["Location"]
    lines = server.http.get(f"{url}/events").text.splitlines()
    events = [json.loads(line.removeprefix("data: ")) for line in lines if line.startswith("data: ")]
    progress = [event["progress"] for event in events]
    assert progress == sorted(progress)
    assert len(set(progress)) > 3
    assert events[-1]["status"] == "succeeded"


def test_long_jobs_leave_room_for_short_ones_and_can_be_cancelled_and_run_again(server, dataset):
    urls = [
        server.post("samples", "respond-async", dataset=dataset, seed=k, **ENDLESS).headers["Location"]
        for k in range(3)
    ]
    eventually(lambda: server.http.get(urls[0]).json()["status"] == "running")
    assert server.create("samples", dataset=dataset, n=5)["status"] == "succeeded"
    problem(server.http.get(f"{urls[0]}/patterns"), 409, "not_ready")
    assert [server.http.post(f"{url}/cancel").json()["status"] for url in reversed(urls)] == ["cancelled"] * 3
    late = problem(server.post("samples", dataset=dataset, seed=0, time_limit=0.3, **ENDLESS), 422, "time_limit")
    assert (late["instance"], server.http.get(urls[0]).json()["status"]) == (urls[0], "failed")


def test_a_job_that_is_deleted_while_it_runs_writes_nothing(server, dataset):
    before = server.stored()
    url = server.start("samples", dataset=dataset, seed=77, **ENDLESS)
    assert server.http.delete(url).status_code == 204
    eventually(lambda: server.metric("workers_idle") == 2)
    eventually(lambda: server.stored() == before)


@pytest.mark.parametrize("suffix", ["", "/patterns", "/patterns?format=csv"])
def test_a_sample_whose_files_go_during_a_read_is_not_found(server, dataset, suffix):
    id = server.create("samples", dataset=dataset, n=3000, seed=78)["id"]
    files = server.record(f"/v1/samples/{id}").files
    (server.data_dir / files / "part-000000.ndjson").unlink()
    response = server.http.get(f"/v1/samples/{id}{suffix}")
    assert server.http.delete(f"/v1/samples/{id}").status_code == 204
    assert problem(response, 404, "not_found")["detail"] == "The sample has been deleted."


def test_many_clients_can_wait_at_once(server, dataset):
    with ThreadPoolExecutor(90) as pool:
        samples = list(pool.map(lambda k: server.create("samples", dataset=dataset, n=3, seed=k % 30), range(180)))
    assert len({sample["id"] for sample in samples}) == 30
