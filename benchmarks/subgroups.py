"""Subgroups: whether the promise holds, what it costs in power, and speed.

`speed` runs pysubgroup beside us. It asks for an old NumPy but runs on ours:
`pip install --no-deps pysubgroup` and `pip install statsmodels`.
"""

import math
import re
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

import patternwell
from benchmarks.common import apart, arguments, measured, print_header, print_row, timed
from patternwell import Dataset
from patternwell.bitsets import as_bitset, as_mask
from patternwell.data.target import Target
from patternwell.findings.subgroups.choice import choose
from patternwell.findings.subgroups.gain import (
    count_rows,
    gains_of_sums,
    measure_bitsets,
    residuals_of,
)
from patternwell.findings.subgroups.listing import space_of
from patternwell.findings.subgroups.outcomes import Mean, Outcome, Rate
from patternwell.findings.subgroups.space import Space
from patternwell.findings.subgroups.table_scan import MISSING
from patternwell.findings.subgroups.table_space import TableSpace

ALPHA = 0.05
N_TRIALS = 500
N_PLANTINGS = 200
N_HELD_OUT_TESTS = 10
Random = np.random.Generator
#: Gives each row's target, and its expected value.
Draw = Callable[[Random], tuple[np.ndarray, np.ndarray]]

FILES: dict[str, tuple[str, dict[str, Any]]] = {
    "titanic": ("tables/titanic.csv", {"target": "Survived"}),
    "credit-g": ("tables/credit-g.arff", {"target": "class"}),
    "heart": ("tables/heart-statlog.arff", {"target": "class"}),
    "adult": ("tables/adult-train.csv", {"target": "column_15"}),
    "cal-housing": ("tables/cal-housing.arff", {"target": "medianHouseValue"}),
    "mushroom": ("tables/mushroom.arff", {"target": "class"}),
    "a1a": ("libsvm/a1a", {}),
    "a9a": ("libsvm/a9a", {}),
    "aslbu": ("sequences/aslbu.dat", {}),
    "cpdb": ("graphs/gspan/cpdb.gspan", {}),
    "mutagenicity": ("graphs/gspan/mutagenicity.gspan", {}),
}
#: Each has the mean 0.
NOISES: dict[str, Callable[[Random, int], np.ndarray]] = {
    "normal": lambda random, n: random.normal(size=n),
    "exponential": lambda random, n: random.exponential(size=n) - 1,
    "lognormal, σ = 1": lambda random, n: random.lognormal(0, 1, n) - math.exp(0.5),
    "lognormal, σ = 2": lambda random, n: random.lognormal(0, 2, n) - math.exp(2),
    "Pareto, index 1.5": lambda random, n: random.pareto(1.5, n) - 2,
    "Student, 2 degrees": lambda random, n: random.standard_t(2, n),
    "95% zeros": lambda random, n: (random.random(n) < 0.05) * random.exponential(20, n) - 1,
}


def load(data: Path, name: str) -> Dataset:
    path, options = FILES[name]
    return patternwell.read(data / path, **options)


class Setting(NamedTuple):
    name: str
    dataset: Dataset
    draw: Draw


def settings(data: Path) -> Iterator[Setting]:
    for name in ("titanic", "credit-g", "a1a", "aslbu", "cpdb"):
        dataset = load(data, name)
        affected = np.zeros(dataset.n_rows, bool)
        labels = dataset.target.codes == 1 if dataset.target else np.arange(dataset.n_rows) % 3 == 0
        yield Setting(f"{name}: class, shuffled", dataset, shuffled(labels))
        item = int(np.abs(dataset.supports - 0.4 * dataset.n_rows).argmin())
        affected[dataset.rows_with([item])] = True
        yield Setting(f"{name}: class, one real effect", dataset, with_rates(np.where(affected, 0.6, 0.2)))

    random = np.random.default_rng(0)
    numbers = {f"noise_{k}": random.normal(size=1000).round(2) for k in range(6)}
    categories = {f"noise_{k}": random.choice(list("abcde"), 1000) for k in range(6, 9)}
    table = pl.DataFrame({"real": random.integers(0, 10, 1000)} | numbers | categories)
    dataset, real = patternwell.read(table), table["real"].to_numpy() >= 6
    yield Setting("table: class, one real effect", dataset, with_rates(np.where(real, 0.6, 0.2)))
    same, wide = np.ones(1000), table["noise_0"].to_numpy()
    is_rare = np.arange(1000) < 40
    with_rare = patternwell.read(table.with_columns(noise_9=np.where(is_rare, "rare", "usual")))
    for name, noise in NOISES.items():
        yield Setting(f"table: {name}, shuffled", dataset, shuffled(noise(random, 1000)))
        yield Setting(f"table: {name}, one real effect", dataset, with_noise(noise, 5.0 * real, same))
        for share, cut in (("10%", 1.28), ("50%", 0)):
            spreads = np.where(wide > cut, 10.0, 1.0)
            yield Setting(f"table: {name}, 10× the spread in {share}", dataset, with_noise(noise, 0 * same, spreads))
        spreads = np.where(is_rare, 10.0, 1.0)
        yield Setting(f"table: {name}, 10× the spread in a category", with_rare, with_noise(noise, 0 * same, spreads))


