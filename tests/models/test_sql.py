import csv
import io
import random
import subprocess
import sys
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
import sqlglot

from patternwell import Dataset, Model, fit, read
from patternwell.errors import InvalidSpec
from patternwell.specs.columns import condition
from tests.models.databases import opened


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgres"])
def database(request):
    with opened(request.param) as one:
        yield one


def file_of(columns):
    text = io.StringIO()
    csv.writer(text).writerows([list(columns), *zip(*columns.values(), strict=True)])
    return text.getvalue().encode()


def with_target(columns):
    return columns | {"y": [at / 7 for at in range(len(next(iter(columns.values()))))]}


def rule(column="x", part=None, **fields):
    return {"kind": "rule", "conditions": [condition(column, part) | fields]}


def ramp(low, high, column="x", part=None):
    return {"kind": "ramp", "column": column, "part": part, "min": low, "max": high, "fill": low / 4 + high / 2}


def model_of(source, terms, **options):
    """With these very terms, and coefficients by which a sum shows which of them hold."""
    weighted = [term | {"text": "", "coefficient": 1.7**at / 3} for at, term in enumerate(terms)]
    about = {"version": 2, "kind": "itemsets", "loss": "squared", "target": "y", "classes": None, "intercept": 0.25}
    encoding = read(source, target="y", format="table", **options).encoding()
    return Model(about | {"terms": weighted, "encoding": encoding})


def scores_in(database, model):
    return database.evaluate(model.sql(dialect=database.dialect))


def assert_scores(database, model, source, tolerance=1e-12):
    assert scores_in(database, model) == pytest.approx(model.scores(source).tolist(), rel=tolerance, abs=1e-12)


NUMBERS = {
    "plain": ["1", " 2.5 ", "-3e2", "+.5", "1920", "12.", "NA", "", "-", "?", "1E-05"],
    "grouped": ["1,920.00", "12.5", "1 234", "1'234.5", "1’000", "-1,000,000", "1\xa0920", "n/a", "1.5e3"],
    "money": ["$12.50", "-$3", "$-3", "($1,920.00)", "€ 7", "£0.5", "12.50-", "−4", "8€", "+$2", ""],
    "commas": ["1,5", "1.920,00", "-0,25", "1.234", "12", "1,5E-05", ",5", "—"],
    "euros": ["1,5 €", "1.920,00 €", "-3 €", ""],
    "percent": ["12.5%", "3 %", "-1%", "1,920%", "NULL"],
    "unit": ["5 kg", "12.5 kg", "1,920.5 kg", "-3 kg", ""],
    "unit with e": ["5 eV", "12.5 eV"],
    "infinite": ["1", "inf", "-inf", "12.5", "nan"],
}
ON_NUMBERS = [ramp(-2e6, 2e6), rule(min=12.5), rule(min=-3, max=1920), rule(missing=True)]


@pytest.mark.parametrize("is_recorded", [True, False])
@pytest.mark.parametrize("style", NUMBERS)
def test_numbers_as_people_write_them(database, style, is_recorded):
    columns = with_target({"x": NUMBERS[style]})
    model = model_of(file_of(columns), ON_NUMBERS, types=["x:number"])
    if not is_recorded:  # as in a model of format 1
        for field in ("notation", "unit", "float_bits", "spellings", "source_name"):
            del model.document["encoding"]["columns"][0][field]
    database.load({"x": columns["x"]})
    assert_scores(database, model, file_of(columns))
    typed = {"x": [1.234, 12.5, None, -3.0, 1e-7, 0.1 + 0.2, 12.499999999999998, float("inf"), float("nan")]}
    database.load(typed, "double")
    assert_scores(database, model, pl.DataFrame(typed))


@pytest.mark.parametrize("style", ["plain", "money", "unit"])
def test_a_cell_that_is_no_number_gives_null(database, style):
    model = model_of(file_of(with_target({"x": NUMBERS[style]})), ON_NUMBERS, types=["x:number"])
    cells = ["abc", "12abc", "1,23,4", "1.2.3", "1_0", "0x10", "5e", "$", "1-2", "$$5", "2024-01-30", "<5", "1,,000"]
    for cell in cells:
        assert "error" in model.predict([{"x": cell}])[0]
    database.load({"x": [*cells, "5 g", "5%"]})
    assert set(scores_in(database, model)) == {None}


@pytest.mark.parametrize("missing", [["-200"], ["default", "x:-200", "x:tbd", "c:none", "c:-1"], ["c:none"], []])
def test_markers_of_missing_values(database, missing):
    columns = with_target({"x": ["-200", "-200.0", "3", "", "7.5", "1"], "c": ["none", "NA", "-1", "", "a", "-200"]})
    model = model_of(
        file_of(columns), [*ON_NUMBERS, rule("c", missing=True)], missing=missing, types=["x:number", "c:category"]
    )
    database.load(columns)
    assert_scores(database, model, file_of(columns))
    typed = {"x": [-200.0, 1.0, None], "c": [-1.0, -200.0, 2.0]}
    database.load(typed, "double")
    assert_scores(database, model, pl.DataFrame(typed))


