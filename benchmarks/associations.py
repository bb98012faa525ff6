"""Association rules: false lists, power, and speed beside kingfisher-bnb and mlxtend.

python -m benchmarks.associations false|power|peers|speed
"""

import math
import multiprocessing
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import patternwell
from benchmarks.catalogue import generated
from benchmarks.common import arguments, measured, print_header, print_row, timed
from patternwell.data.dataset import Dataset
from patternwell.findings.rules.family import Family
from patternwell.findings.rules.ranking import MEASURES
from patternwell.specs.associations import AssociationSpec

N_SHUFFLES, N_PLANTINGS, SIZE, ALPHA = 500, 200, 100, 0.05
PEER_SECONDS = 20
GROCERIES = "tables/groceries.csv"
BASKETS = [GROCERIES, "fimi/mushroom.dat", "fimi/chess.dat", "fimi/connect.dat", "fimi/retail.dat"]
OTHERS = [
    "fimi/pumsb_head4334.dat",
    "fimi/accidents_head15224.dat",
    "values/ecommerce_utility.txt",
    "tables/adult-train.csv",
    "tables/cal-housing.arff",
    "tables/splice.arff",
]
#: CPU seconds of OPUS Miner for its 100 best itemsets by leverage, measured apart on the same kind of machine.
OPUS_SECONDS = {"mushroom": 0.14, "chess": 0.66, "retail": 1.16}


def files(shared: Path, names: list[str], only: str) -> list[Path]:
    return [shared / "data" / name for name in names if re.search(only, name)]


def as_matrix(dataset: Dataset) -> np.ndarray:
    """One line for each item."""
    holds = np.zeros((len(dataset.items), dataset.n_rows), bool)
    holds[dataset.indices, np.repeat(np.arange(dataset.n_rows), np.diff(dataset.indptr))] = True
    return holds


def with_rows(dataset: Dataset, holds: np.ndarray) -> Dataset:
    indptr = np.cumulative_sum(holds.sum(axis=0), include_initial=True)
    return replace(dataset, indptr=indptr, indices=np.nonzero(holds.T)[1].astype(np.int32), target=None)


