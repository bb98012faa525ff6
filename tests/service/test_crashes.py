"""A real runner, with handlers that end it in one way or another."""

import sys

import pytest

from workers.messages import Assignment, Task
from workers.process import Crash, RunnerProcess
from workers.settings import Settings

RUNNER = """
import ctypes, os, signal, sys
import numpy as np, polars as pl
from workers import runner

def execute(context, arguments):
    exec(arguments["code"], globals())
    return {}

runner.all_handlers = lambda: {"execute": execute}
runner.warm_up = lambda folder: pl.select(pl.int_range(9).sum())
runner.main(int(sys.argv[1]))
"""
#: OpenBLAS asks for its large buffer at the first product, and exits with 1 if that is refused.
STARVED_BLAS = """
square, product, held = np.ones((300, 300)), np.ones((300, 300)), []
try:
    while True:
        held.append(np.empty(2**20, np.uint8))
except MemoryError:
    del held[:4]
np.matmul(square, square, out=product)
"""
linux = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux refuses memory past the limit.")


@pytest.fixture
def execute(tmp_path):
    settings = Settings(data_dir=tmp_path, redis_url=f"unix://{tmp_path}/unused", job_memory_mb=64)
    runner = RunnerProcess(settings, [sys.executable, "-c", RUNNER])

    def execute(code):
        task = Task(handler="execute", arguments={"code": code}, time_limit=60, lane="short", log_fields={})
        return runner.run(Assignment(task=task, folder=tmp_path), lambda reply: None, lambda: None)

    yield execute
    runner.kill()


@pytest.mark.parametrize(
    ("code", "error", "words"),
    [
        ("ctypes.CDLL(None).exit(1)", "worker_lost", "status 1"),
        ("os.abort()", "worker_lost", "signal 6"),
        ("os.kill(os.getpid(), signal.SIGKILL)", "worker_lost", "killed from outside"),
        pytest.param("bytearray(2**30)", "memory_limit", "64 MB", marks=linux),
        pytest.param("pl.select(pl.int_range(2**30))", "memory_limit", "64 MB", marks=linux),
        pytest.param(STARVED_BLAS, "memory_limit", "64 MB", marks=linux, id="OpenBLAS"),
    ],
)
def test_only_a_lack_of_memory_is_reported_as_one(execute, code, error, words):
    with pytest.raises(Crash, match=words) as crash:
        execute(code)
    assert crash.value.error.code == error


def test_what_a_library_prints_reaches_the_log_and_spoils_no_reply(execute, monkeypatch):
    logged = []
    monkeypatch.setattr("workers.crashes.log.warning", lambda event, **fields: logged.append(fields.get("text")))
    assert execute("os.write(1, b'out\\n' * 20_000); os.write(2, b'\\xff\\n')").error is None
    with pytest.raises(Crash):
        execute("os._exit(3)")
    assert (logged.count("out"), logged.count("\ufffd")) == (20_000, 1)
