"""Short models beside LightGBM, RuleFit and FIGS, all at their defaults and on one core.

Needs `pip install lightgbm imodels`. Run it with OMP_NUM_THREADS, OPENBLAS_NUM_THREADS and POLARS_MAX_THREADS set to 1.
Times are CPU seconds from a data frame to a model, so ours include reading the frame and validating.
"""

import re
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from scipy.special import expit
from scipy.stats import gmean
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import r2_score, roc_auc_score

import patternwell
from benchmarks.common import apart, arguments, measured, print_header, print_row, timed
from patternwell.data.tables.raw import NumberColumn, raw_columns

#: Those with a * were kept aside while the defaults were chosen.
TABLES = [
    *("titanic", "credit-g", "diabetes", "credit-a*", "sick", "kr-vs-kp*", "adult-train", "phoneme"),
    *("auto-mpg", "winequality-red", "abalone*", "cal-housing", "beijing-pm25*"),
]
OTHER_TABLES = [
    *("ionosphere", "colic", "breast-w*", "heart-statlog*", "tic-tac-toe*", "vote*", "hepatitis", "heart-c*"),
    *("breast-cancer", "mushroom*"),
]
CLASS_TABLES = ["iris", "wine", "glass", "vehicle", "car", "segment", "soybean", "splice", "pendigits"]
_TARGETS = {"titanic": "Survived", "beijing-pm25": "pm2.5", "wine": 1}
MOLECULES = {
    "Delaney": ("delaney-processed.csv", "measured log solubility in mols per litre"),
    "FreeSolv": ("FreeSolv_SAMPL.csv", "expt"),
}


class Table(NamedTuple):
    X: pd.DataFrame
    y: np.ndarray  # whole numbers for classes

    @property
    def has_classes(self) -> bool:
        return self.y.dtype.kind == "i"

    def take(self, rows: np.ndarray) -> "Table":
        return Table(self.X[rows], self.y[rows])

    def quality(self, scores: np.ndarray) -> float:
        if scores.ndim > 1:
            return float(np.mean(scores.argmax(axis=1) == self.y))
        return (roc_auc_score if self.has_classes else r2_score)(self.y, scores)


def load(shared: Path, name: str) -> Table:
    """The columns that we read, so that every method gets the same."""
    [file] = [*shared.glob(f"data/tables/{name}.*"), *shared.glob(f"data/prediction/{name}.*")]
    ignored = ["No", "year", "day"] if name == "beijing-pm25" else []
    dataset = patternwell.read(file, target=_TARGETS.get(name, -1), ignore=ignored)
    dataset = dataset.take(dataset.target.codes >= 0)
    columns = [
        one.values if isinstance(one, NumberColumn) else pd.Categorical.from_codes(one.codes, range(len(one.levels)))
        for one in raw_columns(dataset)
    ]
    target = dataset.target
    has_classes = not target.numeric or len(target.levels) == 2 or name in CLASS_TABLES
    y = target.codes.astype(int) if has_classes else target.levels[target.codes]
    return Table(pd.DataFrame({f"x{k}": column for k, column in enumerate(columns)}), y)


def folds_of(n_rows: int) -> list[np.ndarray]:
    return [np.random.default_rng(0).permutation(n_rows) % 5 == k for k in range(5)]


Scorer = Callable[[pd.DataFrame], np.ndarray]


def our_fit(training: Table, **options: Any) -> patternwell.Fit:
    dataset = patternwell.read(training.X.assign(y=training.y), target="y", format="table")
    return patternwell.fit(dataset, loss="logistic" if training.has_classes else "squared", **options)


def ours(training: Table, max_terms: int) -> Scorer:
    return our_fit(training, max_terms=max_terms).model().scores


def lightgbm(training: Table) -> Scorer:
    from lightgbm import LGBMClassifier, LGBMRegressor

    model = (LGBMClassifier if training.has_classes else LGBMRegressor)(n_jobs=1, verbose=-1).fit(*training)
    return partial(model.predict, raw_score=True)


def imodels_peer(training: Table, name: str, size: int) -> Scorer:
    """They need numbers alone, so they get one-hot categories and medians for missing values."""
    import imodels

    medians = pd.get_dummies(training.X, dtype=float).median()

    def numbers(X: pd.DataFrame) -> np.ndarray:
        return pd.get_dummies(X, dtype=float).fillna(medians).fillna(0).to_numpy()

    kind = getattr(imodels, name + ("Classifier" if training.has_classes else "Regressor"))
    model = kind(max_rules=size, random_state=0)
    model.fit(numbers(training.X), training.y)
    return lambda X: model.predict_proba(numbers(X))[:, 1] if training.has_classes else model.predict(numbers(X))