def shuffled(values: np.ndarray) -> Draw:
    return lambda random: (random.permutation(values), np.full(len(values), values.mean()))


def with_rates(rates: np.ndarray) -> Draw:
    return lambda random: (random.random(len(rates)) < rates, rates)


def with_noise(noise: Callable[[Random, int], np.ndarray], means: np.ndarray, spreads: np.ndarray) -> Draw:
    return lambda random: (means + spreads * noise(random, len(means)), means)


def outcome_for(values: np.ndarray, is_high: bool = True) -> Outcome:
    if values.dtype == bool:
        return Rate(values, is_high)
    target = Target.from_series(pl.Series("target", values))
    return Mean(np.asarray(target.levels), target.codes, is_high)


def mean_in(values: np.ndarray, rows: np.ndarray) -> float:
    return float(values[as_mask(rows)[: len(values)]].mean())


def is_false(space: Space[Any], pattern: Any, expected: np.ndarray) -> bool:
    """Whether it has a condition on noise, or its expected target does not beat that of some rows that it drops."""
    rows = space.rows(pattern)
    wider = [as_bitset(np.ones(len(expected), bool)), *map(space.rows, space.shorter_forms(pattern))]
    beaten = max(mean_in(expected, other & ~rows) for other in wider)
    return "noise" in space.describe(pattern)["text"] or mean_in(expected, rows) <= beaten + 1e-9


def promise(data: Path, only: str) -> None:
    print_header("data and target", "direction", "lists with a finding", "with a false one", "with a missed interval")
    for name, dataset, draw in settings(data):
        if not re.search(only, name):
            continue
        space = space_of(dataset, 3)
        for direction in ("high",) if "class" in name else ("high", "low"):
            random, sign = np.random.default_rng(1), 1 if direction == "high" else -1
            filled = false = missed = 0
            for _ in range(N_TRIALS):
                values, expected = draw(random)
                outcome = outcome_for(values, direction == "high")
                found = choose(space, outcome, ALPHA, 10)
                intervals = [outcome.interval(one.rows, math.log(ALPHA) - one.price) for one in found]
                truths = [mean_in(expected, one.rows) for one in found]
                filled += bool(found)
                false += any(is_false(space, one.pattern, sign * expected) for one in found)
                missed += any(not low <= truth <= high for truth, (low, high) in zip(truths, intervals, strict=True))
            print_row(name, direction, *(f"{count / N_TRIALS:.1%}" for count in (filled, false, missed)))


