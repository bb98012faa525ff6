"""Whatever dies, no work is lost and no stream changes."""

import json
import subprocess

import psutil
import pytest

from tests.service.conftest import FILE
from tests.service.server import Server, eventually, problem

SLOW = {"distribution": "frq^2", "method": "cftp_paper", "n": 300_000}


@pytest.fixture(scope="module")
def fragile(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("data"), job_memory_mb=400) as server:
        yield server


@pytest.mark.parametrize("victim", ["workers.runner", "workers.worker short long", "-server"])
def test_a_job_outlives_the_process_that_is_killed_under_it(fragile, server, victim):
    spec = {"dataset": fragile.upload(FILE), "seed": len(victim), **SLOW}
    url = fragile.start("samples", **spec)
    for process in fragile.children(victim):
        process.kill()
    eventually(lambda: fragile.http.get(url).json().get("status") in ("succeeded", "failed"))
    server.upload(FILE)
    assert (
        fragile.wait(url)["diagnostics"]["steps_per_pattern"]
        == server.create("samples", **spec)["diagnostics"]["steps_per_pattern"]
    )
    assert (
        fragile.http.get(f"{url}/patterns?format=ndjson").content
        == server.http.get(f"{url}/patterns?format=ndjson").content
    )


def test_a_job_outlives_the_loss_of_all_that_redis_held(fragile):
    dataset = fragile.upload(FILE)
    urls = [
        fragile.post("samples", "respond-async", dataset=dataset, seed=k, **SLOW).headers["Location"] for k in (1, 2)
    ]
    fragile.redis().flushall()
    assert [fragile.wait(url)["status"] for url in urls] == ["succeeded"] * 2


def test_a_job_past_its_memory_fails_alone(fragile):
    dataset = fragile.upload(json.dumps([[str(row % 7), str(row % 11 + 7)] for row in range(8100)]).encode())
    problem(fragile.post("samples", dataset=dataset, distribution="frq^2", method="enumerate"), 422, "memory_limit")
    assert fragile.create("samples", dataset=dataset, distribution="frq^2")["status"] == "succeeded"


def test_a_restart_keeps_streams_resumes_jobs_and_leaves_no_process(tmp_path):
    (tmp_path / "app.py").write_text("raise SystemExit('the wrong app')")
    with Server(tmp_path / "data", "--example", cwd=tmp_path) as first:
        curl = next(line for line in first.output.splitlines() if "curl" in line)
        example = json.loads(subprocess.check_output(f"{curl} -s --noproxy '*'", shell=True))
        assert len(example["patterns"]) == 5
        url = f"/v1/streams/{example['stream']}/patterns?offset=70000&limit=3000"
        before, job = first.http.get(url).content, first.start("samples", dataset=first.upload(FILE), **SLOW)
        children = first.children()
    eventually(lambda: not any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in children))
    with Server(tmp_path / "data", workers=2, cache_mb=0) as second:
        assert second.http.get(url).content == before
        assert second.wait(job)["status"] == "succeeded"
