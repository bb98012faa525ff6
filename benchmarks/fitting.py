"""LASSO paths beside their peers: `python -m benchmarks.fitting library`, `answers`, `http` or `boosting`.

The explicit route needs adelie, which pins an old NumPy but runs on ours: `pip install --no-deps adelie`, and
`pip install ipython matplotlib scikit-learn`.
"""

import re
import statistics
import time
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import patternwell
from benchmarks.common import apart, arguments, measured, print_header, print_row, server, timed


class Workload(NamedTuple):
    name: str  # the data, then L for itemsets, E for graphs or S for sequences, and max_length
    loss: str
    authors_seconds: float | None = None  # the faster C++ program's, as measured on this kind of machine
    columns: int = 0  # a bound on the distinct columns, where the explicit route is run

    def files(self, shared: Path) -> dict[str, bytes]:
        """Sequences have several classes, of which the commonest is held against the rest."""
        data, size = self.name.split("_")
        file = (
            shared
            / "data"
            / {"L": f"libsvm/{data}", "E": f"graphs/gspan/{data}.gspan", "S": f"sequences/{data}.dat"}[size[0]]
        )
        if size[0] != "S":
            return {"file": file.read_bytes()}
        labels = file.with_suffix(".lab").read_bytes().split()
        return {
            "file": file.read_bytes(),
            "labels": b"".join(b"%d\n" % (label == statistics.mode(labels)) for label in labels),
        }

    def read(self, shared: Path) -> Any:
        files = self.files(shared)
        return patternwell.read(files["file"], labels=files.get("labels"))

    @property
    def options(self) -> dict[str, Any]:
        return {"loss": self.loss, "max_length": int(self.name.split("_")[1][1:]), "cv": 0, "tol": 1e-8}


WORKLOADS = [
    Workload("dna_L2", "squared", 13.6, 17_000),
    Workload("dna_L3", "squared", 44, 1_000_000),
    Workload("dna_L4", "squared", 107),
    Workload("dna_L5", "squared"),
    Workload("splice_L3", "squared_hinge", 24),
    Workload("splice_L3", "logistic", None, 2_300_000),
    Workload("splice_L4", "squared_hinge"),
    Workload("a1a_L3", "squared_hinge", 38),
    Workload("a1a_L3", "logistic", None, 60_000),
    Workload("a9a_L2", "squared_hinge", 96),
    Workload("a9a_L2", "logistic", None, 8_000),
    Workload("cpdb_E5", "squared_hinge", 12.6),
    Workload("cpdb_E5", "logistic", None, 10_000),
    Workload("bergstrom_E10", "squared", 17.3, 10_000),
    Workload("mutagenicity_E5", "squared_hinge", 105),
    Workload("mutagenicity_E5", "logistic", None, 20_000),
    Workload("karthikeyan_E6", "squared", None, 60_000),
    Workload("aslbu_S4", "logistic", None, 300_000),
    Workload("context_S3", "logistic", None, 300_000),
]


def response(dataset: Any, loss: str) -> np.ndarray:
    values = dataset.target.levels[dataset.target.codes]
    return values if loss == "squared" else np.where(values == 1, 1.0, -1.0)


def warm(workload: Workload, shared: Path) -> Any:
    dataset = workload.read(shared)
    patternwell.fit(dataset, **workload.options | {"max_length": 2, "n_lambdas": 2, "lambda_min_ratio": 0.9})
    return dataset


def ours(workload: Workload, shared: Path) -> tuple[float, float, float, Any]:
    dataset = warm(workload, shared)
    return measured(lambda: patternwell.fit(dataset, **workload.options).path)


def theirs(workload: Workload, shared: Path, lambdas: np.ndarray, tol: float) -> tuple[float, float, float, Any]:
    import adelie  # noqa: F401

    from benchmarks.explicit import adelie_path, all_columns
    from patternwell.specs.fits import FitSpec

    dataset = warm(workload, shared)
    spec, y = FitSpec.parse(workload.options), response(dataset, workload.loss)
    return measured(lambda: adelie_path(all_columns(dataset, spec, workload.columns), y, workload.loss, lambdas, tol))


