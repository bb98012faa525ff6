"""The estimators beside imodels' RuleFit, at ten rules. Needs `pip install imodels`.

Both get the same five folds. RuleFit needs numbers alone, so it gets one-hot categories and medians for missing values,
outside its time. Ours get the data frame as it is, and reading it counts.
"""

import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from imodels import RuleFitClassifier, RuleFitRegressor
from sklearn.metrics import accuracy_score, r2_score, roc_auc_score
from sklearn.model_selection import KFold, StratifiedKFold

from benchmarks.common import arguments, print_header, print_row, timed
from patternwell.data.opening import open_file
from patternwell.estimators import PatternClassifier, PatternRegressor
from patternwell.specs.datasets import ReadSpec

RULES = 10
#: The first five served while the defaults were chosen. The others were then run once.
TABLES = {
    "five": ["diabetes.arff", "credit-g.arff", "adult-train.csv", "cal-housing.arff", "winequality-red.csv"],
    "others": ["breast-w.arff", "credit-a.arff", "heart-statlog.arff", "ionosphere.arff", "kr-vs-kp.arff", "sick.arff",
               "abalone.arff", "auto-mpg.arff"],
}  # fmt: skip


def load(file: Path) -> tuple[pd.DataFrame, np.ndarray]:
    cells = open_file(file, ReadSpec(target="-1"), 2**30, []).table.frame
    frame = pd.DataFrame({column.name: column.to_list() for column in cells})
    for name in frame.select_dtypes(exclude="number"):
        frame[name] = frame[name].str.strip().replace("?", None)
        if pd.to_numeric(frame[name], errors="coerce").count() == frame[name].count():
            frame[name] = pd.to_numeric(frame[name])
    y = frame.pop(frame.columns[-1])
    return frame, (y == y.iloc[0]).to_numpy(int) if y.nunique() == 2 else y.to_numpy(float)


def evaluate(make, size, X: pd.DataFrame, y: np.ndarray, classes: bool) -> np.ndarray:
    """Means over the folds: accuracy or R², AUC, rules, and seconds to fit."""
    found = []
    for train, test in (StratifiedKFold if classes else KFold)(5, shuffle=True, random_state=0).split(X, y):
        seconds, fitted = timed(partial(make().fit, X.iloc[train], y[train]), time.perf_counter)
        score = (accuracy_score if classes else r2_score)(y[test], fitted.predict(X.iloc[test]))
        area = roc_auc_score(y[test], fitted.predict_proba(X.iloc[test])[:, 1]) if classes else np.nan
        found.append([score, area, size(fitted), seconds])
    return np.mean(found, axis=0)


def main(data: Path, names: list[str]) -> None:
    warnings.simplefilter("ignore")
    both = [f"{what}: {who}" for what in ("Accuracy or R²", "AUC", "Rules", "Seconds") for who in ("ours", "RuleFit")]
    print_header("Table", "Rows", *both, "Speed-up")
    for name in names:
        X, y = load(data / name)
        classes, numbers = y.dtype == int, pd.get_dummies(X, dtype=float)
        numbers = (
            numbers.fillna(numbers.median()).fillna(0).set_axis([f"x{k}" for k in range(numbers.shape[1])], axis=1)
        )
        estimator, peer = (PatternClassifier, RuleFitClassifier) if classes else (PatternRegressor, RuleFitRegressor)
        estimator(RULES).fit(X[:200], y[:200] if not classes else np.arange(len(y[:200])) % 2)  # loads the kernels
        ours = evaluate(
            partial(estimator, RULES),
            lambda one: len((one.models_[0] if hasattr(one, "models_") else one.model_).terms),
            X,
            y,
            classes,
        )
        theirs = evaluate(
            partial(peer, max_rules=RULES, random_state=0),
            lambda one: np.count_nonzero(one.coef),
            numbers,
            y,
            classes,
        )
        cells = [
            "" if np.isnan(cell) else f"{cell:.{digits}f}"
            for pair, digits in zip(zip(ours, theirs, strict=True), (3, 3, 1, 2), strict=True)
            for cell in pair
        ]
        print_row(name.split(".")[0], f"{len(y):,}", *cells, float(theirs[3] / ours[3]))


if __name__ == "__main__":
    options = arguments(__doc__, TABLES)
    main(options.shared / "data" / "tables", TABLES[options.part])