class Outcome(NamedTuple):
    quality: float
    seconds: float
    scores: np.ndarray  # of the held-out rows, fold after fold


def evaluate(method: Callable[[Table], Scorer], table: Table, folds: list[np.ndarray]) -> Outcome:
    qualities, times, scores = [], [], []
    for held_out in folds:
        seconds, scorer = timed(partial(method, table.take(~held_out)))
        scores.append(scorer(table.X[held_out]))
        qualities.append(table.take(held_out).quality(scores[-1]))
        times.append(seconds)
    return Outcome(float(np.mean(qualities)), float(np.median(times)), np.concatenate(scores))


def compare(shared: Path, only: str, names: list[str], with_peers: bool = True) -> None:
    """The share is (AUC − 0.5) or R², over LightGBM's. Tables of over 10,000 rows get one fold, and others five."""
    methods = {f"Ours, {size}": partial(ours, max_terms=size) for size in (10, 30)}
    for peer in ("RuleFit", "FIGS") if with_peers else ():
        methods |= {f"{peer}, {size}": partial(imodels_peer, name=peer, size=size) for size in (10, 30)}
    print_header("Table", "Rows", "LightGBM", *methods, "LightGBM, s", "Ours / it, 10", "30", "Slope, 10", "30")
    shares, ratios = [], []
    for name in filter(re.compile(only).search, names):
        table = load(shared, name.rstrip("*"))
        folds = folds_of(len(table.y))[: 1 if len(table.y) > 10_000 else 5]
        ours(table.take(folds[0]), 3)  # loads the kernels
        best = evaluate(lightgbm, table, folds)
        outcomes = [evaluate(method, table, folds) for method in methods.values()]
        chance = 0.5 if table.has_classes and best.scores.ndim == 1 else 0
        shares.append([(one.quality - chance) / (best.quality - chance) for one in outcomes])
        ratios.append([one.seconds / best.seconds for one in outcomes[:2]])
        held_out = np.concatenate([table.y[fold] for fold in folds])
        is_large = len(table.y) >= 5000 and best.scores.ndim == 1
        slopes = [f"{calibration_slope(one.scores, held_out):.2f}" if is_large else "" for one in outcomes[:2]]
        qualities = [f"{one.quality:.3f}" for one in (best, *outcomes)]
        print_row(name, f"{len(table.y):,}", *qualities, best.seconds, *ratios[-1], *slopes)
    means = [f"**{share:.3f}**" for share in np.mean(shares, axis=0)]
    print_row("**Mean share; geometric mean**", "", 1, *means, "", *gmean(ratios).tolist(), "", "")


def calibration_slope(scores: np.ndarray, y: np.ndarray) -> float:
    if y.dtype.kind == "i":
        return float(LogisticRegression(C=np.inf).fit(scores[:, None], y).coef_[0, 0])
    return float(np.polyfit(scores, y, 1)[0])


def planted(n_rows: int, seed: int) -> Table:
    """Twenty normal columns, and a class whose log-odds are the sum of six rules."""
    random = np.random.default_rng(seed)
    x = random.standard_normal((20, n_rows))
    rules = [
        (1.2, (x[0] > 0.3) & (x[1] < 0.6)),
        (-1.0, (x[2] > -0.4) & (x[3] > 0.15)),
        (1.5, (x[4] > 0.5) & (x[5] < -0.2) & (x[6] > -1.1)),
        (-0.8, x[7] > 0.85),
        (0.9, (x[8] < -0.35) & (x[0] < 1.25)),
        (-1.3, (x[9] > 0) & (x[10] > -0.75) & (x[11] < 0.45)),
    ]
    chances = expit(sum(weight * holds for weight, holds in rules))
    return Table(pd.DataFrame(x.T).add_prefix("x"), (random.random(n_rows) < chances).astype(int))