def library(workloads: list[Workload], shared: Path) -> None:
    """The explicit route runs at adelie's default tolerance, and again as tight as it takes to match our 1e-8."""
    print_header(
        *("Workload", "Loss", "Ours, s", "Peak (added) MB", "Ratio to C++"),
        *("Explicit, loose, s", "Its peak (added) MB", "Ratio", "Explicit, to 1e-8, s", "Ratio"),
    )
    for workload in workloads:
        seconds, peak, added, path = apart(ours, workload, shared)
        row = [
            seconds,
            f"{peak:.0f} ({added:.0f})",
            workload.authors_seconds / seconds if workload.authors_seconds else "",
        ]
        lambdas = np.array([point["lambda"] for point in path])
        for tol in 10.0 ** -np.array([7, 10, 11, 12, 13, 14]) if workload.columns else ():
            slow, peak, added, objective = apart(theirs, workload, shared, lambdas, tol)
            if len(row) == 3:
                row += [slow, f"{peak:,.0f} ({added:,.0f})", slow / seconds]
            if objective / path[-1]["objective"] - 1 <= 1e-8:
                row += [slow, slow / seconds]
                break
        print_row(workload.name.replace("_", " "), workload.loss, *row, *[""] * (8 - len(row)))


def answers(workloads: list[Workload], shared: Path) -> None:
    print_header("Path", "Largest relative difference in the objective", "Largest gap")
    for file in sorted((shared / "answers").glob("*.csv")):
        data = file.stem.split("_")[0]
        if any(workload.name.startswith(data) for workload in workloads):
            workload = Workload(file.stem, "squared" if data in ("dna", "bergstrom") else "squared_hinge")
            path = patternwell.fit(workload.read(shared), **workload.options).path
            ratios = [point["objective"] for point in path] / np.loadtxt(file, delimiter=",", skiprows=1)[:, 1]
            print_row(file.stem, f"{np.abs(ratios - 1).max():.0e}", f"{max(point['gap'] for point in path):.0e}")


def http(workloads: list[Workload], shared: Path) -> None:
    print_header("Workload", "Loss", "POST to answer, s", "Ratio to C++")
    with server(workers=1) as client:
        for workload in workloads:
            dataset = client.post("/v1/datasets", files=workload.files(shared)).json()["id"]
            post = partial(client.post, "/v1/fits", json={"dataset": dataset} | workload.options)
            seconds, answer = timed(post, time.perf_counter)
            assert answer.json()["status"] == "succeeded"
            ratio = workload.authors_seconds / seconds if workload.authors_seconds else ""
            print_row(workload.name.replace("_", " "), workload.loss, seconds, ratio)


def boosting(workloads: list[Workload], shared: Path) -> None:
    from benchmarks.explicit import Boosting
    from patternwell.lasso.path import Path as Pruning
    from patternwell.lasso.trees.tree import tree_of
    from patternwell.losses import LOSSES
    from patternwell.specs.fits import FitSpec

    def run(method: type[Pruning], workload: Workload, dataset: Any) -> list[Any]:
        tree = tree_of(dataset, FitSpec.parse(workload.options), 2**29)
        loss = LOSSES[workload.loss](response(dataset, workload.loss))
        path = method(tree, loss, l2=0, tol=1e-8, max_bytes=2**27)
        for l1 in path.lambda_max() * np.geomspace(1, 0.01, 100):
            path.solve(l1)
        return [path.walks, f"{path.nodes_visited:,}"]

    print_header("Workload", "Pruning: walks", "Nodes", "Seconds", "Boosting: walks", "Nodes", "Seconds")
    for workload in workloads:
        if workload.authors_seconds:
            dataset = warm(workload, shared)
            runs = [timed(partial(run, method, workload, dataset)) for method in (Pruning, Boosting)]
            print_row(
                workload.name.replace("_", " "), *(cell for seconds, counts in runs for cell in (*counts, seconds))
            )


if __name__ == "__main__":
    parts = {"library": library, "answers": answers, "http": http, "boosting": boosting}
    options = arguments(__doc__, parts)
    parts[options.part]([one for one in WORKLOADS if re.search(options.only, one.name)], options.shared)
