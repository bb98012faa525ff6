"""The service under load, on loopback: many clients, a small sample beside fits, a second worker, and a soak.

The load generator shares the machine's cores with the server.
"""

import asyncio
import itertools
import os
import re
import time
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import httpx2
import numpy as np
import orjson
import psutil
import uvloop

from benchmarks.common import arguments, peak_mb, print_header, print_row, server, timed

_SEEDS = itertools.count()


class Load(NamedTuple):
    samples_per_second: float
    p50_ms: float
    p99_ms: float
    errors: dict[int, int] | str  # how often each status other than 201 came, or "none"


async def _client(url: httpx2.URL, specs: Iterator[dict], until: float, answers: list[tuple[int, float]]) -> None:
    """A bare connection: a client library would take a third of the machine."""
    reader, writer = await asyncio.open_connection(url.host, url.port)
    while (start := time.monotonic()) < until:
        body = orjson.dumps(next(specs) | {"seed": next(_SEEDS)})
        head = f"POST /v1/samples HTTP/1.1\r\nHost: {url.host}\r\nContent-Length: {len(body)}\r\n\r\n"
        writer.write(head.encode() + body)
        answer = await reader.readuntil(b"\r\n\r\n")
        await reader.readexactly(int(re.findall(rb"content-length: (\d+)", answer)[0]))
        answers.append((int(answer[9:12]), time.monotonic() - start))
    writer.close()


def _hammer(http: httpx2.Client, specs: Iterator[dict], clients: int, seconds: float) -> Load:
    """Have each client ask for one sample after another."""
    answers: list[tuple[int, float]] = []

    async def together() -> None:
        until = time.monotonic() + seconds
        await asyncio.gather(*(_client(http.base_url, specs, until, answers) for _ in range(clients)))

    took, _ = timed(lambda: uvloop.run(together()), time.monotonic)
    statuses, waits = zip(*answers, strict=True)
    others = Counter(status for status in statuses if status != 201)
    p50, p99 = np.percentile(waits, [50, 99]).tolist()
    return Load(len(answers) / took, 1000 * p50, 1000 * p99, dict(others) or "none")


def _upload(http: httpx2.Client, content: bytes, **options: str) -> str:
    return http.post("/v1/datasets", content=content, params=options).json()["id"]


def _noise(n_rows: int, n_items: int, seed: int = 0) -> bytes:
    random = np.random.default_rng(seed)
    rows = [np.flatnonzero(row).tolist() for row in random.random((n_rows, n_items)) < 0.5]
    return orjson.dumps({"rows": rows, "targets": random.random(n_rows).tolist()})


def _small_samples(http: httpx2.Client, path, n: int = 100) -> Iterator[dict]:
    spec = {"dataset": _upload(http, path.read_bytes()), "n": n}
    _hammer(http, itertools.repeat(spec), 8, 1)
    return itertools.repeat(spec)


def clients(data) -> None:
    print_header("Data", "n", "Clients", "Samples a second", "p50, ms", "p99, ms", "Errors")
    os.sync()
    time.sleep(6)  # ext4 without a journal makes files slowly for five seconds after others were deleted
    with server() as http:
        for name, n in (("chess", 10), ("chess", 100), ("mushroom", 100), ("connect", 100)):
            specs = _small_samples(http, next(data.rglob(f"{name}.dat*")), n)
            print_row(name, n, 500, *_hammer(http, specs, 500, 15))


def beside(data) -> None:
    print_header("Fits running, on two workers", "Samples a second, one client", "p50, ms", "p99, ms", "Errors")
    with server() as http:
        specs = _small_samples(http, next(data.rglob("chess.dat*")))
        noise = _upload(http, _noise(1500, 90))
        for fits in range(3):
            if fits:
                endless = {"dataset": noise, "max_length": 10 + fits, "lambda_min_ratio": 1e-5, "cv": 0}
                assert http.post("/v1/fits", json=endless, headers={"Prefer": "wait=1"}).json()["status"] == "running"
            print_row(fits, *_hammer(http, specs, 1, 8))


