import subprocess
from pathlib import Path

import pytest
import yaml
from fastapi.testclient import TestClient

from app.api import create_app
from tests.service.server import COMMAND, environment, problem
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
    allowed = http.get("/v1/distributions", headers={"Origin": "http://dash.test"})
    assert (allowed.status_code, allowed.headers["access-control-allow-origin"]) == (200, "http://dash.test")


def test_compose_needs_a_key_and_publishes_on_loopback_alone():
    services = yaml.safe_load((Path(__file__).parents[2] / "docker-compose.yml").read_text())["services"]
    assert services["api"]["environment"]["PATTERNWELL_API_KEYS"].startswith("${PATTERNWELL_API_KEYS:?")
    assert [port for service in services.values() for port in service.get("ports", [])] == ["127.0.0.1:8000:8000"]
    assert all({"mem_limit", "healthcheck"} <= service.keys() for service in services.values())
