"""The paper's tables, and worst cases: `python -m benchmarks.sampling_tables times`, `steps`, `worst` or `large`."""

import math
import statistics
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.catalogue import commonest_class, generated, public
from benchmarks.common import arguments, print_header, print_row, timed
from patternwell import Dataset, PatternwellError, Sampler, wide
from patternwell.errors import MemoryLimit
from patternwell.sampling.draw.blocks import draw_blocks, make_draw_workspace
from patternwell.sampling.draw.slices import Request, empty_output
from patternwell.sampling.draw.step1 import step_work
from patternwell.sampling.methods.cftp_paper import CftpPaper
from patternwell.sampling.problem import max_length
from patternwell.specs.distributions import NAMED
from patternwell.specs.sampling import paper_sample_size
from workers.warmup import warm_sampling

TASKS = ["common", "surprising", "discriminative"]
PAPERS = [name for name in NAMED if name not in TASKS]
#: Titles, distributions and constraints.
SUITES: list[tuple[str, list[str], dict[str, float]]] = [
    ("The 17", PAPERS, {}),
    ("The 17, `max_length` 5, `min_support` 10", PAPERS, {"max_length": 5, "min_support": 10}),
    ("The 17, `min_frequency` 0.01", PAPERS, {"min_frequency": 0.01}),
    ("The names for tasks", TASKS, {}),
]


def seconds_for_k(dataset: Dataset, **spec: object) -> float:
    """From no plan to k(D) patterns."""
    return timed(lambda: Sampler(dataset, spec).draw(paper_sample_size(dataset.info), seed=1))[0]


class Steps(NamedTuple):
    """The steps that a pattern takes, which is a proposal's total bound over Z."""

    uniform: float  # if rows were proposed uniformly
    paper: float
    ours: float  # under our first plan


def paper_method(dataset: Dataset, name: str) -> CftpPaper:
    [method] = Sampler(dataset, {"distribution": name, "method": "cftp_paper"}).components
    assert isinstance(method, CftpPaper)
    return method


def steps_a_pattern(dataset: Dataset, name: str) -> Steps:
    ours = Sampler(dataset, {"distribution": name})
    log_z = ours.normaliser()["log_value"]
    paper = paper_method(dataset, name)
    largest_root = wide.load(paper.plan(0).portions["peak"][0, 0])
    log_uniform_bound = len(paper.problem.factors.positives) * (math.log(dataset.n_rows) + wide.log(largest_root))
    return Steps(
        uniform=math.exp(log_uniform_bound - log_z),
        paper=math.exp(wide.log(paper.total_bound()) - log_z),
        ours=math.exp(wide.log(ours.components[0].total_bound()) - log_z),
    )


def paper_seconds(dataset: Dataset, name: str) -> str:
    """Past 1e7 steps in all, the time is that of a trial run, scaled to the steps expected."""
    steps = steps_a_pattern(dataset, name).paper
    if (total := steps * paper_sample_size(dataset.info)) < 1e7:
        return f"{seconds_for_k(dataset, distribution=name, method='cftp_paper'):.3f}"
    paper = paper_method(dataset, name)
    problem = paper.problem
    n = 1 + int(2e6 / steps)
    request = Request(seed=1, positions=np.arange(n), pattern_work=2**27, slice_work=2**60, block_work=2**60)
    output = empty_output(n, n * max_length(problem))
    workspace = make_draw_workspace(problem, block_size=1)
    seconds, progress = timed(partial(draw_blocks, problem, paper.plan(0), paper.index, request, output, workspace))
    wasted_steps = request.pattern_work / step_work(problem) if progress.gave_up else 0
    estimate = seconds * total / (progress.steps + wasted_steps)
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