def workers(data) -> None:
    jobs = {
        "3,000,000 of frq^3 on chess": ("samples", {"distribution": "frq^3", "n": 3_000_000, "seed": 1}),
        "A path with 5 folds on 2,000 x 60 noise": ("fits", {"max_length": 4, "lambda_min_ratio": 0.15}),
    }
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    for count in (1, 2):
        with server(count) as http:
            ids = {
                "samples": _upload(http, next(data.rglob("chess.dat*")).read_bytes()),
                "fits": _upload(http, _noise(2000, 60)),
            }
            for name, (kind, spec) in jobs.items():
                start = time.monotonic()
                assert http.post(f"/v1/{kind}", json=spec | {"dataset": ids[kind]}).json()["status"] == "succeeded"
                seconds[name].append(time.monotonic() - start)
    print_header("Job", "One worker, s", "Two workers, s", "Speed-up")
    for name, (one, two) in seconds.items():
        print_row(name, one, two, one / two)


def _resident(word: str) -> float:
    found = [child for child in psutil.Process().children(recursive=True) if word in " ".join(child.cmdline())]
    return max(child.memory_info().rss for child in found) / 2**20


def soak(data) -> None:
    """Each round uploads new datasets and asks for plans that no cache has. Every other round deletes them."""
    print_header("Round", "Samples", "Cache, MB of 64", "Redis, MB", "Largest runner, MB", "Worker, MB", "API, MB")
    with server(cache_mb=64, job_memory_mb=256) as http:
        for round in range(1, 21):
            ids = [_upload(http, _noise(3000, 24, 10 * round + k)) for k in range(3)]
            specs = (
                {"dataset": ids[k % 3], "n": 100, "distribution": "frq^2", "constraints": {"min_support": 1 + k // 12}}
                for k in itertools.count()
            )
            assert _hammer(http, specs, 20, 4).errors == "none"
            metrics = dict(line.rsplit(" ", 1) for line in http.get("/metrics").text.splitlines())
            if round % 4 == 0:
                done = float(metrics['patternwell_jobs_ended_total{kind="samples",status="succeeded"}'])
                sizes = map(_resident, ("-server", "workers.runner", "workers.worker", "app.http.api"))
                print_row(round, done, float(metrics["patternwell_cache_bytes"]) / 2**20, *sizes)
            for id in ids if round % 2 else ():
                http.delete(f"/v1/datasets/{id}?cascade=true")


def large(data) -> None:
    """10,000,000 rows of 10 items from 1,000, under the default limit of 2 GB."""
    import polars as pl

    print_header(
        "Items", "File, MB", "Upload and read, s", "1,000 of frq^3, s", "10,000 more, s", "Peak of a runner, MB"
    )
    for name, weights in (("uniform", np.ones(1000)), ("Zipf", 1 / np.arange(1, 1001))):
        random = np.random.default_rng(0)
        blocks = []
        while sum(map(len, blocks)) < 10_000_000:
            rows = np.sort(random.choice(1000, (2_000_000, 10), p=weights / weights.sum()).astype(np.int16))
            blocks.append(rows[(np.diff(rows) > 0).all(axis=1)])
        text = pl.DataFrame(np.concatenate(blocks)[:10_000_000]).write_csv(separator=" ", include_header=False).encode()
        with server(1) as http:
            marks = [time.monotonic()]
            spec = {"dataset": _upload(http, text), "distribution": "frq^3"}
            for n in (1000, 10_000):
                marks.append(time.monotonic())
                assert http.post("/v1/samples", json=spec | {"n": n}).json()["status"] == "succeeded"
            runners = [child for child in psutil.Process().children(True) if "workers.runner" in child.cmdline()]
            print_row(
                name,
                len(text) / 2**20,
                *np.diff([*marks, time.monotonic()]).tolist(),
                max(peak_mb(child.pid) for child in runners),
            )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (clients, beside, workers, soak, large)}
    options = arguments(__doc__, parts)
    parts[options.part](options.shared / "data")