class Routes:
    """Ways to correct for one search. Each gives all the candidates that it proves."""

    def __init__(self, space: TableSpace, n_rows: int, random: Random) -> None:
        self._space, self._random = space, random
        self._everyone = as_bitset(np.ones(n_rows, bool))
        self._n_rows = n_rows
        shuffles = (Rate(random.random(n_rows) < 0.3, True) for _ in range(N_PLANTINGS))
        least = [min(self._log_p_values(outcome, priced=True).values()) for outcome in shuffles]
        self._permuted_level = float(np.quantile(least, ALPHA))

    def shares(self, outcome: Outcome) -> list[Any]:
        return [one for one, log_p in self._log_p_values(outcome, priced=True).items() if log_p <= math.log(ALPHA)]

    def bonferroni(self, outcome: Outcome) -> list[Any]:
        """Without sets of categories, whose number would leave it no power at all."""
        level = math.log(ALPHA / self._n_subgroups())
        passed = [one for one, log_p in self._log_p_values(outcome, priced=False).items() if log_p <= level]
        return [one for one in passed if all(len(condition.codes) <= 1 for condition in one)]

    def permutations(self, outcome: Outcome) -> list[Any]:
        return [one for one, log_p in self._log_p_values(outcome, priced=True).items() if log_p <= self._permuted_level]

    def halves(self, outcome: Outcome) -> list[Any]:
        """A list of ten different subgroups has one test for each."""
        return self.halves_ten_tries(outcome, n_tries=1)

    def halves_ten_tries(self, outcome: Outcome, n_tries: int = N_HELD_OUT_TESTS) -> list[Any]:
        searched = as_bitset(self._random.random(self._n_rows) < 0.5)
        held_out, level = self._everyone & ~searched, math.log(ALPHA / N_HELD_OUT_TESTS)
        best = self._candidates(outcome, searched)[:n_tries]
        return [one for one in best if self._raw(outcome, one, held_out) <= level]

    def _candidates(self, outcome: Outcome, rows: np.ndarray) -> list[Any]:
        residuals = residuals_of(outcome.scores, rows)
        assert residuals
        found, _ = self._space.promising(residuals)
        found = list(dict.fromkeys(found + [form for one in found for form in self._space.shorter_forms(one)]))
        _, counts, totals = measure_bitsets(residuals, np.array([self._space.rows(one) for one in found]))
        scores = gains_of_sums(residuals.spread, 1.0 * counts, totals) - [self._space.price(one, 0) for one in found]
        return [found[at] for at in np.argsort(-scores)]

    def _raw(self, outcome: Outcome, pattern: Any, within: np.ndarray) -> float:
        rows = self._space.rows(pattern) & within
        wider = [self._everyone, *map(self._space.rows, self._space.shorter_forms(pattern))]
        return max(outcome.log_p_value(rows, other & within & ~rows) for other in wider)

    def _log_p_values(self, outcome: Outcome, priced: bool) -> dict[Any, float]:
        found = self._candidates(outcome, self._everyone)
        return {one: self._raw(outcome, one, self._everyone) + priced * self._space.price(one, 0) for one in found}

    def _n_subgroups(self) -> float:
        by_length = np.ones(1)
        for bins in self._space.bins:
            n_conditions = math.comb(bins.n_bins + 1, 2) - 1 if bins.edges else bins.n_bins
            n_conditions += math.isfinite(bins.prices[MISSING])
            by_length = np.convolve(by_length, [1, n_conditions])
        return float(by_length[1:4].sum())


def planted_rows(dataset: Dataset, length: int, random: Random) -> np.ndarray:
    """Those of random items of the table: 10% to 30% of all. Each item drops a third or more of the others' rows."""
    while True:
        items = random.choice(len(dataset.items), length, replace=False, p=dataset.supports / dataset.supports.sum())
        rows = dataset.rows_with(items)
        if 0.1 <= len(rows) / dataset.n_rows <= 0.3 and all(
            len(dataset.rows_with(np.delete(items, at))) >= 1.5 * len(rows) for at in range(length)
        ):
            return np.isin(np.arange(dataset.n_rows), rows)


def recovers(planted: np.ndarray, bitsets: Iterator[np.ndarray]) -> bool:
    wanted = as_bitset(planted)
    return any(count_rows(rows & wanted) >= 0.7 * count_rows(rows | wanted) for rows in bitsets)


def power(data: Path, only: str) -> None:
    """A class has the rate 30%, and more in a planted subgroup. Found means a Jaccard index of 0.7 or more."""
    names = ("shares", "bonferroni", "halves", "halves_ten_tries", "permutations")
    print_header("table", "conditions", "rate", "listed", *(f"{name}: found, false" for name in names))
    for table, rates in {"titanic": (0.5, 0.6, 0.7), "credit-g": (0.5, 0.6, 0.7), "heart": (0.7, 0.8, 0.9)}.items():
        if not re.search(only, table):
            continue
        dataset, random = load(data, table), np.random.default_rng(2)
        space = space_of(dataset, 3)
        assert isinstance(space, TableSpace)
        routes = Routes(space, dataset.n_rows, random)
        for length, rate in enumerate(rates, 1):
            listed, tallies = 0, np.zeros((len(names), 2))
            for _ in range(N_PLANTINGS):
                planted = planted_rows(dataset, length, random)
                values, expected = with_rates(np.where(planted, rate, 0.3))(random)
                outcome = Rate(values, True)
                listed += recovers(planted, (one.rows for one in choose(space, outcome, ALPHA, 10)))
                for name, tally in zip(names, tallies, strict=True):
                    proved = getattr(routes, name)(outcome)
                    tally[0] += recovers(planted, map(space.rows, proved))
                    tally[1] += any(is_false(space, one, expected) for one in proved)
            cells = [f"{found:.0%}, {false:.1%}" for found, false in tallies / N_PLANTINGS]
            print_row(table, length, f"{rate:.0%}", f"{listed / N_PLANTINGS:.0%}", *cells)


