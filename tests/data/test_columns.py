"""What each column is taken for."""

import io

import numpy as np
import pandas as pd
import pytest

from patternwell import read
from patternwell.data.tables.raw import raw_columns
from patternwell.errors import InvalidFile, InvalidSpec
from patternwell.sources import as_bytes
from tests.data.helpers import each_reading, labels, lines, read_twice, rows

N = 40
RNG = np.random.default_rng(3)
BASE = {"town": RNG.choice(["Ash", "Elm"], N), "age": RNG.integers(18, 80, N)}
SERIALS = RNG.choice(10**8, N, replace=False) + 7 * 10**8
AMOUNTS = np.round(np.exp(np.linspace(4, 12, N))).astype(int)
COUNTS = RNG.integers(1, 5, (N, 8)) * (RNG.random((N, 8)) < 0.25)
COUNTS[np.arange(N), np.arange(N) % 8] = 2
ITEMS = ["tea", "jam", "oat", "fig", "rye", "egg", "ham", "gin"]


def csv(frame, **options):
    return pd.DataFrame(frame).to_csv(**{"index": False} | options).encode()


def baskets(names):
    return [{str(names[k]) for k in np.flatnonzero(row)} for row in COUNTS]


@pytest.mark.parametrize(
    "index", [RNG.permutation(100)[:N], np.arange(N) % 20, pd.date_range("2024-01-01", periods=N)], ids=range(3)
)
def test_a_saved_index_is_never_a_feature(index):
    once = csv(pd.DataFrame(BASE, index=index), index=True)
    twice = csv(pd.read_csv(io.BytesIO(once)), index=True)
    for source in (once, twice, pd.read_csv(io.BytesIO(once))):
        assert rows(read_twice(source)) == rows(read(csv(BASE)))
    assert read_twice(once, types="1:category").columns[0].type == "category"


