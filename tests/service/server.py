"""`patternwell serve` as users start it: real Redis, real Celery workers, real runners."""

import os
import re
import subprocess
import sys
import time
from contextlib import suppress

import httpx2
import psutil
from redis import Redis


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


def environment(**settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PATTERNWELL_")}
    return inherited | {f"PATTERNWELL_{name.upper()}": str(value) for name, value in settings.items()}


COMMAND = [sys.executable, "-P", "-m", "app.cli"]


class Server:
    def __init__(self, data_dir, *arguments, cwd=None, **settings):
        self.data_dir, self.output = data_dir, ""
        self.process = subprocess.Popen(
            [*COMMAND, "serve", "--port", "0", "--data-dir", str(data_dir), *arguments],
            stdout=subprocess.PIPE,
            text=True,
            cwd=cwd,
            env=environment(**{"workers": 1} | settings),
        )
        for line in self.process.stdout:
            self.output += line
            if line.startswith("Ready"):
                break
        self.url = re.search(r"Ready.*(http://\S+)/docs", self.output)[1]
        self.http = httpx2.Client(base_url=self.url, timeout=120, trust_env=False)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.http.close()
        self.process.terminate()
        self.process.communicate(timeout=30)

    def children(self, word=""):
        found = []
        for child in psutil.Process(self.process.pid).children(recursive=True):
            with suppress(psutil.Error):
                if word in " ".join(child.cmdline()):
                    found.append(child)
        return found

    def redis(self):
        variables = self.children("app.api")[0].environ()
        return Redis.from_url(variables["PATTERNWELL_REDIS_URL"])

    def stored(self):
        return {path for path in self.data_dir.glob("*/*") if path.parent.name not in ("redis", "scratch")}

    def post(self, kind, prefer="wait=100", **body):
        return self.http.post(f"/v1/{kind}", json=body, headers={"Prefer": prefer})

    def create(self, kind, **body):
        response = self.post(kind, **body)
        assert response.status_code in (200, 201), response.text
        return response.json()

    def start(self, kind, **body):
        """Submit a job and return its URL once it runs."""
        url = self.post(kind, "respond-async", **body).headers["Location"]
        eventually(lambda: self.http.get(url).json()["status"] != "queued")
        return url

    def wait(self, url):
        return self.http.get(url, headers={"Prefer": "wait=100"}).json()

    def upload(self, content, **options):
        response = self.http.post("/v1/datasets", content=content, params=options, headers={"Prefer": "wait=100"})
        assert response.status_code in (200, 201), response.text
        return response.json()["id"]


def problem(response, status, code):
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json"), (
        response.text
    )
    assert response.json()["code"] == code
    return response.json()
