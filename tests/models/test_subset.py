"""What a user gets from `fit(max_terms=…)`."""

import json
from dataclasses import replace

import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from patternwell import Model, fit, read
from patternwell.errors import InvalidSpec
from patternwell.patterns.counting import count_described
from patternwell.specs.fits import FitSpec
from tests.lasso.oracle import stored_nodes
from tests.lasso.test_subgraphs import SAME, as_networkx, random_graphs


def table(y, **columns):
    types = [f"{name}:number" for name, values in columns.items() if np.asarray(values).dtype.kind in "if"]
    frame = pl.DataFrame({**columns, "y": y}, nan_to_null=True)
    return read(frame, target="y", format="table", types=types)


def normal_columns(rng, n_rows, n_columns=8):
    return {f"x{k}": rng.standard_normal(n_rows) for k in range(n_columns)}


def texts(model):
    return sorted(term["text"] for term in model.terms)


@pytest.mark.parametrize(
    ("options", "method"),
    [
        ({"max_terms": 5}, "subset"),
        ({"max_terms": 5, "loss": "logistic", "cv": 2, "lambdas": None}, "subset"),
        ({}, "lasso"),
        *(({"max_terms": 5, **own}, "lasso") for own in ({"tol": 1e-6}, {"l2": 0}, {"n_lambdas": 9}, {"lambdas": [1]})),
        ({"max_terms": 5, "loss": "squared_hinge"}, "lasso"),
        ({"method": "subset"}, "subset"),
    ],
)
def test_the_default_method(options, method):
    info = table([0, 1] * 5, x=np.arange(10)).info
    spec = FitSpec.parse(options).resolved(info)
    assert spec.method == method
    assert FitSpec.parse(spec.model_dump()).resolved(info).model_dump() == spec.model_dump()


def test_a_field_of_the_lasso_is_refused():
    with pytest.raises(InvalidSpec, match="l2 goes with the method lasso"):
        fit(table([0, 1] * 5, x=np.arange(10)), method="subset", l2=1)


@pytest.mark.parametrize("loss", ["logistic", "squared"])
@pytest.mark.parametrize(
    ("x", "cut"), [(np.arange(1000), 980), (np.arange(1000), 37), (np.arange(30, 80), 60), (np.arange(150_000), 79013)]
)
def test_a_threshold_is_learnt_exactly(loss, x, cut):
    model = fit(table((x >= cut).astype(int), x=x), max_terms=10, loss=loss).model()
    assert texts(model) in ([f"x>={cut}"], [f"x<{cut}"])
    scores = model.scores(pl.DataFrame({"x": x}))
    assert np.array_equal(scores > 0, x >= cut) if loss == "logistic" else np.allclose(scores, x >= cut, atol=1e-6)


def test_a_line_is_one_ramp():
    x = np.random.default_rng(0).uniform(10, 90, 500)
    model = fit(table(7 + 3 * x, x=x), max_terms=10).model()
    [ramp] = model.terms
    assert (ramp["kind"], ramp["min"], ramp["max"]) == ("ramp", 10, 90)
    assert (ramp["coefficient"], model.document["intercept"]) == pytest.approx((3, 7), rel=1e-5)
    low, high, blank = model.predict([{"x": -5}, {"x": 1000}, {"x": None}])
    assert [low["value"], high["value"], blank["value"]] == pytest.approx([37, 277, 7 + 3 * ramp["fill"]], rel=1e-5)
    assert model.table()["when"].to_list() == ["to start with", "for each unit of x from 10 to 90"]


