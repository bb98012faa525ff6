import math
from dataclasses import replace

import numpy as np
import orjson
import polars as pl
import pytest
from scipy import stats

import patternwell
from patternwell import Dataset, subgroups
from patternwell.bitsets import as_mask
from patternwell.data.tables.raw import raw_columns, with_covariates
from patternwell.errors import InvalidSpec
from patternwell.findings.subgroups.gain import residuals_of
from patternwell.findings.subgroups.table_space import TableSpace
from patternwell.models.subset.table_terms import Condition
from patternwell.models.terms import TermValues
from tests.findings.subgroups import datasets
from tests.findings.subgroups.datasets import table_with, with_target

N = 3000
TABLE = datasets.random_table(np.random.default_rng(0), N)
AGE, CITY = pl.col("age"), pl.col("city")
PLANTED = {
    "age>=50": AGE >= 50,
    "30<=age<50": (AGE >= 30) & (AGE < 50),
    "city in {Graz, Oslo}": CITY.is_in(["Graz", "Oslo"]),
    "score is missing": pl.col("score").is_null(),
    "age<40 & city=Riga": (AGE < 40) & (CITY == "Riga"),
}


def rows_of(test):
    return TABLE.select(test).to_series().to_numpy()


def labels(planted, seed=1):
    return np.random.default_rng(seed).random(len(planted)) < np.where(planted, 0.8, 0.15)


def texts(found):
    return [one["text"] for one in found]


@pytest.mark.parametrize("text", PLANTED)
@pytest.mark.parametrize("direction", ["high", "low"])
@pytest.mark.parametrize("is_class", [True, False])
def test_a_planted_subgroup_is_the_whole_list(text, direction, is_class):
    planted = rows_of(PLANTED[text])
    values = labels(planted) if is_class else np.random.default_rng(1).exponential(size=N) + 3 * planted
    if direction == "low":
        values = ~values if is_class else -values
    found = subgroups(table_with(TABLE, values), direction=direction)
    assert texts(found) == [text]
    assert np.array_equal(found.rows(0), np.flatnonzero(planted))
    assert found.base == pytest.approx(values.mean())
    assert found[0]["mean"] == pytest.approx(values[planted].mean())
    assert found[0]["low"] < found[0]["mean"] < found[0]["high"]


def test_the_p_value_is_the_weakest_of_fishers_over_the_share_and_the_interval_has_that_share():
    rows = np.random.default_rng(0).random((600, 3)) < 0.5
    a, b = rows[:, 0], rows[:, 1]
    y = labels(a & b)
    [found] = subgroups(Dataset.from_rows([np.array(list("abc"))[row] for row in rows], y), max_length=2)
    share = 1 / 3 * (a & b).sum() / sum(math.comb(size, 2) for size in rows.sum(1).tolist())

    def fisher(other):
        return stats.fisher_exact([[y[x].sum(), (~y[x]).sum()] for x in (a & b, other)], alternative="greater").pvalue

    assert found["items"] == ["a", "b"]
    assert math.log(found["p_value"]) == pytest.approx(math.log(max(map(fisher, (~(a & b), a & ~b, b & ~a))) / share))
    interval = stats.binomtest(int(y[a & b].sum()), found["support"]).proportion_ci(1 - 0.05 * share)
    assert (found["low"], found["high"]) == pytest.approx(tuple(interval))


@pytest.mark.parametrize("seed", range(5))
def test_each_subgroup_has_the_rows_of_its_conditions_and_adds_some(seed):
    values = np.random.default_rng(seed).normal(size=N) + sum(map(rows_of, PLANTED.values()))
    dataset = table_with(TABLE, values)
    found, covered = subgroups(dataset, size=6), set()
    assert 3 <= len(found) <= 6
    for k, (one, cover) in enumerate(zip(found, TermValues(found.entries(), dataset).covers, strict=True)):
        rows = found.rows(k)
        assert np.array_equal(rows, np.flatnonzero(as_mask(cover)))
        assert one["new_rows"] == len(set(rows) - covered) >= one["support"] / 4
        assert one["mean"] > found.base
        assert one["p_value"] <= 0.05
        covered |= set(rows)


def test_a_sharp_subgroup_is_not_hidden_by_a_broad_one():
    rates = 0.05 + 0.5 * rows_of(AGE >= 50) + 0.25 * rows_of((AGE >= 50) & (CITY == "Riga"))
    found = subgroups(table_with(TABLE, np.random.default_rng(0).random(N) < rates))
    assert texts(found) == ["age>=50 & city=Riga", "age>=50"]


def test_two_conditions_that_say_nothing_alone_are_found():
    found = subgroups(table_with(TABLE, labels(rows_of((AGE >= 50) ^ (pl.col("noise") >= 0)))))
    assert sorted(texts(found)) == ["age<50 & noise>=0", "age>=50 & noise<0"]


def test_the_order_of_the_rows_does_not_matter():
    dataset = table_with(TABLE, labels(rows_of(PLANTED["age<40 & city=Riga"] | PLANTED["score is missing"])))
    assert subgroups(dataset).entries() == subgroups(dataset.take(np.random.default_rng(0).permutation(N))).entries()


def test_sequences_are_found_in_their_order():
    rows = datasets.random_events(np.random.default_rng(0), 800)
    planted = np.array(
        [any("b" in e and any("a" in f for f in row[k + 1 :]) for k, e in enumerate(row)) for row in rows]
    )
    found = subgroups(with_target(datasets.sequences_of(rows), labels(planted)))
    assert [one["sequence"] for one in found] == [[["b"], ["a"]]]
    assert np.array_equal(found.rows(0), np.flatnonzero(planted))


