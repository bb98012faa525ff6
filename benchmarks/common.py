"""What the benchmarks share. They read the data folder named by --shared; the tests never do."""

import argparse
import multiprocessing
import os
import re
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import httpx2
import psutil

from tests.service.server import Server

T = TypeVar("T")


def arguments(description: str | None, parts: Iterable[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--shared", type=Path, default=Path("../shared"), help="holds data/, answers/ and tools/")
    parser.add_argument("--only", default="", help="a regular expression for the workloads to run")
    parser.add_argument("part", choices=list(parts))
    return parser.parse_args()


def timed(work: Callable[[], T], clock: Callable[[], float] = time.process_time) -> tuple[float, T]:
    start = clock()
    result = work()
    return clock() - start, result


def measured(
    work: Callable[[], Any], clock: Callable[[], float] = time.process_time
) -> tuple[float, float, float, Any]:
    """Seconds, the process's peak in MB, how much of that the work added, and its result."""
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = psutil.Process().memory_info().rss / 2**20
    seconds, result = timed(work, clock)
    peak = peak_mb(os.getpid())
    return seconds, peak, peak - before, result


def peak_mb(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function in a process of its own, so that its memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def print_row(*cells: Any) -> None:
    """One row of a Markdown table, with three significant digits."""
    texts = [
        (f"{cell:,.0f}" if abs(cell) >= 100 else f"{cell:.3g}") if isinstance(cell, float) else str(cell)
        for cell in cells
    ]
    print("|", " | ".join(texts), "|", flush=True)


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))


@contextmanager
def server(workers: int = 2, **settings: Any) -> Iterator[httpx2.Client]:
    """`patternwell serve` on an empty data folder, logging to a file, and a client that waits for jobs."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder, "data"), workers=workers, log=Path(folder, "log"), log_level="info", **settings) as running,
    ):
        running.http.headers["Prefer"], running.http.timeout = "wait=600", httpx2.Timeout(None)
        running.http.event_hooks = {"response": [_raise_problem]}
        yield running.http


def _raise_problem(response: httpx2.Response) -> None:
    if response.is_error:
        raise RuntimeError(response.read().decode())
