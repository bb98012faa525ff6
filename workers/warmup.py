"""Compile every kernel, or load it from the disk cache, before a runner reports ready."""

from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from random import Random

import orjson

from patternwell import associations, collect, fit, outliers, read, sample, subgroups
from patternwell.patterns import output
from patternwell.sampling.plan.anchors import anchored_plan
from patternwell.sampling.problem import make_problem
from patternwell.specs.sampling import DistributionSpec
from patternwell.store.locks import file_lock


def _toy_rows() -> bytes:
    random = Random(0)
    rows = (" ".join(f"{item}:1" for item in range(12) if random.random() < 0.5) for _ in range(60))
    return "".join(f"{at % 2} {row}\n" for at, row in enumerate(rows)).encode()


def warm_sampling() -> None:
    dataset = read(_toy_rows())
    mixture = {"mixture": [{"distribution": "dscr*frq^2"}, {"distribution": "rare*frq"}]}
    table = sample(dataset, mixture, n=3000, seed=0, constraints={"include": ["1"]}, normaliser=True).table()
    for format in ("ndjson", "csv"):
        output.as_bytes(table, format)
    sample(dataset, "frq^2", n=1, method="enumerate", constraints={"min_support": 3})
    sample(dataset, "frq^2", n=1, method="counted")
    [part] = DistributionSpec(distribution="frq^2").resolved(dataset.info).parts()
    anchored_plan(make_problem(dataset, part))


def warm_fitting() -> None:
    fit(read(_toy_rows()), n_lambdas=3, cv=2).model(-1).predict([["1"]])
    graph = {"vertices": ["a", "b"], "edges": [[0, 1]]}
    for rows in ([graph, {"vertices": []}], [[["a"], "b"], []]):
        fit(read(orjson.dumps({"rows": rows, "targets": [1, 0]})), n_lambdas=2).model(1).predict(rows)


def warm_searching() -> None:
    """The method `subset`, on a table with too many numbers for a bin each, and on graphs of several classes."""
    random = Random(0)
    cells = [(random.random(), random.choice("ab")) for _ in range(400)]
    table = [{"x": x, "kind": kind} for x, kind in cells]
    targets = [x > 0.4 and kind == "a" and random.random() < 0.9 for x, kind in cells]
    fit(read(table, labels=targets), max_terms=3).model().predict(table)
    graphs = [{"vertices": ["a"] * (2 + at % 2), "edges": [[0, 1], [1, 2]][: 1 + at % 2]} for at in range(9)]
    fit(read({"rows": graphs, "targets": list("abc" * 3)}), max_terms=1).model().predict(graphs)


def warm_collecting() -> None:
    dataset = read(_toy_rows())
    for select in ("all", "information_gain", "diverse"):
        found = collect(dataset, top_k_closed=9, select=select, refine=True)
    collect(sample(dataset, "discriminative", n=9, seed=0), select="diverse")
    found.scores(), found.table(dataset), found.features(), outliers(dataset, n=9)


def warm_finding() -> None:
    """Each search finds something here, so that it reaches the kernels that test and measure a finding."""
    baskets = [["a", "b", "c"], ["a", "d"], ["b", "e"], ["d", "e"]] * 40
    values = [[1.0] * len(basket) for basket in baskets]
    associations(read({"rows": baskets, "values": values}), rank_by="value")
    associations(read({"rows": baskets}), given=["a"])
    table = [{"x": at % 4 + at / 1000, "kind": "abc"[at % 3]} for at in range(len(baskets))]
    graphs = [{"vertices": basket, "edges": [[0, 1]]} for basket in baskets]
    sequences = [[[item] for item in basket] for basket in baskets]
    for step in (0, 0.001):  # two classes, and then numbers
        targets = [(at % 4 == 0) + step * at for at in range(len(baskets))]
        subgroups(read(table, labels=targets))
        for rows in (baskets, graphs, sequences):
            subgroups(read({"rows": rows, "targets": targets}))


def warm_reading() -> None:
    if find_spec("rdkit"):
        read(b"smiles\nCO\n")
    read("x,kind,day\n0.5,é,2024-01-30 08:00\n7,é,2024-02-01 09:00\n".encode())


_STAGES: list[Callable[[], None]] = [
    warm_sampling,
    warm_fitting,
    warm_searching,
    warm_collecting,
    warm_finding,
    warm_reading,
]


def warm_up(data_dir: Path) -> None:
    """Runners that start together divide the stages among them, and each then loads what the others compiled."""
    remaining = list(_STAGES)
    for wait in (False, True):  # first the stages that no other runner is at, and then the rest
        for stage in list(remaining):
            with suppress(BlockingIOError), file_lock(data_dir / f"lock_{stage.__name__}", wait=wait):
                stage()
                remaining.remove(stage)