@pytest.mark.parametrize("kind", ["float32", "double"])
def test_float32_falls_on_the_same_side_of_each_cut(database, kind):
    numbers = pl.Series([0.1, 0.7, 0.3, 1234.567, -999.9, 0.70000005, None], dtype=pl.Float32)
    frame = pl.DataFrame(with_target({"x": numbers}))
    cuts = [0.1, 0.7, 0.3, 1234.567, 0.100000001, 0.70000005]
    model = model_of(frame, [rule(missing=True), *(rule(min=cut) for cut in cuts)], missing=["-999.9"])
    database.load({"x": numbers.to_list()}, kind)
    assert_scores(database, model, frame)


HOSTILE = ["it's", "'); DROP TABLE t; --", "back\\", "\\'", ":x", "%s", "$1", "/* a", "two\nlines", "`", '"', "?!"]


@pytest.mark.parametrize("kind", ["text", "nocase"])
@pytest.mark.parametrize(
    ("trained", "new"),
    [
        (
            ["a", "A", " b ", "New York", "é", "TRUE", "（株）"],
            ["B", "b\r", "\xa0a", "New\xa0York", "e\u0301", "True", "1"],
        ),
        (["1.0", "2.0", "", "30.0"], ["2", "02", "2,0", "2.00", "3e1", "true", "4", "NA"]),
        (["01", "1", "2", "12345678901234567890"], ["1.0", "002", "12345678901234567891"]),
        (HOSTILE, ["back\\\\", "its"]),
    ],
)
def test_categories_in_any_spelling(database, trained, new, kind):
    source = file_of(with_target({"x": trained}))
    options = {"types": ["x:category"], "quote": "double", "separator": ","}
    levels = [test["value"] for test in read(source, target="y", format="table", **options).conditions.values()]
    terms = [rule(missing=True), rule(values=levels[:2]), *(rule(value=level) for level in levels)]
    model = model_of(source, terms, **options)
    database.load({"x": [*trained, *new, None]}, kind)
    assert_scores(database, model, [{"x": cell} for cell in (*trained, *new, None)])


def test_a_spelling_that_sql_cannot_clean_gives_null(database):
    model = model_of(file_of(with_target({"x": ["AB", "c"]})), [rule(value="AB")])
    database.load({"x": ["ＡＢ", "A\u200bB", "AB"]})
    assert [score is None for score in scores_in(database, model)] == [True, True, False]


@pytest.mark.parametrize("trained", [["yes", "no", ""], ["x", "", ""]])
def test_flags(database, trained):
    terms = [rule(value="true"), rule(value="false"), rule(missing=True)]
    model = model_of(file_of(with_target({"x": trained})), terms, types=["x:flag"])
    for kind, cells in {
        "text": ["Yes", " n", "T", "x", "FALSE", "1", "0.0", "1,0", "3", "-2", "", "NA", None, "maybe"],
        "boolean": [True, False, None],
        "double": [0.0, 0.5, 2.0, None],
    }.items():
        database.load({"x": cells}, kind)
        assert_scores(database, model, pl.DataFrame({"x": cells}))


_RNG = random.Random(0)
TIMES = [datetime(1971, 1, 1) + timedelta(seconds=_RNG.randrange(98 * 365 * 86400)) for _ in range(40)]
TIMES += [datetime(2000, 2, 29), datetime(2024, 1, 30, 12), datetime(2069, 3, 1, 23, 59), datetime(1970, 12, 31)]
ON_HOURS = [ramp(0, 23, part="hour"), rule(part="hour", missing=True)]
ON_DAYS = [
    rule(part="year", values=["1970", "2024", "2069"]),
    rule(part="month", missing=True),
    *(rule(part="month", value=name) for name in ("January", "February", "May", "December")),
    *(rule(part="weekday", value=name) for name in ("Sunday", "Monday", "Wednesday", "Saturday")),
]


@pytest.mark.parametrize(
    "format",
    [
        *("%Y-%m-%d", "%Y-%m-%dT%H:%M:%S.%f+02:00", "%Y/%m/%d %H:%M UTC", "%m/%d/%Y", "%-m/%-d/%y %-I:%M %p"),
        *("%d.%m.%Y, %H:%M", "%d-%b-%y", "%d %B %Y", "%B %-d, %Y", "%d/%m/%Y %H.%M.%S", "%H:%M", "%H.%M.%S"),
        *("%Y%m%d", "%Y%m%d%H%M%S", "%Y%m%dT%H%MZ"),
    ],
)
def test_dates_as_written_and_as_typed(database, format):
    columns = with_target({"x": [time.strftime(format) for time in TIMES] + ["", "NaT"]})
    has_day = "d" in format
    model = model_of(file_of(columns), ON_DAYS * has_day + ON_HOURS * ("%M" in format), types=["x:date"])
    database.load(columns)
    assert_scores(database, model, file_of(columns))
    if has_day:
        database.load({"x": [str(time) for time in TIMES]}, "timestamp")
        assert_scores(database, model, pl.DataFrame({"x": TIMES}))


