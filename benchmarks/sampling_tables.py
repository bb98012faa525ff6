"""The paper's tables, and worst cases: `python -m benchmarks.sampling_tables times`, `steps`, `worst` or `large`."""

import math
import statistics
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.catalogue import commonest_class, generated, public
from benchmarks.common import arguments, print_header, print_row, timed
from patternwell import Dataset, PatternwellError, Sampler, wide
from patternwell.errors import MemoryLimit
from patternwell.sampling.draw.rejection import Request, draw, make_desk, max_length
from patternwell.sampling.draw.step1 import step_work
from patternwell.sampling.plan.tables import total_bound
from patternwell.specs.distributions import NAMED
from patternwell.specs.sampling import paper_sample_size
from workers.warmup import warm_sampling

TASKS = ["common", "surprising", "discriminative"]
PAPERS = [name for name in NAMED if name not in TASKS]
#: Titles, distributions and constraints.
SUITES: list[tuple[str, list[str], dict[str, Any]]] = [
    ("The 17", PAPERS, {}),
    ("The 17, `max_length` 5, `min_support` 10", PAPERS, {"max_length": 5, "min_support": 10}),
    ("The 17, `min_frequency` 0.01", PAPERS, {"min_frequency": 0.01}),
    ("The names for tasks", TASKS, {}),
]


def seconds_for_k(dataset: Dataset, **spec: Any) -> float:
    """From no plan to k(D) patterns."""
    return timed(lambda: Sampler(dataset, spec).draw(paper_sample_size(dataset.info), seed=1))[0]


def steps_a_pattern(dataset: Dataset, name: str) -> tuple[float, float, float]:
    """A proposal's total bound over Z: for uniform rows, for the paper's proposal, and for our first plan."""
    ours = Sampler(dataset, {"distribution": name})
    log_z, paper = (
        ours.normaliser()["log_value"],
        Sampler(dataset, {"distribution": name, "method": "cftp_paper"}).sources[0],
    )
    uniform = len(paper.problem.positives) * (
        math.log(dataset.n_rows) + wide.log(tuple(paper.plan(0).shares["peak"][0, 0]))
    )
    logs = (uniform, *(wide.log(total_bound(source.plan(0))) for source in (paper, ours.sources[0])))
    return tuple(math.exp(value - log_z) for value in logs)  # type: ignore[return-value]


def paper_seconds(dataset: Dataset, name: str) -> str:
    """Past 1e7 steps in all, the time is that of a trial run, scaled to the steps expected."""
    steps, source = (
        steps_a_pattern(dataset, name)[1],
        Sampler(dataset, {"distribution": name, "method": "cftp_paper"}).sources[0],
    )
    if (total := steps * paper_sample_size(dataset.info)) < 1e7:
        return f"{seconds_for_k(dataset, distribution=name, method='cftp_paper'):.3f}"
    desk, limit, n = make_desk(source.problem, block=1), 2**27, 1 + int(2e6 / steps)
    room = np.zeros(n + 1, np.int64), np.empty(n * max_length(source.problem), np.int32)
    seconds, (_, gave_up) = timed(
        partial(draw, source.problem, source.plan(0), source.index, Request(1, np.arange(n), limit, 2**60), *room, desk)
    )
    estimate = seconds * total / (desk.tally[0] + gave_up * limit / step_work(source.problem))
    return f"~{float(f'{estimate:.2g}'):,g}"


def times(shared: Path, only: str) -> None:
    print_header(
        "Data", "Rows", "k(D)", *(f"{method}, c = {c}" for c in (2, 3, 4) for method in ("List", "Paper", "Ours"))
    )
    for title, dataset in public(shared, only):
        cells = []
        for name in ("frq^2", "frq^3", "frq^4"):
            try:
                listed = f"{seconds_for_k(dataset, distribution=name, method='enumerate'):.3f}"
            except MemoryLimit:
                listed = "–"
            cells += [listed, paper_seconds(dataset, name), f"{seconds_for_k(dataset, distribution=name):.3f}"]
        print_row(title, f"{dataset.n_rows:,}", paper_sample_size(dataset.info), *cells)


def steps(shared: Path, only: str) -> None:
    names = ("frq^3", "rare*frq^2", "frq^4")
    print_header("Data", *(f"`{name}`: {proposal}" for name in names for proposal in ("uniform", "paper", "ours")))
    for title, dataset in public(
        shared, only or "_head|^(anneal|chess|connect|groceries|hypothyroid|ionosphere|retail|sick|splice|vote)$"
    ):
        print_row(
            title,
            *(f"{value:.1e}" if value >= 1e5 else value for name in names for value in steps_a_pattern(dataset, name)),
        )


def summarise(datasets: Iterable[tuple[str, Dataset]], label: str = "") -> None:
    loaded = list(datasets)
    for title, names, constraints in SUITES:
        runs, errors = [], []
        for data, dataset in loaded:
            positive = commonest_class(dataset)
            for name in (name for name in names if positive or not NAMED[name].supervised):
                try:
                    runs.append(
                        (
                            seconds_for_k(dataset, distribution=name, constraints=constraints, positive_class=positive),
                            data,
                            name,
                        )
                    )
                except PatternwellError as error:
                    errors.append(f"{data}: `{error.code}`")
        seconds, slow = [run[0] for run in runs], sorted({data for time, data, _ in runs if time > 1})
        worst = "{:.2f} ({}, `{}`)".format(*max(runs))
        failures = ", ".join(f"{errors.count(error)} × {error}" for error in sorted(set(errors)))
        print_row(
            label + title,
            len(runs) + len(errors),
            statistics.median(seconds),
            worst,
            f"{sum(time > 1 for time in seconds)} {', '.join(slow)}",
            failures,
        )


def worst(shared: Path, only: str) -> None:
    print_header("Distributions", "Runs", "Median, s", "Worst, s", "Over 1 s", "Errors")
    summarise(public(shared, only))


def large(shared: Path, only: str) -> None:
    print_header("Data and distributions", "Runs", "Median, s", "Worst, s", "Over 1 s", "Errors")
    for name, dataset in generated(only):
        summarise([(name.removeprefix("generated-"), dataset)], f"{name.removeprefix('generated-')}: ")


if __name__ == "__main__":
    parts = {"times": times, "steps": steps, "worst": worst, "large": large}
    options = arguments(__doc__, parts)
    warm_sampling()
    parts[options.part](options.shared, options.only)
