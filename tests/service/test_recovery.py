"""Whatever dies, no work is lost and no stream changes."""

import json
import shutil
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import psutil
import pytest

import patternwell
from tests.service.conftest import ENDLESS, ENDLESS_FIT, FILE, SLOW, noise
from tests.service.server import COMMAND, Server, environment, eventually, problem


@pytest.fixture(scope="module")
def fragile(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("data"), job_memory_mb=400) as server:
        yield server


@pytest.fixture(scope="module")
def expected():
    return patternwell.sample(patternwell.read(FILE), seed=1, **SLOW).table().write_ndjson()


@contextmanager
def half_an_upload(server):
    address = httpx2.URL(server.url)
    with socket.create_connection((address.host, address.port)) as connection:
        connection.sendall(b"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: 900000\r\n\r\n")
        connection.sendall(b"a,b\n" * 100_000)
        eventually(lambda: half_uploads(server))
        yield


def half_uploads(server):
    return list(server.data_dir.glob("scratch/*/*/file"))


@pytest.mark.parametrize("victim", ["workers.runner", "workers.worker short long", "app.http.api", "-server", ""])
def test_a_job_and_an_upload_outlive_the_process_that_is_killed_under_them(fragile, expected, victim):
    eventually(lambda: fragile.answer("/readyz"))
    before = fragile.stored()
    dataset = fragile.upload(FILE)
    url = fragile.start("samples", dataset=dataset, seed=1, **SLOW)
    with half_an_upload(fragile):
        upload = fragile.http.post("/v1/datasets", content=b"a,b\n" * 2_000_000, headers={"Prefer": "respond-async"})
        for process in fragile.children(victim):
            with suppress(psutil.NoSuchProcess):
                process.kill()
    assert fragile.outcome(url)["status"] == "succeeded"
    assert fragile.http.get(f"{url}/patterns?format=ndjson").text == expected
    assert fragile.outcome(upload.headers["Location"])["n_rows"] == 2_000_000
    for id in (dataset, upload.json()["id"]):
        assert fragile.http.delete(f"/v1/datasets/{id}?cascade=true").status_code == 204
    eventually(lambda: fragile.stored() == before and not half_uploads(fragile))


def test_a_worker_that_was_taken_for_dead_cannot_spoil_the_result(tmp_path):
    with Server(tmp_path, workers=2) as server:
        url = server.start("fits", dataset=server.upload(noise(800, 60)), time_limit=5, **ENDLESS_FIT)
        eventually(lambda: server.answer(url)["progress"])
        [models] = tmp_path.glob("scratch/*/*/models.ndjson")
        [runner] = [one for one in server.children("workers.runner") if str(models) in str(one.open_files())]
        runner.parent().suspend()
        ended = server.outcome(url)
        model = server.http.get(f"{url}/models/{len(ended['path']) - 1}").json()
        runner.parent().resume()
        eventually(lambda: not models.exists())
        assert server.answer(url) == ended
        assert server.http.get(f"{url}/models/{len(ended['path']) - 1}").json() == model


def test_a_job_that_kills_its_worker_every_time_is_given_up(fragile):
    eventually(lambda: fragile.answer("/readyz"))
    url, redis = fragile.start("samples", dataset=fragile.upload(FILE), seed=5, **ENDLESS), fragile.redis()
    run = fragile.record(url).run
    for attempt in (b"1", b"2", b"3"):
        eventually(lambda attempt=attempt: redis.get(f"patternwell:lease:{run}") == attempt)
        fragile.children("workers.worker short long")[0].kill()
    assert fragile.outcome(url)["error"]["code"] == "worker_lost"


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP])
def test_while_redis_is_away_the_answer_is_503_and_results_stay_readable(fragile, how):
    dataset = fragile.upload(FILE)
    sample, before = fragile.create("samples", dataset=dataset), fragile.stored()
    [redis], parent = fragile.children("-server"), psutil.Process(fragile.process.pid)
    parent.suspend()
    redis.send_signal(how)
    try:
        asks = [("POST", "/v1/samples"), ("GET", f"/v1/streams/{sample['stream']}/patterns"), ("GET", "/readyz")]
        for answer in ThreadPoolExecutor().map(lambda ask: fragile.http.request(*ask, json={"dataset": dataset}), asks):
            problem(answer, 503, "unavailable")
            assert answer.headers["Retry-After"] == "1"
        assert fragile.http.get(f"/v1/samples/{sample['id']}").json() == sample
        assert fragile.stored() == before
        assert how == signal.SIGSTOP or fragile.metric('up{backend="redis"}') == 0
    finally:
        with suppress(psutil.NoSuchProcess):
            redis.resume()
        parent.resume()
    eventually(lambda: fragile.answer("/readyz"))
    assert fragile.create("samples", dataset=dataset)["status"] == "succeeded"


def test_a_client_that_hangs_up_leaves_nothing_and_loses_nothing(fragile):
    dataset = fragile.upload(FILE)
    stream = fragile.create("streams", dataset=dataset, seed=1)["id"]
    with half_an_upload(fragile), fragile.http.stream("GET", f"/v1/streams/{stream}/patterns?limit=10000000") as range:
        next(range.iter_bytes())
    eventually(lambda: not half_uploads(fragile) and not list(fragile.data_dir.glob("calls/*")))
    assert not fragile.redis().keys("patternwell:call:*")
    with pytest.raises(httpx2.ReadTimeout):
        fragile.http.post("/v1/samples", json={"dataset": dataset, "seed": 9, **SLOW}, timeout=0.2)
    eventually(lambda: 9 in [one["spec"]["seed"] for one in fragile.answer("/v1/samples")["items"]])
    assert fragile.post("samples", dataset=dataset, seed=9, **SLOW).status_code == 200


