import json
import math

import numpy as np
import pytest

from patternwell import Dataset, Model, fit
from patternwell.errors import InvalidFile, InvalidSpec
from patternwell.models.validation import deal
from tests.lasso.oracle import LOSSES, loss_and_slope, random_problem

ROWS, SIGNS = random_problem("logistic", n_rows=120)
LABELLED = Dataset.from_rows(ROWS, ["quit" if sign > 0 and at % 9 else "stay" for at, sign in enumerate(SIGNS)])


def test_a_constant_target_gives_its_value_and_no_terms():
    result = fit(Dataset.from_rows([["a"], ["b"], ["a", "b"]], [4, 4, 4]))
    assert (result.lambda_max, result.model().terms, result.model().predict([["a"]])[0]["value"]) == (0, [], 4)
    json.dumps(result.path, allow_nan=False)


def test_lambda_max_by_hand():
    result = fit(Dataset.from_rows([["x"], ["x"], [], []], [101, 101, 100, 100]), loss="squared", n_lambdas=100)
    assert result.lambda_max == pytest.approx(1)
    assert result.model(-1).terms == [
        {"kind": "rule", "text": "x", "items": ["x"], "coefficient": pytest.approx(0.99), "support": 2}
    ]


@pytest.mark.parametrize("loss", LOSSES)
def test_rows_without_any_useful_pattern(loss):
    for rows in ([[]] * 4, [["a"]] * 4, [["a"], ["a"], ["b"], ["b"]]):
        result = fit(Dataset.from_rows(rows, [1, -1, 1, -1]), loss=loss)
        assert [(point["n_active"], point["intercept"]) for point in result.path] == [(0, 0)]
        assert abs(result.path[0]["gap"]) < 1e-15


@pytest.mark.parametrize(
    ("targets", "options", "param", "words"),
    [
        (None, {}, "dataset", "target"),
        ("aaaa", {}, "dataset", "one class"),
        ([1, 1, 1, 1], {"loss": "logistic"}, "dataset", "one class"),
        ([1, 2, 3, 1], {}, "loss", "positive_class"),
        ("abca", {}, "positive_class", "'a', 'b', 'c'"),
        ("abab", {"loss": "squared"}, "loss", "numeric"),
        ("abbb", {"cv": 2}, "cv", "only one of a class"),
        ("abab", {"cv": 5}, "cv", "2 to 4"),
        ("abab", {"lambdas": [1, 2]}, "lambdas", "smaller"),
        ("abab", {"lambdas": [1, 0]}, "lambdas.1", "greater"),
        ("abab", {"lambdas": []}, "lambdas", "at least 1"),
        ("abab", {"lambdas": [1], "n_lambdas": 5}, "lambdas", "either"),
        ("abab", {"lambda_min_ratio": 1}, "lambda_min_ratio", "less than 1"),
        ([0, 1e200, 0.5, 3], {}, "dataset", "Rescale"),
    ],
)
def test_a_bad_request_says_what_to_change(targets, options, param, words):
    with pytest.raises(InvalidSpec) as caught:
        fit(Dataset.from_rows([["a"], ["b"], [], ["a", "b"]], targets), **options)
    assert caught.value.param == param
    assert words in caught.value.detail


@pytest.mark.parametrize(
    ("targets", "options", "classes"),
    [
        ([0, 1, 1, 1], {}, ("1", "0")),
        (["No", "Yes", "Yes", "Yes"], {}, ("Yes", "No")),
        ("abbb", {}, ("a", "b")),
        ([1, 2, 3, 1], {"positive_class": 2.0}, ("2", "not 2")),
    ],
)
def test_the_positive_class(targets, options, classes):
    model = fit(Dataset.from_rows([["a"], ["b"], [], ["a", "b"]], targets), **options).model(0)
    assert tuple(model.document["classes"].values()) == classes


def test_folds_are_stratified_and_seeded():
    y = np.array([1.0] * 10 + [-1.0] * 93)
    folds = deal(y, 5, seed=0)
    assert np.bincount(folds[:10]).tolist() == [2] * 5
    assert np.ptp(np.bincount(folds)) == 1
    assert (deal(y, 5, seed=0) == folds).all()
    assert (deal(y, 5, seed=2**40) != folds).any()


@pytest.mark.parametrize("loss", LOSSES)
def test_validation_is_a_separate_fit_on_each_folds_training_rows(loss):
    """One row has an item of its own, which the fold that holds it out never sees."""
    rows, y = random_problem(loss)
    rows[0].append("unique")
    options = {"loss": loss, "min_support": 2, "tol": 1e-11}
    result = fit(Dataset.from_rows(rows, y.tolist()), cv=3, seed=4, l2=0.5, n_lambdas=4, **options)
    totals, empty = np.zeros(4), 0
    for k in range(3):
        held = deal(y, 3, seed=4) == k
        share, training = (
            1 - held.mean(),
            Dataset.from_rows([rows[i] for i in np.flatnonzero(~held)], y[~held].tolist()),
        )
        own = fit(training, cv=0, l2=0.5 * share, lambdas=[1e9, *(share * np.array(result.lambdas))], **options)
        scores = [
            [p["score"] for p in own.model(at).predict([rows[i] for i in np.flatnonzero(held)])] for at in range(5)
        ]
        found = [loss_and_slope(loss, y[held], np.array(f))[0] for f in scores]
        totals, empty = totals + found[1:], empty + found[0]
    assert [point["cv_loss"] for point in result.path] == pytest.approx(totals / len(y), rel=1e-5)
    assert result.empty_model["cv_loss"] == pytest.approx(empty / len(y))
    assert result.selected == totals.argmin()


def test_max_terms_caps_the_selected_model():
    free, capped = fit(LABELLED), fit(LABELLED, method="lasso", max_terms=2)
    assert len(capped.model().terms) <= 2 < len(free.model().terms)
    assert free.path[free.selected]["cv_loss"] < capped.path[capped.selected]["cv_loss"] < free.empty_model["cv_loss"]
    assert len(fit(LABELLED, method="lasso", cv=0, max_terms=2).model().terms) == 2
    with pytest.raises(InvalidSpec, match="by its index"):
        fit(LABELLED, cv=0).model()


def test_an_exported_model_predicts_labels_probabilities_and_terms(tmp_path):
    fit(LABELLED, max_terms=1).model().save(tmp_path / "model.json")
    model = Model.load(tmp_path / "model.json")
    [term] = model.terms
    hit, miss = model.predict([["1", "0", "novel"], []])
    score = model.document["intercept"] + term["coefficient"]
    probability = pytest.approx(1 / (1 + math.exp(-score)))
    assert hit == {
        "value": "quit",
        "score": score,
        "start": model.document["intercept"],
        "probability": probability,
        "unseen": ["novel"],
        "missing": [],
        "terms": [term | {"value": 1, "part": term["coefficient"]}],
    }
    assert (miss["value"], miss["terms"]) == ("stay", [])
    assert "if 0 & 1" in str(model)


@pytest.mark.parametrize("content", [b"{", b"[]", b'{"terms": []}'])
def test_a_file_that_is_no_model(content):
    with pytest.raises(InvalidFile):
        Model.load(content)