@pytest.mark.parametrize("seed", [4, 16, 29, 31])
def test_an_exact_sum_of_rules_keeps_no_idle_term(seed):
    rng = np.random.default_rng(seed)
    x = {f"x{k}": rng.integers(0, 10, 1000) for k in range(6)}

    def rule():
        return np.all([x[f"x{k}"] >= rng.integers(2, 8) for k in rng.choice(6, rng.integers(1, 4), replace=False)], 0)

    y = sum(rng.integers(1, 9) * rule() for _ in range(4))
    found = fit(table(y, **x), max_terms=10, loss="squared")
    assert found.model().scores(pl.DataFrame(x)) == pytest.approx(y, abs=1e-5)
    assert min(abs(term["coefficient"]) for term in found.model().terms) > 0.1
    assert found.path[found.selected]["n_active"] == len(found.model().terms)


def test_sets_intervals_and_missing_values():
    rng = np.random.default_rng(0)
    town = rng.choice(list("abcdefgh"), 3000)
    age = np.where(rng.random(3000) < 0.1, np.nan, rng.integers(0, 100, 3000))
    y = 5.0 * np.isin(town, ["b", "e", "f"]) + 3 * np.isnan(age) - 4 * ((age >= 30) & (age < 45))
    model = fit(table(y + 0.1 * rng.standard_normal(3000), town=town, age=age), max_terms=10).model()
    assert {term["text"]: term["coefficient"] for term in model.terms} == pytest.approx(
        {"town in {b, e, f}": 5, "age is missing": 3, "30<=age<45": -4}, abs=0.03
    )
    rows = [{"town": "e", "age": 44.9}, {"town": "new", "age": None}, {"town": None, "age": 45}]
    assert model.scores(rows) == pytest.approx([1, 3, 0], abs=0.03)


@pytest.mark.parametrize("seed", range(4))
def test_planted_rules_come_without_conditions_that_only_keep_them_apart(seed):
    rng = np.random.default_rng(seed)
    x = normal_columns(rng, 3000)
    y = 2.0 * ((x["x0"] >= 0) & (x["x1"] < 0.5)) - 2 * (x["x2"] >= 0.7) + 0.3 * rng.standard_normal(3000)
    found = fit(table(y, **x), max_terms=6)
    assert [point["n_active"] for point in found.path] == list(range(7))
    assert texts(found.model()) == ["x0>=0 & x1<0.5", "x2>=0.7"]


@pytest.mark.parametrize("as_text", [False, True])
def test_two_columns_that_say_nothing_alone(as_text):
    x = normal_columns(np.random.default_rng(0), 1000, 20)
    y = (x["x7"] > 0.1) ^ (x["x13"] > 0)
    columns = {name: np.where(values > (0.1 if name == "x7" else 0), "hi", "lo") for name, values in x.items()}
    found = fit(table(y, **(columns if as_text else x)), max_terms=4)
    assert found.path[found.selected]["cv_accuracy"] > 0.97


@pytest.mark.parametrize("kind", ["classes", "rare class", "three classes", "heavy tails", "heavy weights"])
def test_noise_gives_no_terms(kind):
    rng = np.random.default_rng(0)
    targets = {
        "rare class": lambda: rng.permutation(300) < 9,
        "three classes": lambda: rng.choice(list("abc"), 300),
        "heavy tails": lambda: rng.lognormal(0, 2, 300),
    }
    n_with_terms = 0
    for _ in range(20):
        dataset = table(targets.get(kind, lambda: rng.random(300) < 0.5)(), **normal_columns(rng, 300))
        if kind == "heavy weights":
            dataset = replace(dataset, weights=1000 * rng.lognormal(0, 1, 300))
        n_with_terms += fit(dataset, max_terms=5).selected > 0
    assert n_with_terms <= 1


def test_no_fold_sees_its_held_out_targets():
    """The target follows x on the held-out rows alone, so only a leak could predict it."""
    rng = np.random.default_rng(0)
    x = normal_columns(rng, 600)
    y = np.where(np.arange(600) < 300, rng.random(600) < 0.5, x["x3"] > 0)
    found = fit(table(y, **x), max_terms=1, splits=[(range(300), range(300, 600))])
    assert "x3" in found.model(1).terms[0]["text"]
    assert found.path[1]["cv_auc"] < 0.6
    assert found.selected == 0