def test_a_cell_that_is_no_date_gives_null(database):
    columns = with_target({"x": [time.strftime("%m/%d/%Y") for time in TIMES]})
    model = model_of(file_of(columns), ON_DAYS)
    cells = ["soon", "02/30/2024", "2023-02-29", "1900-02-29", "2024-13-01", "01/30", "0/0/2024", "1/2/3/4", ":", "5"]
    cells += ["2024-01-30 25:00", "2024-01-30 10:61", "2024-01-30 10:00 sharp", "2024-01-30 :00"]
    for cell in cells:
        assert "error" in model.predict([{"x": cell}])[0]
    database.load({"x": cells})
    assert set(scores_in(database, model)) == {None}


def test_names_are_the_sources(database):
    names = ["price ", "unit\xa0size", 'a "b"; --', "a`b", "_price", "score", "_score", "select", "größe", "n" * 60]
    columns = with_target({name: [at, 1.5, 20] for at, name in enumerate(names)})
    source = pl.DataFrame(columns, strict=False)
    cleaned = [column.name for column in read(source, target="y", types=["*:number"]).columns[:-1]]
    model = model_of(source, [ramp(0, 30, name) for name in cleaned], types=["*:number"])
    database.load(columns, "double")
    assert_scores(database, model, source)


def test_a_column_that_the_table_lacks_is_an_error(database):
    model = model_of(file_of(with_target({"x": ["a", "x"]})), [rule(value="x")], types=["x:category"])
    database.load({"other": ["a"]})
    with pytest.raises(Exception, match=r"(?i)column"):
        scores_in(database, model)


