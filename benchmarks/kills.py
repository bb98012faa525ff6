"""Kill the service's processes at random while clients work, and check that nothing is lost.

Every job that got a 2xx must end, and every result must equal the library's. Recovery is the time from a kill until a
new sample has succeeded and each job that was running has been taken up again.
"""

import tempfile
import threading
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from random import Random

import httpx2
import numpy as np
import orjson
import psutil

import patternwell
from benchmarks.common import arguments, print_header, print_row
from patternwell.store.task_state import LEASE_MS
from tests.service.conftest import FILE, noise
from tests.service.server import Server, eventually

VICTIMS = {"a runner": "workers.runner", "a worker": "workers.worker", "the API": "app.http.api", "Redis": "-server"}
SAMPLES = [{"n": 50}, {"n": 5000}, {"n": 60_000, "distribution": "frq^2", "method": "cftp_paper"}]
FIT = {"max_length": 4, "lambda_min_ratio": 0.3, "n_lambdas": 20}
FIT_FILE = noise(800, 40)


def _rows(seed: int) -> bytes:
    return b"a,b\n" * (200_000 + seed)


class Trial:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.accepted: dict[str, tuple[str, dict]] = {}  # each job's kind and spec, by its URL
        self.stopping = False
        self.start()
        self.samples_on = self.server.upload(FILE)
        self.fits_on = self.server.upload(FIT_FILE)

    def start(self) -> None:
        self.server = Server(self.folder / "data", workers=2, log=self.folder / "log")

    def work(self, random: Random) -> None:
        """One client. It submits a job, and waits for it to end."""
        while not self.stopping:
            seed = random.randrange(10**6)
            kind = random.choice(["samples", "samples", "samples", "fits", "datasets"])
            spec = {"seed": seed} | (random.choice(SAMPLES) if kind == "samples" else FIT)
            body = orjson.dumps(spec | {"dataset": self.samples_on if kind == "samples" else self.fits_on})
            with suppress(httpx2.TransportError):
                content = _rows(seed % 1000) if kind == "datasets" else body
                answer = self.server.http.post(f"/v1/{kind}", content=content, headers={"Prefer": "respond-async"})
                if answer.is_success:
                    self.accepted[answer.headers["Location"]] = kind, spec
                    self.outcome(answer.headers["Location"])
            time.sleep(0.2)

    def outcome(self, url: str) -> dict:
        def ended() -> dict | None:
            job = self.server.answer(url)
            assert not job or job["status"] != 404, f"{url} is lost"
            return job if job and job["status"] not in ("queued", "running") else None

        return eventually(ended, 120)

    def kill(self, victim: str, random: Random) -> float:
        """Returns the seconds to recover."""
        redis = self.server.redis()
        leases = redis.keys("patternwell:lease:*")
        start = time.monotonic()
        if victim == "everything":
            self.server.kill_all()
            self.start()
        elif victim == "Redis's content":
            redis.flushall()
        else:
            with suppress(psutil.NoSuchProcess):
                random.choice(eventually(lambda: self.server.children(VICTIMS[victim]))).kill()
        eventually(self._can_sample)
        redis = self.server.redis()
        eventually(lambda: all(self._taken_up(redis, lease, start) for lease in leases))
        return time.monotonic() - start

    def _can_sample(self) -> bool:
        with suppress(httpx2.TransportError):
            return self.server.post("samples", dataset=self.samples_on, n=1).status_code == 201
        return False

    def _taken_up(self, redis, lease: bytes, killed: float) -> bool:
        """Whether a lease's job has ended, is queued again, or has had its lease renewed since the kill."""
        run = lease.decode().rpartition(":")[2]
        renewed = time.monotonic() - (LEASE_MS - redis.pttl(lease)) / 1000
        ended = not list(self.folder.glob(f"data/open/*.{run}"))
        return (
            ended
            or redis.hexists(f"patternwell:task:{run}", "sent")
            or (redis.exists(lease) and renewed > killed + 0.05)
        )

    def verdict(self, url: str) -> str:
        job = self.outcome(url)
        kind, spec = self.accepted[url]
        if job["status"] != "succeeded":
            return f"failed with {job['error']['code']}"
        if kind == "samples":
            expected = patternwell.sample(patternwell.read(FILE), **spec).table().write_ndjson().encode()
            stored = self.server.http.get(f"{url}/patterns?format=ndjson").content
            right = stored == expected
        elif kind == "fits":
            fit = patternwell.fit(patternwell.read(FIT_FILE), **spec)
            right = (job["path"], self.server.answer(f"{url}/models/19")) == (fit.path, fit.model(19).document)
        else:
            right = self.server.answer(f"{url}/items")["items"][0]["support"] == 200_000 + spec["seed"] % 1000
        return "succeeded, and right" if right else "WRONG"


def main(n_kills: int) -> None:
    random = Random(0)
    recoveries = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(Path(folder))
        clients = [threading.Thread(target=trial.work, args=(Random(k),), daemon=True) for k in range(2)]
        try:
            for client in clients:
                client.start()
            for victim in random.choices([*VICTIMS, "Redis's content", "everything"], k=n_kills):
                time.sleep(random.random())
                recoveries[victim].append(trial.kill(victim, random))
            trial.stopping = True
            verdicts = Counter(map(trial.verdict, list(trial.accepted)))
        finally:
            trial.server.kill_all()
    print_header("Killed", "Times", "Median recovery, s", "Longest, s")
    for victim, seconds in sorted(recoveries.items()):
        print_row(victim, len(seconds), float(np.median(seconds)), max(seconds))
    print(f"\n{verdicts.total()} jobs were accepted: {dict(verdicts)}")


if __name__ == "__main__":
    main(int(arguments(__doc__, ["10", "100"]).part))
