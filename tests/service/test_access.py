import io
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
import yaml
from fastapi.testclient import TestClient

from app.http.api import create_app
from patternwell.store.kinds import KINDS
from tests.service.conftest import FILE
from tests.service.server import COMMAND, Server, environment, problem
from workers.queue import RUN_CALL, make_celery
from workers.settings import Settings


def client(tmp_path, **settings):
    """These routes need no Redis, so the application runs without its lifespan."""
    return TestClient(create_app(Settings(data_dir=tmp_path, **settings)), base_url="http://localhost")


@pytest.mark.parametrize("command", ["serve", "api"])
def test_no_address_but_loopback_without_a_key(tmp_path, command):
    arguments = [command, "--host", "0.0.0.0", "--data-dir", tmp_path, "--redis-url", f"unix://{tmp_path}/none"]
    ended = subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, env=environment(), timeout=60)
    assert ended.returncode == 1
    assert "PATTERNWELL_API_KEYS" in ended.stderr


def test_keys_guard_everything_but_health_and_the_manual(tmp_path):
    http = client(tmp_path, api_keys="one, two")
    for header in ("", "Bearer", "Bearer on", "Basic one", "Bearer one, two"):
        problem(http.get("/v1/distributions", headers={"Authorization": header}), 401, "unauthorized")
    problem(http.get("/metrics"), 401, "unauthorized")
    assert http.get("/v1/distributions", headers={"Authorization": "bearer two"}).status_code == 200
    assert [http.get(path).status_code for path in ("/healthz", "/docs", "/openapi.json")] == [200] * 3


def test_without_keys_a_foreign_web_page_gets_nothing(tmp_path):
    http = client(tmp_path, cors_origins="http://dash.test")
    problem(http.get("/v1/distributions", headers={"Host": "rebound.test"}), 403, "forbidden")
    problem(http.post("/v1/datasets", headers={"Origin": "http://other.test"}), 403, "forbidden")
    problem(http.get("/healthz", headers={"Host": "rebound.test"}), 403, "forbidden")
    problem(http.get("/v1/distributions", headers={"Origin": "null"}), 403, "forbidden")
    problem(http.get("/v1/distributions", headers={"Sec-Fetch-Site": "cross-site"}), 403, "forbidden")
    allowed = http.get("/v1/distributions", headers={"Origin": "http://dash.test"})
    assert (allowed.status_code, allowed.headers["access-control-allow-origin"]) == (200, "http://dash.test")
    assert {"Location", "Retry-After", "X-Request-Id"} <= set(
        allowed.headers["access-control-expose-headers"].split(", ")
    )


def test_cors_is_off_until_origins_are_listed(tmp_path):
    asking = {"Origin": "http://dash.test", "Access-Control-Request-Method": "POST"}
    assert (
        "access-control-allow-origin" not in client(tmp_path, api_keys="k").options("/v1/fits", headers=asking).headers
    )
    listed = client(tmp_path, api_keys="k", cors_origins="http://dash.test").options("/v1/fits", headers=asking)
    assert (listed.status_code, listed.headers["access-control-allow-origin"]) == (200, "http://dash.test")


def test_a_read_only_key_changes_nothing_and_the_log_has_ids_but_no_keys(tmp_path):
    writer, reader, log = "writer-secret", "reader-secret", tmp_path / "log"
    with Server(tmp_path / "data", api_keys=writer, read_only_api_keys=reader, log_level="info", log=log) as server:
        server.http.headers.update({"Authorization": f"Bearer {writer}", "X-Request-Id": "first-upload"})
        dataset = server.upload(FILE)
        del server.http.headers["X-Request-Id"]
        fit = f"/v1/fits/{server.create('fits', dataset=dataset, n_lambdas=2)['id']}"
        server.http.headers["Authorization"], before = f"Bearer {reader}", server.stored()
        for method, url in [("POST", f"/v1/{kind}") for kind in KINDS] + [
            ("POST", f"{fit}/cancel"),
            ("DELETE", fit),
        ]:
            problem(server.http.request(method, url, json={"dataset": dataset}), 403, "forbidden")
        assert server.http.get(fit).status_code == 200
        assert server.http.post(f"{fit}/predictions", json=[["i1"]]).status_code == 200
        assert server.http.post(f"/v1/datasets/{dataset}/measures", json={"patterns": [["i1"]]}).status_code == 200
        assert server.http.get(f"/v1/fits/{writer}?key={writer}").status_code == 404
        assert server.stored() == before
        assert not any("secret" in str(worker.environ()) for worker in server.children("workers."))
    assert "secret" not in log.read_text() + server.output
    lines = [line for line in map(json.loads, log.read_text().splitlines()) if line.get("request_id") == "first-upload"]
    assert sorted((line["process"], line["event"], line["job"]) for line in lines) == [
        ("api", "request", dataset),
        ("worker", "job_ended", dataset),
    ]


def test_embedded_redis_is_reached_only_by_its_owner(server):
    settings = server.redis().config_get("port", "unixsocket")
    assert settings["port"] == "0"
    assert Path(settings["unixsocket"]).parent.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("id", ["..", "%2e%2e%2fFORMAT", "a%00", "A" * 24, "0" * 24 + "%0a"])
def test_nothing_but_an_id_reaches_the_store(server, id):
    for kind in KINDS:
        assert server.http.delete(f"/v1/{kind}/{id}").status_code == 404


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_pickle_in_redis_is_not_loaded(server, tmp_path):
    spec, redis = {"dataset": server.upload(b"p,q\np,q,r\n"), "seed": 1}, server.redis()
    patterns, trap = server.create("samples", n=9, **spec)["patterns"], Trap(tmp_path / "sprung")
    np.savez(archive := io.BytesIO(), weights=np.array([trap]))
    for key in redis.keys(f"patternwell:cache:{spec['dataset']}:*"):
        redis.set(key, archive.getvalue())
    url = server.children("app.http.api")[0].environ()["PATTERNWELL_REDIS_URL"]
    make_celery(url).send_task(RUN_CALL, [trap], queue="patternwell.short", serializer="pickle")
    server.kill_runners()
    assert server.create("samples", n=8, **spec)["patterns"] == patterns[:8]
    assert not trap.path.exists()


def test_compose_needs_a_key_and_publishes_on_loopback_alone():
    compose = yaml.safe_load((Path(__file__).parents[2] / "docker-compose.yml").read_text())
    services = compose["services"]
    assert services["api"]["environment"]["PATTERNWELL_API_KEYS"].startswith("${PATTERNWELL_API_KEYS:?")
    assert [port for service in services.values() for port in service.get("ports", [])] == ["127.0.0.1:8000:8000"]
    assert "${REDIS_PASSWORD:?" in str(services["redis"])
    assert [compose["networks"][network]["internal"] for network in services["redis"]["networks"]] == [True]
    assert all({"mem_limit", "healthcheck"} <= service.keys() for service in services.values())