def shuffled(holds: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each group of items gets its own order of the rows, so groups are independent and keep what is within them."""
    result = np.empty_like(holds)
    for group in np.unique(groups):
        result[groups == group] = holds[groups == group][:, rng.permutation(holds.shape[1])]
    return result


def false_lists(shared: Path, only: str) -> None:
    print_header("Data", "Request", f"False lists of {N_SHUFFLES}")
    for file in files(shared, [GROCERIES, "fimi/chess.dat", "tables/credit-g.arff"], only):
        dataset = patternwell.read(file)
        holds, columns = as_matrix(dataset), Family.of(dataset, AssociationSpec.parse({})).columns
        commonest = [dataset.items[number] for number in np.argsort(-dataset.supports)[:4]]
        independent = {
            "defaults": {},
            "max_length=2": {"max_length": 2},
            "given 3 items": {"given": commonest[1:]},
            "then 1 item": {"then": commonest[:1]},
            "given 1 item, then 1 item": {"given": commonest[1:2], "then": commonest[:1]},
        }
        partly = {"true rules within 10 groups, size=1000": {"size": 1000}}
        for groups, requests in ((columns, independent), (columns % 10, partly)):
            rng, counts = np.random.default_rng(0), dict.fromkeys(requests, 0)
            for _ in range(N_SHUFFLES):
                noise = with_rows(dataset, shuffled(holds, groups, rng))
                for name, options in requests.items():
                    rules = patternwell.associations(noise, **options)
                    counts[name] += any(is_false(rule, dataset, groups) for rule in rules)
            for name, count in counts.items():
                print_row(file.stem, name, f"{count} ({count / N_SHUFFLES:.1%})")


def is_false(rule: dict[str, Any], dataset: Dataset, groups: np.ndarray) -> bool:
    """Whether an item of the `if` is of another group than the `then`, and so tells nothing about it."""
    return len({groups[dataset.numbers[item]] for item in rule["if"] + rule["then"]}) > 1


def power(shared: Path, only: str) -> None:
    """One rule is planted among shuffled groceries. Its `then` is bought more often where its whole `if` is."""
    dataset = patternwell.read(shared / "data" / GROCERIES)
    holds, m = as_matrix(dataset), len(dataset.items)
    commonest = np.argsort(-dataset.supports).tolist()
    n_rules = [m * math.comb(m - 1, k) for k in (1, 2, 3)]
    print_header("Items in if", "Lift", "Bonferroni", "Bonferroni by length", "Ours", "With then", "With given")
    for n_if, lift in ((1, 1.3), (1, 1.4), (2, 2.0), (2, 2.3), (3, 4.5), (3, 5.5)):
        rng, hits = np.random.default_rng(0), np.zeros(5)
        condition, then = commonest[:n_if], commonest[5]
        planted = {dataset.items[number] for number in [*condition, then]}
        basket = [dataset.items[number] for number in commonest[:5]]
        own_factor = math.exp(Family.of(dataset, AssociationSpec.parse({})).log_factors(4)[n_if + 1])
        for _ in range(N_PLANTINGS):
            rows = shuffled(holds, np.arange(m), rng)
            rates = holds[then].mean() * np.where(rows[condition].all(axis=0), lift, 1)
            rows[then] = rng.random(dataset.n_rows) < rates
            find = partial(p_value_of, planted, with_rows(dataset, rows))
            raw = find() / own_factor  # what Bonferroni's stricter tests pass is among ours
            p_values = [raw * sum(n_rules), raw * n_rules[n_if - 1] * 3, raw * own_factor]
            hits += np.array([*p_values, find(then=[dataset.items[then]]), find(given=basket)]) <= ALPHA
        print_row(n_if, lift, *(f"{share:.0%}" for share in hits / N_PLANTINGS))


def p_value_of(items: set[str], dataset: Dataset, **options: Any) -> float:
    rules = patternwell.associations(dataset, **options)
    return next((rule["p_value"] for rule in rules if {*rule["if"], *rule["then"]} == items), math.inf)


def kingfisher(file: Path, max_length: int) -> float:
    from kingfisher_bnb import find_rules_from_data

    dataset = patternwell.read(file)
    rows = [row.tolist() for row in np.split(dataset.indices, dataset.indptr[1:-1])]
    last_item = len(dataset.items) - 1
    return timed(lambda: find_rules_from_data(rows, last_item, q=SIZE, l_max=max_length))[0]


def mlxtend(file: Path, max_length: int, least_support: int, miner: str) -> float:
    """It is told the least support among our rules, and is given only the items that reach it."""
    import pandas as pd
    from mlxtend import frequent_patterns

    dataset = patternwell.read(file)
    frame = pd.DataFrame(False, range(dataset.n_rows), np.flatnonzero(dataset.supports >= least_support).astype(str))
    for number in frame.columns:
        frame.loc[dataset.rows_with([int(number)]), number] = True

    def mine() -> object:
        itemsets = getattr(frequent_patterns, miner)(frame, (least_support - 0.5) / len(frame), max_len=max_length)
        return frequent_patterns.association_rules(itemsets, len(frame), metric="leverage", min_threshold=0)

    return timed(mine)[0]


def within_limit(peer: Callable[..., float], *given: object) -> float:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(peer, given).get(PEER_SECONDS)
        except multiprocessing.TimeoutError:
            return math.inf


def our_seconds(dataset: Callable[[], Dataset], **options: Any) -> float:
    """The best of three. Each has a new dataset, so that building its index counts."""
    return min(timed(lambda: patternwell.associations(dataset(), size=SIZE, **options))[0] for _ in range(3))


def peers(shared: Path, only: str) -> None:
    """kingfisher-bnb ranks by Fisher's p, its default. Of mlxtend's miners the faster counts."""
    print_header("Data", "max_length", "Ours", "With reading", "kingfisher-bnb", "mlxtend", "OPUS Miner")
    for file in files(shared, BASKETS, only):
        dataset = patternwell.read(file)
        for length in (3, 4):
            least = min(rule["support"] for rule in patternwell.associations(dataset, size=SIZE, max_length=length))
            miners = ["fpgrowth"] if dataset.indices.size > 10**5 else ["fpgrowth", "apriori"]  # Apriori takes GBs
            theirs = [
                within_limit(kingfisher, file, length),
                min(within_limit(mlxtend, file, length, least, miner) for miner in miners),
            ]
            print_row(
                file.stem,
                length,
                our_seconds(partial(replace, dataset), max_length=length),
                our_seconds(partial(patternwell.read, file), max_length=length),
                *(seconds if seconds < math.inf else "no answer" for seconds in theirs),
                OPUS_SECONDS.get(file.stem, "") if length == 4 else "",
            )


def workloads(shared: Path, only: str) -> Iterator[tuple[str, Dataset]]:
    for file in files(shared, BASKETS + OTHERS, only):
        yield file.stem, patternwell.read(file)
    yield from generated(only)


def with_values(dataset: Dataset) -> Dataset:
    """Where there are none: a log-normal price for each item, times a geometric quantity."""
    if dataset.values is not None:
        return dataset
    rng = np.random.default_rng(0)
    prices = rng.lognormal(1, 1, len(dataset.items))
    return replace(dataset, values=prices[dataset.indices] * rng.geometric(0.6, len(dataset.indices)))


def speed(shared: Path, only: str) -> None:
    print_header("Data", "Rows", "Items", *MEASURES, "given 5 items", "Most MB added")
    for name, dataset in workloads(shared, only):
        basket = [dataset.items[number] for number in np.argsort(-dataset.supports)[:50:10]]
        runs = []
        for options in [*({"rank_by": measure} for measure in MEASURES), {"given": basket}]:
            fresh = replace(with_values(dataset) if options.get("rank_by") == "value" else dataset)
            runs.append(measured(partial(patternwell.associations, fresh, size=SIZE, **options)))
        seconds, _, added, _ = zip(*runs, strict=True)
        print_row(name, f"{dataset.n_rows:,}", f"{len(dataset.items):,}", *seconds, round(max(added)))


PARTS = {"false": false_lists, "power": power, "peers": peers, "speed": speed}

if __name__ == "__main__":
    options = arguments(__doc__, PARTS)
    patternwell.associations(with_values(Dataset.from_rows([["a", "b"], ["c"]] * 30)))  # loads the kernels
    PARTS[options.part](options.shared, options.only)