def test_probabilities_are_calibrated():
    def rows(n_rows, seed):
        rng = np.random.default_rng(seed)
        x = normal_columns(rng, n_rows)
        return x, rng.random(n_rows) < expit(x["x0"] - 0.5 * x["x1"] ** 2 + 1.5 * (x["x2"] * x["x3"] > 0.5) - 1)

    (x, y), (new_x, new_y) = rows(5000, 0), rows(40_000, 1)
    model = fit(table(y, **x), max_terms=30).model()
    line = LogisticRegression(C=np.inf).fit(model.scores(pl.DataFrame(new_x))[:, None], new_y)
    assert 0.9 < line.coef_[0, 0] < 1.1
    assert model.probabilities(pl.DataFrame(new_x)).mean() == pytest.approx(new_y.mean(), abs=0.015)


@pytest.mark.parametrize("method", ["subset", "lasso"])
@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_a_weight_of_2_acts_as_the_row_twice(method, loss):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {"a": rng.integers(0, 4, 200), "b": rng.choice(list("pqr"), 200), "w": rng.integers(0, 4, 200)}
    )
    frame = frame.with_columns(y=((pl.col("a") > 1) & (pl.col("b") != "p")) ^ pl.Series(rng.random(200) < 0.15))
    frame = frame.with_columns(pl.col("y").cast(int))
    repeated = frame[np.repeat(np.arange(200), frame["w"])].drop("w")
    options = {"method": method, "loss": loss, "max_terms": 4, "cv": 0} | ({"tol": 1e-11} if method == "lasso" else {})
    one, other = fit(read(frame, target="y", weight="w"), **options), fit(read(repeated, target="y"), **options)
    assert one.model().terms
    assert one.model().scores(repeated) == pytest.approx(other.model().scores(repeated), abs=1e-5)


@pytest.mark.parametrize("method", ["subset", "lasso"])
def test_rows_with_no_target_are_left_out_and_counted(method):
    rows = [{"kind": "ab"[at % 2], "y": None if at % 5 == 0 else float(at % 2) + at % 3 / 10} for at in range(60)]
    found = fit(read(rows, target="y"), method=method)
    assert found.notes == ["12 row(s) have no value for 'y', and were left out."]
    assert found.path == fit(read([row for row in rows if row["y"] is not None], target="y"), method=method).path


def test_several_classes_share_one_model_and_each_prediction_shows_its_sum(tmp_path):
    rng = np.random.default_rng(0)
    x = normal_columns(rng, 900, 3)
    y = np.array(["mid", "high", "low"])[np.argmax([0 * x["x0"], 3 * x["x0"] - 1, 6 * (x["x1"] < -0.5) - 3], axis=0)]
    y[0] = "few"
    found = fit(table(y, **x), max_terms=5)
    found.model().save(tmp_path / "model.json")
    model = Model.load(tmp_path / "model.json")
    assert found.path[found.selected]["cv_auc"] > 0.98
    assert all(list(term["coefficients"]) == ["few", "high", "low", "mid"] for term in model.terms)
    predictions = model.predict(pl.DataFrame(x))
    assert np.mean([one["value"] for one in predictions] == y) > 0.95
    for one in predictions[:50]:
        sums = {
            label: start + sum(term["part"][label] for term in one["terms"]) for label, start in one["start"].items()
        }
        assert one["score"] == pytest.approx(sums)
        powers = np.exp(list(sums.values()))
        assert list(one["probabilities"].values()) == pytest.approx(powers / powers.sum())


def test_baskets_get_common_patterns_and_rare_items():
    rng = np.random.default_rng(0)
    rows = [{f"i{item}" for item in np.flatnonzero(rng.random(40) < 0.3)} for _ in range(4000)]
    for row in rows[:12]:
        row.add("caviar")
    y = [3 * ({"i1", "i2"} <= row) + 4 * ("caviar" in row) + rng.standard_normal() for row in rows]
    assert texts(fit(read(rows, labels=y), max_terms=5).model()) == ["caviar", "i1 & i2"]