def test_a_dataset_that_is_deleted_in_use_leaves_no_orphan_and_frees_its_space(fragile):
    before, dataset = fragile.stored(), fragile.upload(noise(300, 20))
    running = fragile.start("samples", dataset=dataset, **ENDLESS)
    with ThreadPoolExecutor(8) as pool:
        racing = [pool.submit(fragile.post, "samples", dataset=dataset, seed=seed) for seed in range(120)]
        racing[20].result()
        assert fragile.http.delete(f"/v1/datasets/{dataset}?cascade=true").status_code == 204
    assert {one.result().status_code for one in racing} <= {201, 404}
    problem(fragile.http.get(running), 404, "not_found")
    eventually(lambda: fragile.stored() == before)
    maps = [Path(f"/proc/{runner.pid}/maps") for runner in fragile.children("workers.runner")]
    eventually(lambda: not any(path.exists() and "dataset.npz (deleted)" in path.read_text() for path in maps))


def test_a_full_disk_fails_jobs_but_keeps_results_and_lets_them_be_deleted(tmp_path):
    mount = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        'mount -t tmpfs -o size=6m none "$0" && exec "$@"',
        tmp_path,
    ]
    if not shutil.which("unshare") or subprocess.run([*mount, "true"], capture_output=True).returncode:
        pytest.skip("This needs a user namespace, to mount a small disk in.")
    with Server(tmp_path, before=mount) as server:
        dataset, filler = server.upload(FILE), Path(f"/proc/{server.process.pid}/root{tmp_path}/filler")
        kept = server.create("samples", dataset=dataset, n=5000, seed=1)
        failed = problem(server.post("samples", dataset=dataset, n=500_000), 507, "storage_full")
        assert server.answer(failed["instance"])["status"] == "failed"
        problem(server.http.post("/v1/datasets", content=b"a,b\n" * 2**21), 507, "storage_full")
        running = server.start("fits", dataset=server.upload(noise(800, 60)), **ENDLESS_FIT)
        with suppress(OSError):
            filler.write_bytes(bytes(2**23))
        assert server.outcome(running)["error"]["code"] == "storage_full"
        with suppress(OSError), filler.open("ab") as file:
            file.write(bytes(2**23))
        problem(server.post("samples", dataset=dataset), 507, "storage_full")
        problem(server.http.get("/readyz"), 503, "unavailable")
        assert server.answer(f"/v1/samples/{kept['id']}") == kept
        assert server.http.delete(f"/v1/samples/{kept['id']}").status_code == 204
        assert server.create("samples", dataset=dataset, n=9, seed=1)["patterns"] == kept["patterns"][:9]


def test_sigterm_lets_a_job_finish_and_hands_back_one_that_cannot(tmp_path, expected):
    with Server(tmp_path, drain_seconds=600) as first, ThreadPoolExecutor() as pool:
        dataset = first.upload(FILE)
        finishing = first.start("samples", dataset=dataset, seed=1, **SLOW)
        waiting = pool.submit(first.post, "samples", dataset=dataset, seed=1, **ENDLESS)
        eventually(lambda: first.metric('jobs_open{kind="samples"}') == 2)
        first.process.terminate()
        assert (first.process.wait(), waiting.result().status_code) == (0, 202)
    assert first.record(finishing).status == "succeeded"
    endless = waiting.result().headers["Location"]
    with Server(tmp_path, drain_seconds=0, log=tmp_path / "log", log_level="info") as second:
        assert second.http.get(f"{finishing}/patterns?format=ndjson").text == expected
        eventually(lambda: second.answer(endless)["status"] == "running")
        second.process.terminate()
        assert second.process.wait() == 0
    assert '"reason":"draining"' in (tmp_path / "log").read_text()


@pytest.mark.parametrize("command", [["serve", "--port", "0"], ["worker", "--redis-url", "unix:///nonexistent"]])
def test_nothing_else_starts_on_an_embedded_servers_folder(fragile, command):
    command = [*COMMAND, *command, "--data-dir", fragile.data_dir]
    ended = subprocess.run(command, capture_output=True, text=True, env=environment(), timeout=60)
    assert (ended.returncode, "Another server is using" in ended.stderr) == (1, True)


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


def test_a_restart_after_a_kill_keeps_streams_resumes_jobs_and_leaves_no_process(tmp_path):
    (tmp_path / "app.py").write_text("raise SystemExit('the wrong app')")
    with Server(tmp_path / "data", "--example", cwd=tmp_path) as first:
        curl = next(line for line in first.output.splitlines() if "curl" in line)
        example = json.loads(subprocess.check_output(f"{curl} -s --noproxy '*'", shell=True))
        assert len(example["patterns"]) == 5
        url = f"/v1/streams/{example['stream']}/patterns?offset=70000&limit=3000"
        before, job = first.http.get(url).content, first.start("samples", dataset=first.upload(FILE), **SLOW)
        children = first.children()
        first.process.kill()
    eventually(lambda: not any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in children))
    with Server(tmp_path / "data", workers=2, cache_mb=0) as second:
        assert second.http.get(url).content == before
        assert second.wait(job)["status"] == "succeeded"