def test_graphs_are_found_beside_their_columns():
    graphs = datasets.random_graphs(np.random.default_rng(0), N)
    planted = np.array([any({names[u], names[v]} == {"N"} for u, v in edges) for names, edges in graphs])
    dataset = with_covariates(datasets.graphs_of(graphs), patternwell.read(TABLE))
    found = subgroups(with_target(dataset, labels(planted | rows_of(CITY == "Oslo"))))
    assert sorted(texts(found)) == ["[N]-s-[N]", "city=Oslo"]


SMALL = patternwell.read(TABLE.head(500))
IS_OLD = rows_of(AGE >= 50)[:500]
#: Only age has an effect on the mean.
TARGETS = {
    "a class": lambda random: random.random(500) < np.where(IS_OLD, 0.6, 0.2),
    "a heavy tail": lambda random: random.lognormal(0, 2, 500),
    "a heavy tail and an effect": lambda random: random.standard_t(2, 500) + 5 * IS_OLD,
    "a skewed spread": lambda random: (random.exponential(size=500) - 1) * (1 + 9 * rows_of(CITY == "Oslo")[:500]),
}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("direction", ["high", "low"])
def test_few_lists_have_a_condition_on_noise(target, direction):
    random = np.random.default_rng(0)
    lists = [subgroups(with_target(SMALL, TARGETS[target](random)), direction=direction) for _ in range(60)]
    columns = [{test["column"] for one in found for test in one["conditions"]} for found in lists]
    assert sum(bool(used - {"age"}) for used in columns) <= 3


def test_rows_with_no_target_are_left_out():
    planted = rows_of(AGE >= 50)
    values = [None if row % 3 == 0 else label for row, label in enumerate(labels(planted).tolist())]
    found = subgroups(table_with(TABLE, values))
    assert np.array_equal(found.rows(0), np.flatnonzero(planted & (np.arange(N) % 3 > 0)))
    assert found.summary()["notes"] == ["1,000 row(s) have no value for 'y', and were left out."]


@pytest.mark.parametrize(("scale", "origin"), [(1e-300, 0), (1e306, 0), (1, 1e12)])
def test_the_targets_unit_does_not_matter(scale, origin):
    values = np.random.default_rng(0).normal(size=N).round(2) + rows_of(AGE >= 50)
    [plain], [moved] = (subgroups(table_with(TABLE, one)) for one in (values, values * scale + origin))
    for name in ("mean", "low", "high"):
        assert (moved[name] - origin) / scale == pytest.approx(plain[name], abs=1e-2)


def test_the_answer_is_json_a_flat_table_and_text():
    found = subgroups(table_with(TABLE, labels(rows_of(AGE >= 50))))
    assert orjson.loads(orjson.dumps([found.summary(), found.entries()])) == [found.summary(), list(found)]
    line = found.table().row(0, named=True)
    assert (line["subgroup"], line["rate"], line["rate_in_all_rows"]) == ("age>=50", found[0]["mean"], found.base)
    assert line["measure"] == f"rate of {found.target}={found.spec.positive_class}"
    assert "high rate of y=true" in repr(found)
    with pytest.raises(InvalidSpec, match="no subgroup 1"):
        found.rows(1)


@pytest.mark.parametrize(
    ("dataset", "reason"),
    [
        (Dataset.from_rows([["a"], ["b"]], [0, 1]), "too few"),
        (Dataset.from_rows([[], [], []], [0, 1, 2.5]), "too few"),
        (Dataset.from_rows([["a"]] * 100, [0, 1] * 50), "than chance explains"),
        (table_with(pl.DataFrame({"same": [1.5] * 100, "word": ["a"] * 100}), [0, 1] * 50), "than chance explains"),
        (table_with(TABLE, np.random.default_rng(0).pareto(1, N)), "logarithm"),
    ],
)
def test_an_empty_list_says_why(dataset, reason):
    found = subgroups(dataset)
    assert found.table().shape == (0, 9)
    assert reason in found.notes[-1]


@pytest.mark.parametrize(
    ("targets", "options", "message"),
    [
        (None, {}, "need a target"),
        ([1, 1, 1], {}, "same in every row"),
        (["a", "b", "c"], {}, "Set positive_class"),
        (["a", "b", "b"], {"positive_class": "z"}, "'z'"),
        (["a", "b", "b"], {"alpha": 0}, "alpha"),
    ],
)
def test_what_cannot_be_answered_is_refused(targets, options, message):
    with pytest.raises(InvalidSpec, match=message):
        subgroups(Dataset.from_rows([["x"], ["y"], ["x"]], targets), **options)


def test_one_class_of_several_and_weights():
    names = np.where(labels(rows_of(AGE >= 50)), "gold", np.where(rows_of(CITY == "Oslo"), "silver", "tin"))
    found = subgroups(replace(table_with(TABLE, names), weights=np.arange(N) + 1.0), positive_class="gold")
    assert texts(found) == ["age>=50"]
    assert "each row counts once" in found.notes[0]


def test_a_set_holds_the_categories_that_stand_out_in_all_rows():
    dataset = patternwell.read(TABLE)
    space = TableSpace(raw_columns(dataset), N, 3)
    scores = labels(rows_of(PLANTED["city in {Graz, Oslo}"])) * 1.0
    bern_and_graz = Condition(2, space.bins[2].prices[2], codes=(0, 1))
    mended = space.completed((bern_and_graz,), residuals_of(scores, space.rows(())))
    assert space.describe(mended)["text"] == "city in {Graz, Oslo}"