def test_sequences_get_their_order():
    rng = np.random.default_rng(0)
    rows = ["".join(rng.choice(list("abcdef"), 6)) for _ in range(400)]
    labels = ["b" in row.partition("e")[2] for row in rows]
    dataset = read([[[item] for item in row] for row in rows], labels=labels)
    assert texts(fit(dataset, max_terms=5).model()) == ["e → b"]


@given(st.integers(0, 10**6))
def test_a_count_is_of_distinct_sets_of_vertices(seed):
    rows = random_graphs(seed, 2, "aab", "x", most=5)
    dataset = read({"rows": rows})
    for term, _ in stored_nodes(dataset, max_length=3):
        matchers = (nx.isomorphism.GraphMatcher(as_networkx(row), as_networkx(term["graph"]), **SAME) for row in rows)
        places = [len(set(map(frozenset, matcher.subgraph_monomorphisms_iter()))) for matcher in matchers]
        assert count_described(dataset, term).tolist() == places


def test_molecules_get_counts_of_atoms_and_their_other_columns():
    rng = np.random.default_rng(0)
    sizes = rng.integers([1, 0, 0, 0], [12, 3, 3, 2], (200, 4))
    frame = pl.DataFrame(
        {
            "smiles": ["C" * chain + "C(O)" * alcohols + "OC" * ethers for chain, alcohols, ethers, _ in sizes],
            "solvent": np.array(["oil", "water"])[sizes[:, 3]],
            "y": 0.5 * sizes[:, :3].sum(axis=1) - 3 * sizes[:, 1] + 2 * sizes[:, 3],
        }
    )
    model = fit(read(frame, target="y", covariates=["solvent"]), max_terms=10, loss="squared").model()
    assert {"number of C", "number of O with 1 H"} <= set(texts(model))
    new = [{"smiles": "C" * 20, "solvent": "oil"}, {"smiles": "OCCO", "solvent": "water"}, {"smiles": "C("}]
    icosane, glycol, broken = model.predict(new)
    assert [icosane["value"], glycol["value"]] == pytest.approx([10, -3], abs=1e-3)
    assert broken["value"] is None
    assert "C(" in broken["error"]


_NUMBERS = st.sampled_from([None, 0.0, 1.0, 1.0000000001, -3.5, 1e-300, 1e300, -1e300, np.inf, 20240131.0])


@given(
    st.lists(
        st.tuples(_NUMBERS, _NUMBERS, st.sampled_from([None, "a", "b"]), st.integers(0, 2)), min_size=2, max_size=30
    ),
    st.sampled_from(["squared", "logistic"]),
    st.sampled_from([0, None]),
    st.integers(1, 3),
)
def test_any_small_table_however_degenerate(rows, loss, cv, min_support):
    frame = pl.DataFrame([(0.5, 0.5, "a", 0), (2.0, 2.0, "b", 1), *rows], ["u", "v", "c", "y"], orient="row")
    dataset = read(frame, target="y", format="table", types=["u:number", "v:number", "c:category"])
    found = fit(dataset, max_terms=4, loss=loss, cv=cv, min_support=min_support)
    model = found.model(-1)
    json.dumps([found.path, model.document], allow_nan=False)
    scores = model.scores(frame)
    assert np.isfinite(scores).all()
    if loss == "squared":  # the intercept is free, so the exported model's errors sum to 0
        assert scores.mean() == pytest.approx(frame["y"].mean(), abs=1e-4)
    predictions = model.predict(frame)
    for term in model.terms:
        if term["kind"] == "rule":
            matched = sum(term["text"] in [own["text"] for own in one["terms"]] for one in predictions)
            assert term["support"] == matched >= min_support