@pytest.mark.parametrize(
    ("name", "values", "type"),
    [
        ("body mass index", RNG.normal(25, 4, N), "number"),
        ("uv index", RNG.integers(0, 12, N), "number"),
        ("index", RNG.normal(25, 4, N), "number"),
        ("sensor id", RNG.normal(25, 4, N), "number"),
        ("index", RNG.permutation(500)[:N], "ignored"),
        ("CLIENTNUM", SERIALS, "ignored"),
        ("customerid", SERIALS, "ignored"),
        ("Account No.", SERIALS, "ignored"),
        ("RowNumber", np.arange(N) + 1, "ignored"),
        ("income", SERIALS, "number"),
        ("amount_paid", SERIALS, "number"),
        ("view_num", AMOUNTS, "number"),
        ("page number", RNG.integers(0, 12, N), "number"),
        ("store_id", RNG.integers(100, 109, N), "category"),
        ("sold", 20240101 + RNG.integers(0, 28, N) + 100 * RNG.integers(0, 12, N), "date"),
        ("price", 20240101 + RNG.integers(0, 1100, N), "number"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_name_counts_only_where_the_values_bear_it_out(name, values, type):
    frame = pd.DataFrame(BASE | {name: values})
    datasets = [read_twice(source) for source in (csv(frame), csv(frame, sep=";"), frame, as_bytes(frame))]
    assert [dataset.columns[-1].type for dataset in datasets] == [type] * 4
    assert all(rows(dataset) == rows(datasets[0]) for dataset in datasets)


def test_the_only_feature_is_kept_though_it_counts_the_rows():
    assert read(csv({"x": range(N), "y": np.arange(N) > 30}), target="y").columns[0].type == "number"


@pytest.mark.parametrize("format", ["%Y%m%dT%H%M%S", "%Y%m%dT%H%M%SZ", "%Y%m%d%H%M%S", "%Y%m%d %H:%M"])
def test_compact_dates(format):
    times = pd.Series(pd.date_range("2023-11-20 03:10", periods=N, freq="77h"))
    assert rows(read_twice(csv(BASE | {"sold": times.dt.strftime(format)}))) == rows(read(csv(BASE | {"sold": times})))


@pytest.mark.parametrize("missing", ["frontage:NA", {"frontage": "NA"}, ["2:NA"], "Frontage:default"])
def test_a_marker_for_one_column(missing):
    file = lines("lane,frontage / Paved,1 / NA,2 / Paved,NA / NA,1")
    assert rows(read_twice(file, missing=missing))[1:3] == [{"lane=NA", "frontage=2"}, {"lane=Paved"}]


def test_a_marker_for_a_misspelt_column_is_refused():
    with pytest.raises(InvalidSpec, match="frontage"):
        read(lines("lane,frontage / a,1 / a,2"), missing="frontge:NA")


@pytest.mark.parametrize("word", ["tbd", "Unknown", "n.a."])
@pytest.mark.parametrize("n_words", [1, 10, 30])
def test_a_placeholder_among_numbers_is_missing(word, n_words):
    scores = [f"{k / 4}" for k in range(N - n_words)]
    dataset = read_twice(csv(BASE | {"score": scores + [word] * n_words}))
    assert rows(dataset) == rows(read(csv(BASE | {"score": scores + [""] * n_words})))
    target = read_twice(csv(BASE | {"score": scores + [word] * n_words}), target="score").target
    assert (target.numeric, target.info.n_missing) == (True, n_words)


@pytest.mark.parametrize("n_words", [1, 22])
def test_other_words_among_numbers_are_a_question(n_words):
    file = csv(BASE | {"score": [f"{k / 4}" for k in range(N - n_words)] + ["<0.1"] * n_words})
    as_missing, as_category = (dataset.columns[-1] for dataset in each_reading(file))
    assert (as_missing.type, as_missing.n_missing, as_category.type) == ("number", n_words, "category")


def test_a_word_among_dates():
    days = [f"2024-01-{1 + k % 28:02}" for k in range(N - 1)]
    assert read_twice(csv(BASE | {"day": [*days, "TBD"]})).columns[-1].n_missing == 1
    assert [one.columns[-1].type for one in each_reading(csv(BASE | {"day": [*days, "soon"]}))] == ["date", "category"]


def test_unknown_beside_a_few_codes_is_one_more():
    assert "grade=unknown" in read(csv(BASE | {"grade": ["1", "2", "3", "unknown"] * 10})).items


@pytest.mark.parametrize("content", ["x;y / 1.234;1 / 2.500;1", "d,y / 01/02/2024,1 / 03/04/2024,1"])
def test_each_way_to_read_numbers_or_dates_works(content):
    one, other = each_reading(lines(content))
    assert one.items != other.items


@pytest.mark.parametrize("names", [ITEMS, range(101, 109), range(8), range(1, 9)], ids=str)
@pytest.mark.parametrize("cells", [COUNTS, COUNTS.astype(float), np.sign(COUNTS), COUNTS > 0], ids=range(4))
def test_a_matrix_of_counts_or_flags_is_baskets(names, cells):
    frame = pd.DataFrame(cells, columns=list(names))
    keyed = frame.set_axis(pd.Index(np.arange(N) * 3 + 1001, name="order"))
    for source in (csv(frame), csv(frame, index=True), csv(keyed, index=True), frame, as_bytes(frame)):
        assert rows(read_twice(source)) == baskets(names)


def test_scores_that_are_often_zero_are_a_question_unless_there_is_a_target():
    frame = pd.DataFrame(np.vstack([COUNTS, [0] * 8]), columns=ITEMS)
    assert [one.columns[0].type for one in each_reading(csv(frame))] == ["flag", "number"]
    assert read(frame, target="gin").columns[0].type == "number"
    assert read(frame, labels=frame["gin"]).columns[0].type == "number"


def test_a_flag_takes_any_count():
    file = lines('n,k / 3,a / 0,a / 0.5,a / -1,a / ,a / yes,a / "1,200",a')
    assert ["n" in row for row in rows(read_twice(file, types="n:flag"))] == [1, 0, 1, 0, 0, 1, 1]
    readings = each_reading(lines("n,k / 3,1 / some,0"), types="n:flag")
    assert [one.columns[0].type for one in readings] == ["category", "ignored"]


def test_a_row_with_no_target_stays():
    dataset = read_twice(lines("x,y / 1,yes / 2, / 1,no / 2,NA / 1,yes"), target="y")
    assert dataset.target.codes.tolist() == [1, -1, 0, -1, 1]
    assert (dataset.info.target.classes, dataset.info.target.n_missing) == ({"no": 1, "yes": 2}, 2)
    assert any("skips them" in note for note in dataset.notes)
    assert dataset.take([1, 4]).target.codes.tolist() == [-1, 0]
    assert read([["a"], ["b"], ["a"]], labels=["x", np.nan, None]).target.codes.tolist() == [0, -1, -1]
    with pytest.raises(InvalidFile, match="No row has a value"):
        read(lines("x,y / 1, / 2,"), target="y")


def test_weights():
    dataset = read_twice(lines("x;w;y / 1;2,5;a / 2;0;b / 1;1;a"), weight="w", target="y")
    assert (dataset.weights.tolist(), dataset.info.weight, dataset.items) == ([2.5, 0, 1], "w", ("x=1", "x=2"))
    assert (dataset.take([2, 0]).weights.tolist(), labels(dataset)) == ([1, 2.5], ["a", "b", "a"])


@pytest.mark.parametrize(("weights", "line"), [("1 -1", 3), ("1 ", 3), ("1 inf", 3), ("1 lots", 3), ("0 0", None)])
def test_a_bad_weight_is_named(weights, line):
    with pytest.raises(InvalidFile, match="weight") as caught:
        read(lines("x,w / 1,{} / 2,{}".format(*weights.split(" "))), weight="w")
    assert caught.value.line == line


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}, {"na_rep": "NA", "float_format": "%.4e"}])
def test_a_wide_table_is_read_as_its_columns_are_alone(options):
    values = np.round(RNG.normal(0, 30, (N, 120)), 2)
    values[RNG.random(values.shape) < 0.05] = np.nan
    frame = pd.DataFrame(values).add_prefix("g").assign(code=["007", "012"] * 20, cost=["$5", "$70"] * 20)
    dataset = read_twice(csv(frame, **options))
    np.testing.assert_equal([column.values for column in raw_columns(dataset)[:120]], values.T)
    parts = [rows(read(csv(frame.iloc[:, start : start + 41], **options))) for start in (0, 41, 82)]
    assert rows(dataset) == [set().union(*row) for row in zip(*parts, strict=True)]
    assert dataset.plan["types"] == ["*:number", "code:category"]


def test_a_cleaned_name_remembers_its_source():
    frame = pd.DataFrame({"price ": [1, 2], "unit\xa0size": [1, 2], "n": [1, 2]})
    for source in (frame, csv(frame), frame.to_dict("records")):
        assert [column.source_name for column in read(source).columns] == ["price ", "unit\xa0size", None]
