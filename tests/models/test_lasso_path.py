"""Where the LASSO's default path ends, what its models show, and the validation scores of both methods."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from patternwell import Dataset, fit
from patternwell.errors import InvalidSpec
from patternwell.losses import Logistic, Multinomial, Squared
from patternwell.models.validation import Scorer, tally
from tests.lasso.oracle import random_problem

ROWS, Y = random_problem("squared", n_rows=300)
NOISY = Dataset.from_rows(ROWS, Y.tolist())


def test_the_default_path_ends_once_validation_has_turned():
    short, whole = fit(NOISY), fit(NOISY, n_lambdas=100)
    assert len(short.path) < len(whole.path) == 100
    assert short.selected == whole.selected < len(short.path) - 1
    assert short.lambdas == pytest.approx(whole.lambdas[: len(short.path)])


def test_it_goes_on_while_validation_improves():
    y = [1000 * ("0" in row) + ("1" in row) for row in ROWS]
    found = fit(Dataset.from_rows(ROWS, y), loss="squared")
    assert len(found.path) > 100
    assert [term["text"] for term in found.model().terms[:2]] == ["0", "1"]


@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize("l2", [0, 1])
def test_no_mirror_and_no_speck_is_shown_or_counted(loss, l2):
    rng = np.random.default_rng(0)
    cells = rng.integers(0, [2, 2, 3], (500, 3))
    rows = [[f"{name}={value}" for name, value in zip("abc", row, strict=True)] for row in cells]
    y = (cells @ [2, -1, 1] + rng.logistic(size=500) > 1).astype(int)
    found = fit(Dataset.from_rows(rows, y.tolist()), loss=loss, l2=l2, cv=0)
    for k, point in enumerate(found.path):
        weights = {term["text"]: term["coefficient"] for term in found.model(k).terms}
        assert len(weights) == point["n_active"]
        assert point["gap"] <= 1e-6
        assert not any({f"{name}=0", f"{name}=1"} <= weights.keys() for name in "ab")
        assert min(map(abs, weights.values()), default=1) > 1e-4


def test_auc_and_r2_are_those_of_scikit_learn():
    rng = np.random.default_rng(0)
    y, scores, weights = rng.integers(0, 3, 200), rng.integers(-3, 3, (3, 200)) / 2, rng.random(200)

    def scored(loss, own):
        return Scorer(loss).scores([tally(loss, own)])

    two = scored(Logistic(np.where(y == 0, 1.0, -1.0), weights), scores[0])
    assert two["cv_auc"] == pytest.approx(roc_auc_score(y == 0, scores[0], sample_weight=weights))
    chances = Multinomial.probabilities(scores)
    each = [roc_auc_score(y == k, chances[k]) for k in range(3)]
    pairs = np.bincount(y) * (200 - np.bincount(y))
    assert scored(Multinomial(y, 3), scores)["cv_auc"] == pytest.approx(np.average(each, weights=pairs))
    assert scored(Squared(y * 1.0), scores[0])["cv_r2"] == pytest.approx(1 - np.mean((y - scores[0]) ** 2) / y.var())


@pytest.mark.parametrize("splits", [[([0, 1], [1, 2])], [([0, 1], [300])], []])
def test_splits_that_cannot_validate_are_refused(splits):
    with pytest.raises(InvalidSpec):
        fit(NOISY, splits=splits)
