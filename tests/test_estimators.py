import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import patternwell
from patternwell.estimators import PatternClassifier, PatternFeatures, PatternRegressor

_RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "age": np.where(_RNG.random(600) < 0.05, np.nan, _RNG.integers(2, 8, 600) * 10),
        "town": _RNG.choice(["Oslo", "Bonn", "Lyon", None], 600),
        "plan": pd.Categorical(_RNG.choice([10, 25, 70], 600)),
        "since": pd.Timestamp("2024-01-01") + pd.to_timedelta(_RNG.integers(0, 90, 600), "D"),
    },
    index=_RNG.permutation(600),
)
OLD_IN_OSLO, DEAR = ((X.age >= 50) & (X.town == "Oslo")).to_numpy(), (X.plan == 70).to_numpy()


@parametrize_with_checks([PatternClassifier(max_length=2), PatternRegressor(max_length=2), PatternFeatures()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_regressor_finds_planted_rules_and_their_full_weights():
    fitted = PatternRegressor(max_terms=2).fit(X, pd.Series(100 + 7 * OLD_IN_OSLO - 3 * DEAR, name="spend"))
    assert {term["text"]: term["coefficient"] for term in fitted.model_.terms} == pytest.approx(
        {"age>=50 & town=Oslo": 7, "plan=70": -3}, rel=0.03
    )
    assert fitted.predict(X) == pytest.approx([one["value"] for one in fitted.model_.predict(X)])


def test_more_classes_get_one_model_and_keep_their_labels():
    y = np.where(OLD_IN_OSLO, "gold", np.where(DEAR, "silver", "none"))
    fitted = PatternClassifier().fit(X[:400], y[:400])
    assert [model.document["classes"] for model in fitted.models_] == [["gold", "none", "silver"]]
    assert fitted.predict(X[400:]).tolist() == y[400:].tolist()
    assert fitted.predict_proba(X[400:]).sum(axis=1) == pytest.approx(1)


def test_they_work_in_pipelines_and_searches():
    pipeline = make_pipeline(PatternFeatures("discriminative", refine=True, random_state=0), LogisticRegression())
    assert cross_val_score(pipeline, X, OLD_IN_OSLO, cv=3).min() > 0.98
    search = GridSearchCV(PatternClassifier(cv=0), {"max_terms": [0, 3]}, cv=2).fit(X, OLD_IN_OSLO)
    assert (search.best_params_, search.best_score_) == ({"max_terms": 3}, 1)


def test_features_are_the_librarys_sample_under_their_names():
    fitted = PatternFeatures(constraints={}, random_state=7, sparse_output=False).set_output(transform="pandas").fit(X)
    expected = patternwell.collect(patternwell.sample(patternwell.read(X), "frq^2", n=200, seed=7))
    frame = fitted.transform(X)
    assert (list(frame.columns), list(frame.index)) == ([" & ".join(one) for one in expected], list(X.index))
    assert np.array_equal(frame, expected.features().toarray())


def test_baskets_and_polars_frames():
    rows = [{"tea", "jam"}, {"tea"}, {"jam"}, set()] * 20
    fitted = PatternClassifier(baskets=True).fit(rows, [1, 0, 0, 0] * 20)
    assert fitted.predict([["jam", "tea", "new"], ["jam"]]).tolist() == [1, 0]
    frame = pl.DataFrame({"age": X.age.to_numpy(), "town": X.town.astype(object).where(X.town.notna(), None).tolist()})
    assert PatternClassifier().fit(frame, OLD_IN_OSLO).score(frame, OLD_IN_OSLO) == 1
