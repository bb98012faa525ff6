"""`patternwell serve` as users start it: real Redis, real Celery workers, real runners."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import nullcontext, suppress

import httpx2
import psutil
from redis import Redis

from patternwell.store.records import Record


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


def environment(**settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PATTERNWELL_")}
    return inherited | {f"PATTERNWELL_{name.upper()}": str(value) for name, value in settings.items()}


COMMAND = [sys.executable, "-P", "-m", "app.cli.main"]


class Process:
    """One `patternwell` command. `before` is a command that runs it, and `log` a file for its standard error."""

    def __init__(self, data_dir, *arguments, cwd=None, before=(), log=None, variables=None, **settings):
        self.data_dir = data_dir
        with open(log, "ab") if log else nullcontext() as errors:
            self.process = subprocess.Popen(
                [*before, *COMMAND, *arguments, "--data-dir", str(data_dir)],
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
                cwd=cwd,
                env=environment(**{"workers": 1, "log_level": "warning"} | settings) | (variables or {}),
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGINT)
        self.process.communicate(timeout=30)

    def kill_all(self):
        for process in [self.process, *self.children()]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()

    def children(self, word=""):
        found = []
        for child in psutil.Process(self.process.pid).children(recursive=True):
            with suppress(psutil.Error):
                if word in " ".join(child.cmdline()):
                    found.append(child)
        return found


class Server(Process):
    def __init__(self, data_dir, *arguments, command="serve", **options):
        super().__init__(data_dir, command, "--port", "0", *arguments, **options)
        self.output = ""
        for line in self.process.stdout:
            self.output += line
            if line.startswith("Ready" if command == "serve" else "Listening"):
                break
        self.url = re.search(r"Listening on (\S+),", self.output)[1]
        self.http = httpx2.Client(base_url=self.url, timeout=120, trust_env=False)

    def __exit__(self, *_):
        self.http.close()
        super().__exit__()

    def answer(self, url):
        """None while the API or Redis is away."""
        with suppress(httpx2.TransportError):
            return response.json() if (response := self.http.get(url)).status_code != 503 else None
        return None

    def outcome(self, url):
        return eventually(lambda: (job := self.answer(url)) and job["status"] not in ("queued", "running") and job)

    def metric(self, name):
        return float(re.search(rf"^patternwell_{re.escape(name)} (.*)", self.http.get("/metrics").text, re.M)[1])

    def kill_runners(self):
        """And wait for their successors."""
        for runner in (dead := self.children("workers.runner")):
            runner.kill()
        eventually(lambda: len(set(self.children("workers.runner")) - set(dead)) == len(dead))
        eventually(lambda: self.answer("/readyz"))

    def redis(self):
        variables = self.children("app.http.api")[0].environ()
        return Redis.from_url(variables["PATTERNWELL_REDIS_URL"])

    def stored(self):
        passing = ("scratch", "refused", "cache", "calls")
        return {path for path in self.data_dir.glob("*/*") if path.parent.name not in passing}

    def record(self, url):
        return Record.from_lines((self.data_dir / f"{url.removeprefix('/v1/')}.ndjson").read_bytes())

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
