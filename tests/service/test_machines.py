"""An API and two workers that share only Redis and S3."""

import signal
import subprocess
import time
from contextlib import ExitStack
from types import SimpleNamespace

import polars as pl
import pytest
from obstore.store import S3Store

import patternwell
from app.serve.embedded import answers, find_server, private_socket
from tests.service.conftest import FILE, ROWS, SLOW, noise
from tests.service.server import Process, Server, eventually, problem

FIT = {"max_length": 4, "lambda_min_ratio": 0.25, "n_lambdas": 30}


@pytest.fixture(scope="module")
def cluster(s3, tmp_path_factory):
    with ExitStack() as stack:
        socket = stack.enter_context(private_socket())
        command = [find_server(), "--port", "0", "--unixsocket", socket, "--save", ""]
        stack.callback(stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL)).kill)
        eventually(lambda: answers(f"unix://{socket}"))
        shared = {"redis_url": f"unix://{socket}", "store_url": "s3://patterns/cluster", "variables": s3.variables}
        api = stack.enter_context(Server(tmp_path_factory.mktemp("api"), command="api", **shared))
        workers = [
            stack.enter_context(Process(tmp_path_factory.mktemp("worker"), "worker", **shared)) for _ in range(2)
        ]
        eventually(lambda: api.answer("/readyz") and api.metric('workers_ready{lane="short"}') == 4, 600)
        config = {name.lower(): value for name, value in s3.variables.items()}
        bucket = S3Store.from_url(shared["store_url"], config=config, client_options={"allow_http": True})
        yield SimpleNamespace(api=api, workers=workers, shared=shared, bucket=bucket)


def shares(api, word):
    redis = api.redis()
    return {name for key in redis.keys("patternwell:shares:*") for name in redis.hkeys(key) if word in name}


def test_every_kind_of_request_gives_the_librarys_answer_and_deleting_empties_the_bucket(cluster):
    api, here = cluster.api, patternwell.read(FILE)
    dataset, table = api.upload(FILE), patternwell.sample(here, "frq^2", n=40_000, seed=1).table()
    for n in (5, 1000, 40_000):
        sample = api.create("samples", dataset=dataset, distribution="frq^2", n=n, seed=1)
        assert api.http.get(f"/v1/samples/{sample['id']}/patterns?format=ndjson").text == table[:n].write_ndjson()
    parquet = api.http.get(f"/v1/streams/{sample['stream']}/patterns?format=parquet&limit=40000").content
    assert pl.read_parquet(parquet).equals(table)
    short = api.create("collections", dataset=dataset, top_k_closed=99, select="diverse")
    assert api.http.get(f"/v1/collections/{short['id']}/patterns?format=csv").text.count("\n") == 21
    assert api.http.get(f"/v1/collections/{short['id']}/features").json()["shape"] == [500, 20]
    fit = api.create("fits", dataset=dataset, n_lambdas=10)
    predictions = api.http.post(f"/v1/fits/{fit['id']}/predictions", json=ROWS).json()["predictions"]
    assert predictions == patternwell.fit(here, n_lambdas=10).model().predict(ROWS)
    assert api.http.get(f"/v1/datasets/{dataset}/items?limit=1").json()["items"][0]["support"] == here.supports.max()
    assert {one["n"] for one in api.http.get("/v1/samples").json()["items"]} == {5, 1000, 40_000}
    problem(api.http.delete(f"/v1/datasets/{dataset}"), 409, "in_use")
    assert api.http.delete(f"/v1/datasets/{dataset}?cascade=true").status_code == 204
    eventually(lambda: sorted(one["path"] for one in cluster.bucket.list().collect()) == ["FORMAT", "ID"])
    eventually(lambda: not any(list(worker.data_dir.glob("copies/*")) for worker in cluster.workers))


def test_both_workers_draw_a_sample_from_their_own_mapped_copy(cluster):
    dataset = cluster.api.upload(FILE)
    url = cluster.api.start("samples", dataset=dataset, seed=2, **SLOW)
    for worker in cluster.workers:
        copy = str(worker.data_dir / "copies" / dataset)
        eventually(lambda: any(copy in str(one.memory_maps()) for one in worker.children("workers.runner")))  # noqa: B023
    assert cluster.api.wait(url)["status"] == "succeeded"
    expected = patternwell.sample(patternwell.read(FILE), seed=2, **SLOW).table().write_ndjson()
    assert cluster.api.http.get(f"{url}/patterns?format=ndjson").text == expected


@pytest.mark.parametrize("fault", [None, "wipe", "kill"])
def test_folds_spread_over_the_workers_and_give_the_same_bits(cluster, fault):
    api, seed = cluster.api, len(fault or "") + (fault == "kill")
    eventually(lambda: api.metric("workers_idle") == 2)
    url = api.post("fits", "respond-async", dataset=api.upload(noise(1200, 50)), seed=seed, **FIT).headers["Location"]
    eventually(lambda: {b"fold 0 1", b"fold 2 1", b"fold 4 1"} <= shares(api, b"fold"))
    if fault == "wipe":
        api.redis().flushall()
    elif fault == "kill":
        [helper] = [worker for worker in cluster.workers if not list(worker.data_dir.glob("scratch/*/*/header.json"))]
        helper.children("workers.worker short long")[0].kill()
    assert api.outcome(url)["path"] == patternwell.fit(patternwell.read(noise(1200, 50)), seed=seed, **FIT).path


def test_a_job_outlasts_a_pause_of_the_store(cluster, s3):
    url = cluster.api.start("samples", dataset=cluster.api.upload(FILE), seed=3, **SLOW)
    s3.process.send_signal(signal.SIGSTOP)
    time.sleep(5)  # longer than a lease
    s3.process.send_signal(signal.SIGCONT)
    assert cluster.api.outcome(url)["status"] == "succeeded"


@pytest.mark.parametrize(
    ("change", "words"),
    [({"store_url": "s3://patterns/other"}, "another blob store"), ({"AWS_SECRET_ACCESS_KEY": "wrong"}, "refuses")],
)
def test_a_worker_with_the_wrong_store_does_not_start(cluster, tmp_path, change, words):
    options = cluster.shared | (
        change if "store_url" in change else {"variables": cluster.shared["variables"] | change}
    )
    with Process(tmp_path, "worker", log=tmp_path / "log", **options) as worker:
        assert worker.process.wait(60) == 1
    assert words in (tmp_path / "log").read_text()
