"""Short lists and closed sets, beside pysubgroup and PyFIM. Needs `pip install pysubgroup pyfim`."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.common import arguments, print_header, print_row, server, timed
from patternwell import Dataset, collect, outliers, read, sample
from patternwell.specs.sampling import paper_sample_size

SHORT_LIST = {"select": "diverse", "size": 20, "refine": True}


def best(work: Callable[[], Any], repeats: int = 5) -> tuple[float, Any]:
    return min((timed(work, time.perf_counter) for _ in range(repeats)), key=lambda run: run[0])


def _short_list(dataset: Dataset):
    return collect(sample(replace(dataset), "discriminative", n=100, seed=1), **SHORT_LIST)  # a copy has no index yet


def _describe(name: str, seconds: float, covers: list[np.ndarray], texts: list[str], labels: np.ndarray) -> None:
    """Any tool's subgroups are scored by making each an item of its own."""
    rows = [np.flatnonzero(row).tolist() for row in np.transpose(covers)]
    score = collect(Dataset.from_rows(rows, labels.tolist()), [[str(k)] for k in range(len(covers))]).information_gain
    overlap = np.mean([(one & other).sum() / (one | other).sum() for one, other in combinations(covers, 2)])
    married = sum("Married" in text or "Husband" in text for text in texts)
    print_row(name, 1000 * seconds, score, float(overlap), married)


def subgroups(data: Path) -> None:
    import pandas as pd
    import pysubgroup as ps

    file = data / "tables" / "adult-train.csv"
    dataset = read(file, target=-1)
    frame = pd.read_csv(file, names=[column.name for column in dataset.columns], skipinitialspace=True, comment="|")
    frame = frame[-dataset.n_rows :].reset_index(drop=True).astype(dict.fromkeys(frame.select_dtypes("str"), object))
    target, labels = ps.BinaryTarget(dataset.target.name, ">50K"), dataset.target.codes
    print_header("20 patterns", "ms", "Score, bits", "Mean Jaccard overlap", 'With "Married" or "Husband"')
    for depth in (2, 3, 4):
        space = ps.create_selectors(frame, ignore=[dataset.target.name])
        task = ps.SubgroupDiscoveryTask(frame, target, space, result_set_size=20, depth=depth, qf=ps.WRAccQF())
        seconds, result = best(lambda task=task: ps.BeamSearch().execute(task), 2)
        found = [entry[1] for entry in result.to_descriptions()]
        _describe(
            f"pysubgroup, depth {depth}", seconds, [one.covers(frame) for one in found], list(map(str, found)), labels
        )
    seconds, found = best(lambda: _short_list(dataset))
    shown = list(found.features().toarray().T > 0), list(map(str, found)), labels
    _describe("Library", seconds, *shown)
    _describe("Library, with reading the file", best(lambda: _short_list(read(file, target=-1)))[0], *shown)
    with server() as http:
        id, seeds = http.post("/v1/datasets?target=-1", content=file.read_bytes()).json()["id"], iter(range(9))

        def ask() -> None:
            spec = {"dataset": id, "distribution": "discriminative", "n": 100, "seed": next(seeds)}
            http.post(
                "/v1/collections", json={"sample": http.post("/v1/samples", json=spec).json()["id"], **SHORT_LIST}
            )

        _describe("HTTP, with scores and rates", best(ask)[0], *shown)


def _basket_files(data: Path) -> Iterator[Path]:
    """The FIMI sets, then some tables and generated baskets in the same format."""
    from benchmarks.catalogue import generated, public

    yield from sorted((data / "fimi").iterdir())
    with TemporaryDirectory() as folder:
        for name, dataset in [*public(data.parent, "^(adult-train|anneal|letter|nursery)$"), *generated("baskets")]:
            rows = np.split(dataset.indices, dataset.indptr[1:-1])
            (file := Path(folder, f"{name}.dat")).write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))
            yield file


def closed(data: Path) -> None:
    """PyFIM has no top-k, so it is told the support of the k-th set. Its quickest miner counts."""
    import fim

    print_header("Data", "k", "PyFIM, ms", "Ours, ms", "Ratio", "From the file: PyFIM, ms", "Ours, ms", "Ratio")
    for file in _basket_files(data):
        reading, rows = best(lambda file=file: [line.split() for line in file.read_text().splitlines()], 3)
        dataset = read(file)
        for k in (paper_sample_size(dataset.info), 10_000):
            ours, found = best(lambda dataset=dataset, k=k: collect(replace(dataset), top_k_closed=k))
            supports = found.patterns.table()["support"].to_list()
            options = {"target": "c", "supp": -supports[-1], "zmin": 2}
            theirs, sets = min(best(partial(miner, rows, **options), 3) for miner in (fim.eclat, fim.fpgrowth))
            # PyFIM leaves out the set that all rows hold.
            assert sorted((support for _, support in sets), reverse=True)[: k - 1] in (supports[:-1], supports[1:])
            whole = best(lambda file=file, k=k: collect(read(file), top_k_closed=k))[0]
            print_row(
                file.stem,
                k,
                1000 * theirs,
                1000 * ours,
                theirs / ours,
                1000 * (theirs + reading),
                1000 * whole,
                (theirs + reading) / whole,
            )


def steps(data: Path) -> None:
    """Each step alone, on k(D) patterns of `area*frq^2`, in ms."""
    from benchmarks.catalogue import generated, public

    selections = ("krimp", "information_gain", "diverse")
    print_header("Data", "Rows", "k", *selections, "refine", "Both scores", "features", "outliers")
    for name, dataset in [*public(data.parent, "^(iris|adult-train|letter)$"), *generated("groups|baskets")]:
        drawn = sample(dataset, "area*frq^2", seed=1, constraints={"max_length": 10})
        works = [
            *(lambda select=select: collect(drawn, select=select) for select in selections),  # noqa: B023
            lambda: collect(drawn, refine=True),  # noqa: B023
            lambda: collect(drawn).scores(),  # noqa: B023
            lambda: collect(drawn).features(),  # noqa: B023
            lambda: outliers(dataset, max_length=3),  # noqa: B023
        ]
        print_row(
            name,
            f"{dataset.n_rows:,}",
            len(drawn),
            *(1000 * best(work, 2 if dataset.n_rows < 10**5 else 1)[0] for work in works),
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (subgroups, closed, steps)}
    options = arguments(__doc__, parts)
    parts[options.part](options.shared / "data")