def best_time(work: Callable[[], Any]) -> float:
    return min(timed(work)[0] for _ in range(3))


def peer_seconds(dataset: Dataset) -> dict[str, float]:
    """pysubgroup's 10 best of up to 3 conditions, on its usual 5 bins, with no test."""
    import pandas as pd
    import pysubgroup as ps

    from patternwell.data.tables.raw import NumberColumn, raw_columns

    assert dataset.target
    frame = pd.DataFrame(
        {
            column.name: column.values if isinstance(column, NumberColumn) else column.codes.astype(str).astype(object)
            for column in raw_columns(dataset)
        }
    )
    if dataset.target.info.classes:
        frame["target"] = dataset.target.codes == 1
        target, quality = ps.BinaryTarget("target", True), ps.StandardQF(0.5)
    else:
        frame["target"] = np.asarray(dataset.target.levels)[dataset.target.codes]
        target, quality = ps.NumericTarget("target"), ps.StandardQFNumeric(0.5)

    @np.errstate(invalid="ignore")
    def run(search: Any) -> None:
        selectors = ps.create_selectors(frame, ignore=["target"])
        search.execute(ps.SubgroupDiscoveryTask(frame, target, selectors, quality, result_set_size=10, depth=3))

    searches = {"beam": ps.BeamSearch, "DFS": lambda: ps.DFS(ps.BitSetRepresentation)}
    return {name: timed(lambda search=search: run(search()))[0] for name, search in searches.items()}


def million_rows(path: Path, target: str, other: str) -> tuple[float, float, float, int]:
    small = patternwell.read(pl.read_csv(path, n_rows=2000), target=target)
    patternwell.subgroups(small)  # loads the kernels
    reading, reading_peak, _, dataset = measured(lambda: patternwell.read(path, target=target, ignore=[other]))
    seconds, peak, _, found = measured(lambda: patternwell.subgroups(dataset))
    return reading, seconds, max(peak, reading_peak), len(found)


def write_million_rows(path: Path) -> None:
    random, n = np.random.default_rng(3), 1_000_000
    numbers = {f"x{k}": random.normal(size=n).round(3) for k in range(14)}
    categories = {f"c{k}": random.choice(list("abcdefgh"), n) for k in range(6)}
    signal = sum((numbers[f"x{k}"] > 1) & (numbers[f"x{k + 1}"] < 0) for k in range(12)) + (categories["c0"] == "a")
    targets = {"label": random.random(n) < 0.05 + 0.1 * signal, "amount": (random.lognormal(size=n) + signal).round(4)}
    pl.DataFrame(numbers | categories | targets).write_csv(path)


def speed(data: Path, only: str) -> None:
    print_header("data", "subgroups", "seconds", "with reading", "pysubgroup: beam", "pysubgroup: DFS")
    for name in filter(re.compile(only).search, FILES):
        dataset = load(data, name)
        if dataset.target and name != "a1a":
            found = patternwell.subgroups(dataset)
            ours = best_time(lambda dataset=dataset: patternwell.subgroups(dataset))
            whole = best_time(lambda name=name: patternwell.subgroups(load(data, name)))
            peer = peer_seconds(dataset).values() if FILES[name][0].startswith("tables") else ("", "")
            print_row(name, len(found), ours, whole, *peer)

    print_header("itemsets, size=100", "max_length=3", "5", "8")
    table = load(data, "mushroom")
    mushroom = Dataset.from_rows(map(table.row, range(table.n_rows)), table.classes.tolist())
    for name, dataset in {"mushroom": mushroom, "a9a": load(data, "a9a")}.items():
        if re.search(only, name):
            runs = [lambda d=dataset, k=k: patternwell.subgroups(d, size=100, max_length=k) for k in (3, 5, 8)]
            print_row(name, *map(best_time, runs))

    if re.search(only, "million"):
        print_header("a million rows of 20 columns", "reading", "subgroups", "peak MB", "found")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "million.csv")
            apart(write_million_rows, path)
            for target, other in (("label", "amount"), ("amount", "label")):
                print_row(target, *apart(million_rows, path, target, other))


if __name__ == "__main__":
    parts = {"promise": promise, "power": power, "speed": speed}
    given = arguments(__doc__, parts)
    parts[given.part](given.shared / "data", given.only)