def random_table(seed, n_classes):
    """Its cells as a file has them, its typed cells, and their types."""
    rng = random.Random(seed)

    def column(*makers):
        return [rng.choice([lambda: None, *makers * 8])() for _ in range(500)]

    typed = {
        "price ": column(lambda: round(rng.uniform(-500, 3000), 2)),
        "kids": column(lambda: rng.randrange(3)),
        "town": column(lambda: rng.choice(["Oslo", "oslo", "St. John's", "Bad Ems", "7"])),
        "member": column(lambda: rng.random() < 0.5),
        "seen": column(lambda: rng.choice(TIMES)),
    }
    types = dict(zip(typed, ["double", "integer", "nocase", "boolean", "timestamp"], strict=True))
    money = rng.choice(["{}", "{:,.2f}", "${:,.2f}", "{:.2f} kg"])
    date = rng.choice(["%Y-%m-%d %H:%M", "%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M"])
    spell = [money.format, "{:.1f}".format, " {} ".format, str, lambda time: time.strftime(date)]
    written = {
        name: [rng.choice(["", "NA"]) if cell is None else how(cell) for cell in cells]
        for (name, cells), how in zip(typed.items(), spell, strict=True)
    }
    signal = [
        (price or 0) / 1000
        + (kids is None) * 2
        + (town in ("Oslo", "7")) * (1 + bool(member))
        + (seen or TIMES[0]).hour / 9
        for price, kids, town, member, seen in zip(*typed.values(), strict=True)
    ]
    noisy = np.array([one + rng.gauss(0, 0.3) for one in signal])
    target = [HOSTILE[rank * n_classes // 500] for rank in noisy.argsort().argsort()] if n_classes else noisy.tolist()
    typed["seen"] = [time and str(time) for time in typed["seen"]]
    return written | {"y": target}, typed, types


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("method", "n_classes"), [("subset", 0), ("subset", 2), ("subset", 3), ("lasso", 0), ("lasso", 2)]
)
def test_fitted_models_give_what_predict_does(database, method, n_classes, seed):
    written, typed, types = random_table(seed, n_classes)
    source = file_of(written)
    dataset = read(source, target="y", binning=["quantiles", "thresholds"][seed % 2])
    options = {"max_terms": 12} if method == "subset" else {"n_lambdas": 5, "lambda_min_ratio": 0.1, "max_length": 2}
    model = fit(dataset, method=method, cv=0, **options).model(-1)
    assert len(model.terms) >= 5
    predictions = model.predict(source)
    expected = {("value", None): [one["value"] for one in predictions]}
    if n_classes:
        expected["probability", None] = [one["probability"] for one in predictions]
    if n_classes > 2:
        expected["score", HOSTILE[1]] = [one["score"][HOSTILE[1]] for one in predictions]
        expected["probability", HOSTILE[2]] = [one["probabilities"][HOSTILE[2]] for one in predictions]
    queries = {key: model.sql(key[0], dialect=database.dialect, label=key[1]) for key in expected}
    for table in ((written, "text"), (typed, types)):
        database.load(*table)
        for key, values in expected.items():
            assert database.evaluate(queries[key]) == pytest.approx(values, abs=1e-10)


def test_huge_sums_and_ties(database):
    columns = with_target({"x": [-1e6, 1e6, 0.0, 0.5]})
    document = model_of(file_of(columns), [ramp(-1e6, 1e6)]).document | {"loss": "logistic", "intercept": 0}
    slopes = {"coefficients": {"a": -1, "b": 0, "c": 1}}
    several = {"classes": list("abc"), "intercepts": dict.fromkeys("abc", 0), "terms": [document["terms"][0] | slopes]}
    database.load(columns, "double")
    for model in (Model(document | {"classes": {"positive": "p", "negative": "n"}}), Model(document | several)):
        for output in ("value", "probability"):
            expected = [one[output] for one in model.predict(file_of(columns))]
            assert database.evaluate(model.sql(output, dialect=database.dialect)) == pytest.approx(expected)


@pytest.mark.parametrize("n_terms", [0, 1200])
def test_models_of_no_terms_and_of_many(database, n_terms):
    columns = with_target({"x": [0.5, 700.5, 2000]})
    model = model_of(file_of(columns), [rule(min=cut) for cut in range(n_terms)])
    for term in model.terms:
        term["coefficient"] = 0.1
    database.load(columns, "double")
    assert_scores(database, model, file_of(columns))


def test_the_default_is_sqlite_and_a_clean_table_reads_easily():
    columns = with_target({"Age": [1.5, 30, 70], "Sex": ["f", "m", "f"]})
    model = model_of(file_of(columns), [rule("Age", max=18), rule("Sex", value="f")])
    assert "CASE WHEN _age < 18 THEN" in model.sql()
    assert len(model.sql()) < 900
    with opened("sqlite") as database:
        database.load(columns, "")
        assert database.evaluate(model.sql()) == pytest.approx(model.scores(file_of(columns)).tolist())


def test_mysql_keeps_text_as_text():
    source = pl.DataFrame(with_target({"a`b": HOSTILE}))
    model = model_of(source, [rule("a`b", value=level) for level in HOSTILE], types=["a`b:category"])
    tokens = sqlglot.tokenize(model.sql(dialect="mysql"), "mysql")
    assert {token.text for token in tokens if token.token_type.name in ("STRING", "IDENTIFIER")} >= {*HOSTILE, "a`b"}


@pytest.mark.parametrize(
    ("source", "column", "options", "reason"),
    [
        (b"genres,n,y\nwar;epic,1,1\nwar,2,2.5\nepic,3,4\n", "genres=war", {"types": ["genres:items"]}, "lists in"),
        (b"a,a,y\n1,0,1\n0,1,2.5\n", "a_2", {}, "shares the heading"),
        (b"a,A,y\n1,0,1\n0,1,2.5\n", "A", {}, "shares the heading"),
        (b"a,,y\n1,0,1\n0,1,2.5\n", "column_2", {}, "no heading"),
    ],
)
def test_a_column_that_sql_cannot_reach_is_refused(source, column, options, reason):
    with pytest.raises(InvalidSpec, match=reason):
        model_of(source, [rule(column, value="true")], **options).sql()


def test_other_refusals():
    for dataset, reason in [
        (Dataset.from_rows([["a"], []], [0.5, 2]), "baskets"),
        (read(b"0.5 1:1 2:3\n2 2:1\n", format="libsvm"), "LIBSVM"),
        (read(b"smiles,y\nCCO,0.5\nCCN,2\n", target="y"), "molecules"),
    ]:
        with pytest.raises(InvalidSpec, match=reason):
            fit(dataset, loss="squared", cv=0).model(0).sql()
    model = model_of(file_of(with_target({"x": ["a", "b"]})), [rule(value="a")])
    several = Model(model.document | {"intercepts": dict.fromkeys("abc", 0), "terms": []})
    for param, call in [
        ("dialect", lambda: model.sql(dialect="oracle")),
        ("output", lambda: model.sql("probability")),
        ("label", lambda: model.sql(label="a")),
        ("label", lambda: several.sql("score")),
        ("label", lambda: several.sql(label="z")),
    ]:
        with pytest.raises(InvalidSpec) as caught:
            call()
        assert caught.value.param == param


def test_writing_sql_loads_neither_numba_nor_polars():
    code = "import sys, patternwell.models.sql.scoring; assert not {'numba', 'polars'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
