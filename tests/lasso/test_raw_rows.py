"""A model takes rows as the training file had them."""

import random

import pytest

from patternwell import Model, fit, read
from patternwell.errors import InvalidFile, InvalidSpec
from tests.data.helpers import lines

RNG = random.Random(0)
PEOPLE = [(RNG.choice(["f", "m"]), RNG.uniform(0, 80), RNG.randint(1, 3)) for _ in range(300)]
TABLE = "sex;age;class;saved\n" + "".join(
    f"{sex};{age:.1f};{rank};{'yes' if sex == 'm' and age < 20 else 'no'}\n".replace(".", ",")
    for sex, age, rank in PEOPLE
)


@pytest.fixture(scope="module", params=["subset", "lasso"])
def model(request, tmp_path_factory):
    dataset = read(TABLE.encode(), target="saved", cuts={"age": [20, 60]}, binning="thresholds")
    fit(dataset, method=request.param, max_terms=1).model().save(
        path := tmp_path_factory.mktemp("models") / "model.json"
    )
    return Model.load(path)


def test_only_a_model_of_items_takes_a_row_as_its_items(model):
    rows = [["age<20", "sex=m"], ["sex=m"]]
    if model.document["method"] == "lasso":
        assert [prediction["value"] for prediction in model.predict(rows)] == ["yes", "no"]
    else:
        with pytest.raises(InvalidSpec, match="needs the column 'age'"):
            model.predict(rows)


def test_the_term_is_readable_and_structured(model):
    [term] = model.terms
    assert term["text"] == "age<20 & sex=m"
    assert [(test["column"], test["value"], test["max"]) for test in term["conditions"]] == [
        ("age", None, 20),
        ("sex", "m", None),
    ]


@pytest.mark.parametrize(
    "rows",
    [
        [{"age": 19.5, "sex": "m"}, {"sex": "m", "age": 20, "class": 1, "note": "x"}],
        [{"AGE": "19,5", "Sex": " m"}, {"AGE": "20", "Sex": "m"}],
        lines("class;age;sex / 1;19,5;m / 1;20,5;m"),
        lines("sex,age,saved / m,19.5, / m,1e3,"),
        lines("m;19,5;1 / m;20;1"),
        lines("m;19,5;1;yes / m;20;1;no"),
    ],
)
def test_rows_in_any_form_and_column_order(model, rows):
    assert [prediction["value"] for prediction in model.predict(rows)] == ["yes", "no"]


@pytest.mark.parametrize("blank", [{"age": None}, {"age": ""}, {"age": "NA"}, {}])
def test_blanks_and_new_values_are_reported(model, blank):
    [prediction] = model.predict([{"sex": "x"} | blank])
    assert (prediction["value"], prediction["missing"], prediction["unseen"]) == ("no", ["age"], ["sex=x"])


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([{"sex": "m", "aeg": 3}], "'aeg'"),
        (lines("sex,class / m,1"), "'age' is needed"),
        (lines("m;3"), "2 cells"),
    ],
)
def test_rows_that_cannot_be_read_say_why(model, rows, words):
    with pytest.raises(InvalidFile, match=words):
        model.predict(rows)


def test_a_cell_that_cannot_be_read_is_the_error_of_its_row_alone(model):
    good, bad = model.predict([{"sex": "m", "age": 3}, {"sex": "m", "age": "young"}])
    assert (good["value"], bad["value"]) == ("yes", None)
    assert "'young' of 'age'" in bad["error"]


@pytest.mark.parametrize(
    ("training", "options", "new"),
    [
        ("1 1:7.5 / 0 1:0.5 / 1 1:9 / 0 1:1.5", {"bins": 2}, "0 1:8 / 0 1:2"),
        ("1 1:7.5 / 0 1:0.5 / 1 1:9 / 0 1:1.5", {"bins": 2}, "1:8 / 1:2"),
        ("a,b,y / 1,0,1 / 0,1,0 / 1,1,1 / 0,0,0", {"target": "y"}, "b,a / 0,true / 0,0"),
        (
            "o,i,y / 1,a,1 / 2,b,0 / 3,a,1 / 3,b,1 / 4,c,0",
            {"target": "y", "group_by": "o", "item_column": "i"},
            "i,o / b,9 / b,8 / a,9",
        ),
        (
            "d,y / 2024-01-06,1 / 2024-01-08,0 / 2024-01-13,1 / 2024-01-15,0",
            {"target": "y"},
            "d / 20.01.2024 / 22.01.2024",
        ),
    ],
)
def test_each_format_keeps_its_encoding(training, options, new):
    model = fit(read(lines(training), **options), cv=0).model(-1)
    assert [prediction["value"] for prediction in model.predict(lines(new))] == ["1", "0"]
