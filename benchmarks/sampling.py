"""The sampler beside paper_sampler.c: `python -m benchmarks.sampling library` or `http`."""

import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import patternwell
from benchmarks.common import arguments, print_header, print_row, server, timed
from patternwell.sampling.methods.cftp import Cftp

SETS = ["chess", "mushroom", "connect", "pumsb_head4334", "accidents_head15224"]
TARGETS = {1: 0.05, 2: 2, 3: 25, 4: 300}
Baseline = Callable[[Path, int], float]


def frq(power: int) -> str:
    return "frq" if power == 1 else f"frq^{power}"


def baseline_rate(program: Path, file: Path, power: int) -> float:
    """Patterns per CPU second, from a run long enough for 50 patterns."""
    seconds = 1.0
    while True:
        rate = float(subprocess.run([program, file, str(power), str(seconds)], capture_output=True, check=True).stdout)
        if rate * seconds >= 50:
            return rate
        seconds *= 3


def library(files: list[Path], baseline: Baseline) -> None:
    patternwell.sample(patternwell.read(files[0]), "frq^4", n=100_000)  # load the kernels
    print_header(
        "Data",
        "c",
        "Baseline, patterns/s",
        "Patternwell, patterns/s",
        "Ratio",
        "Target",
        "Steps a pattern",
        "Plan, MB",
        "Allowed, MB",
    )
    for file in files:
        for power, target in TARGETS.items():
            runs = [
                timed(partial(patternwell.sample, patternwell.read(file), frq(power), n=10**6, seed=k))
                for k in range(3)
            ]
            rate, theirs = 10**6 / statistics.median(seconds for seconds, _ in runs), baseline(file, power)
            _, patterns = runs[0]
            dataset = patterns.dataset
            [method] = patternwell.Sampler(dataset, {"distribution": frq(power)}).components
            assert isinstance(method, Cftp)
            size = sum(array.nbytes for array in method.plan(len(method.levels) - 1)) / 2**20
            print_row(
                file.stem,
                power,
                theirs,
                rate,
                rate / theirs,
                target,
                patterns.steps / 10**6,
                size,
                8 * dataset.nbytes / 2**20 + 64,
            )


def http(files: list[Path], baseline: Baseline) -> None:
    wall = partial(timed, clock=time.perf_counter)
    with server() as client:

        def median_ms(request: Callable[[int], object]) -> float:
            return 1000 * statistics.median(wall(partial(request, k))[0] for k in range(100))

        def measure(file: Path) -> None:
            upload, answer = wall(lambda: client.post("/v1/datasets", content=file.read_bytes()))
            spec = {"dataset": answer.json()["id"], "distribution": "frq^4"}
            first, answer = wall(lambda: client.post("/v1/samples", json=spec | {"seed": 1}))
            stream = f"/v1/streams/{answer.json()['stream']}/patterns"
            posted = median_ms(lambda k: client.post("/v1/samples", json=spec | {"seed": k + 2, "n": 100}))
            replayed = median_ms(lambda k: client.get(stream, params={"offset": k, "limit": 100}))
            bulk, lines = wall(lambda: client.get(stream, params={"limit": 200_000, "format": "ndjson"}).content)
            assert lines.count(b"\n") == 200_000
            health, ratio = median_ms(lambda k: client.get("/healthz")), 200_000 / bulk / baseline(file, 4)
            print_row(file.stem, upload, answer.json()["n"], first, health, posted, replayed, bulk, ratio)

        print_header(
            *("Data", "Upload, s", "k(D)", "k(D) patterns, no plan, s", "`/healthz`, ms", "100 as a sample, ms"),
            *("100 from a stream, ms", "200,000 as NDJSON, s", "Ratio to the baseline"),
        )
        for file in files:
            measure(file)


if __name__ == "__main__":
    parts = {"library": library, "http": http}
    options = arguments(__doc__, parts)
    with tempfile.TemporaryDirectory() as folder:
        program, source = Path(folder) / "paper_sampler", options.shared / "tools" / "paper_sampler.c"
        subprocess.run(["cc", "-O3", "-march=native", "-o", program, source, "-lm"], check=True)
        chosen = [options.shared / "data" / "fimi" / f"{name}.dat" for name in SETS if re.search(options.only, name)]
        parts[options.part](chosen, partial(baseline_rate, program))