def _large_run(method: str, n_rows: int) -> tuple[float, float, float]:
    methods: dict[str, Callable[[Table], Scorer]] = {
        "LightGBM": lightgbm,
        "subset, 10": partial(ours, max_terms=10),
        "subset, 30": partial(ours, max_terms=30),
        "lasso": lambda table: our_fit(table).model().scores,
    }
    methods[method](planted(300, 2))
    training = planted(n_rows, 0)
    seconds, peak, _, scorer = measured(lambda: methods[method](training))
    new = planted(200_000, 1)
    return seconds, peak, new.quality(scorer(new.X))


def large(shared: Path, only: str) -> None:
    print_header("Rows", "Method", "AUC", "Seconds", "Peak MB")
    for n_rows in (100_000, 1_000_000):
        for method in ["LightGBM", "subset, 10", "subset, 30", *["lasso"] * (n_rows == 100_000)]:
            if re.search(only, f"{n_rows} {method}"):
                seconds, peak, auc = apart(_large_run, method, n_rows)
                print_row(f"{n_rows:,}", method, f"{auc:.4f}", seconds, peak)


def molecules(shared: Path, only: str) -> None:
    from rdkit import Chem
    from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

    print_header("Held-out RMSE", "Ours, 10", "Ours, 30", "Ridge on Morgan counts", "Ours, 10, s", "Ours, 30, s")
    for name, (file, target) in MOLECULES.items():
        frame = pl.read_csv(shared / "data/graphs/smiles" / file).select(pl.col("smiles").str.strip_chars(), target)
        y, generator = frame[target].to_numpy(), GetMorganGenerator(radius=2)
        counts = np.array([generator.GetCountFingerprintAsNumPy(Chem.MolFromSmiles(one)) for one in frame["smiles"]])
        errors, times = [], []
        for held_out in folds_of(len(y)):
            dataset = patternwell.read(frame.filter(~held_out), target=target)
            fits = [timed(partial(patternwell.fit, dataset, max_terms=size)) for size in (10, 30)]
            ridge = RidgeCV(np.geomspace(0.1, 100, 7)).fit(counts[~held_out], y[~held_out])
            scores = [fit.model().scores(frame.filter(held_out)) for _, fit in fits]
            errors.append(np.sqrt(np.mean(([*scores, ridge.predict(counts[held_out])] - y[held_out]) ** 2, axis=1)))
            times.append([seconds for seconds, _ in fits])
        print_row(name, *(f"{error:.2f}" for error in np.mean(errors, axis=0)), *np.median(times, axis=0).tolist())


def noise(shared: Path, only: str) -> None:
    """How many of the selected models have a term, where the target was shuffled."""
    random = np.random.default_rng(0)
    tables = {name: load(shared, name) for name in ("credit-g", "sick", "auto-mpg", "vehicle", "adult-train")}
    tables |= {f"planted, {n_rows:,}": planted(n_rows, 0) for n_rows in (300, 3000, 100_000)}
    tables["log-normal target"] = Table(planted(1000, 0).X, random.lognormal(0, 2, 1000))
    datasets = {
        name: patternwell.read(table.X.assign(y=table.y), target="y", format="table") for name, table in tables.items()
    }
    datasets["FreeSolv"] = patternwell.read(shared / "data/graphs/smiles/FreeSolv_SAMPL.csv", target="expt")
    datasets["a1a, as baskets"] = patternwell.read(shared / "data/libsvm/a1a")
    print_header("Data", "Rows", "Shuffles", "With any term")
    for name, dataset in datasets.items():
        if re.search(only, name):
            n_runs = 100 if dataset.n_rows < 5000 else 20
            loss = "logistic" if len(dataset.target.levels) < 5 else "squared"
            fits = (patternwell.fit(_shuffled(dataset, random), max_terms=10, loss=loss) for _ in range(n_runs))
            print_row(name, f"{dataset.n_rows:,}", n_runs, sum(fit.selected > 0 for fit in fits))


def _shuffled(dataset: patternwell.Dataset, random: np.random.Generator) -> patternwell.Dataset:
    from dataclasses import replace

    return replace(dataset, target=dataset.target.take(random.permutation(dataset.n_rows)))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {
        "tables": partial(compare, names=TABLES),
        "quick": partial(compare, names=TABLES, with_peers=False),
        "others": partial(compare, names=OTHER_TABLES, with_peers=False),
        "classes": partial(compare, names=CLASS_TABLES, with_peers=False),
        "large": large,
        "molecules": molecules,
        "noise": noise,
    }
    options = arguments(__doc__, parts)
    parts[options.part](options.shared, options.only)
