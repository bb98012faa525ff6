import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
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


NOISY = 3 * OLD_IN_OSLO - DEAR + np.random.default_rng(1).normal(size=600)


def test_weights_groups_and_seeds_give_the_librarys_model():
    weights, groups = np.arange(600) % 3, np.arange(600) // 20
    dataset = patternwell.read(X.assign(y=NOISY, w=weights), target="y", weight="w")
    splits = list(GroupKFold(3).split(X, NOISY, groups))
    seed = np.random.RandomState(4).randint(2**31)
    for parameters, options in [
        ({"cv": GroupKFold(3)}, {"splits": splits}),
        ({"cv": splits}, {"splits": splits}),
        ({"random_state": np.random.RandomState(4)}, {"seed": seed}),
    ]:
        fitted = PatternRegressor(5, **parameters).fit(X, NOISY, sample_weight=weights, groups=groups)
        assert fitted.model_.terms == patternwell.fit(dataset, max_terms=5, **options).model().terms != []
        assert pickle.loads(pickle.dumps(fitted)).predict(X).tolist() == fitted.predict(X).tolist()


def test_class_weights_are_row_weights():
    y = NOISY > 2
    balanced = PatternClassifier(3, class_weight="balanced").fit(X, y)
    weighted = PatternClassifier(3).fit(X, y, sample_weight=np.where(y, 300 / y.sum(), 300 / (~y).sum()))
    assert balanced.predict_proba(X) == pytest.approx(weighted.predict_proba(X))
    assert balanced.predict_proba(X)[:, 1].mean() > 1.5 * PatternClassifier(3).fit(X, y).predict_proba(X)[:, 1].mean()


def test_pure_noise_gives_no_terms():
    random = np.random.default_rng(2)
    columns = random.normal(size=(3000, 8))
    assert PatternRegressor().fit(columns, random.normal(size=3000)).model_.terms == []
    for n_classes in (2, 3):
        assert PatternClassifier().fit(columns, random.integers(n_classes, size=3000)).models_[0].terms == []


def _molecules():
    smiles = ["C" * (1 + k % 6) + "O" * (k % 4 == 0) for k in range(80)]
    smiles[3] = smiles[40] = "C("
    return pd.DataFrame({"smiles": smiles}), {"format": "smiles"}, lambda frame: frame.drop([3, 40])


def _orders():
    lines = [(k, item, -1 if k in (3, 40) else 1) for k in range(80) for item in ["jam", "tea"][: 1 + (k % 4 == 0)]]
    options = {"format": "orders", "group_by": "order", "item_column": "item", "quantity": "count"}
    return pd.DataFrame(lines, columns=["order", "item", "count"]), options, lambda frame: frame[frame["count"] > 0]


@pytest.mark.parametrize("make", [_molecules, _orders])
def test_targets_weights_and_splits_line_up_when_rows_are_left_out(make):
    frame, options, cleaned = make()
    y, weights, kept = np.arange(80) % 4 == 0, 1 + np.arange(80) % 3, np.delete(np.arange(80), [3, 40])
    splits = [[np.flatnonzero(np.isin(kept, rows)) for rows in split] for split in KFold(3).split(y)]
    fitted = PatternClassifier(2, cv=KFold(3), read_options=options).fit(frame, y, sample_weight=weights)
    clean = PatternClassifier(2, cv=splits, read_options=options).fit(cleaned(frame), y[kept], weights[kept])
    assert (fitted.left_out_.tolist(), fitted.models_[0].terms) == ([3, 40], clean.models_[0].terms)
    assert fitted.score(cleaned(frame), y[kept]) == 1
    with pytest.raises(ValueError, match="Row 3 of X cannot be read"):
        fitted.predict(frame)


def test_a_bad_cell_is_refused_and_never_taken_for_a_blank():
    fitted = PatternRegressor(2).fit(X, NOISY)
    with pytest.raises(ValueError, match="'old' of 'age'"):
        fitted.predict(X[:2].assign(age=["30", "old"]))
