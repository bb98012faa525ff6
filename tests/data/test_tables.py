import csv
import datetime
import gzip
import io
import json
import random
import zipfile

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from patternwell import read, sample
from patternwell.data import archive, limits
from patternwell.data.tables.binning import distinct_counts, quantile_cuts
from patternwell.errors import AmbiguousFile, InvalidFile, InvalidSpec, TooLarge
from patternwell.patterns.language import language_of
from tests.data.helpers import labels, lines, rows

RNG = random.Random(1)
HEADER = ["id", "name", "city", "age", "balance", "joined", "churn"]
CELLS = [
    [
        at + 1,
        f"Person {at}x",
        RNG.choice(["Köln", "Paris, TX", 'The "Bay"']),
        RNG.choice([RNG.randint(18, 80)] * 4 + [None]),
        round(RNG.uniform(-3000, 3000), 2),
        datetime.date(2023, 1, 1) + datetime.timedelta(RNG.randint(0, 700)),
        RNG.choice(["stay", "quit"]),
    ]
    for at in range(40)
]


def as_csv(table=(HEADER, *CELLS), write=lambda value: value, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows([write(value) for value in row] for row in table)
    return text.getvalue()


def written(number=str, date=str, missing=""):
    return lambda v: (
        missing if v is None else number(v) if type(v) is float else date(v) if type(v) is datetime.date else v
    )


def as_workbook(*sheets):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"default_date_format": "dd/mm/yy"}) as book:
        for table in sheets:
            sheet = book.add_worksheet()
            for at, row in enumerate(table):
                sheet.write_row(at + 1, 1, row)
    return file.getvalue()


def as_zip(text):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as packed:
        packed.writestr("export/table.csv", text)
        packed.writestr("__MACOSX/export/._table.csv", "junk")
    return file.getvalue()


def as_parquet():
    pl.DataFrame(CELLS, schema=HEADER, orient="row").write_parquet(file := io.BytesIO())
    return file.getvalue()


def as_arff():
    kinds = [
        "integer [1,40]",
        "string",
        "{Köln, 'Paris, TX', 'The \"Bay\"'} % where",
        "REAL",
        "numeric",
        'date "yyyy-MM-dd"',
        "{stay,quit}",
    ]
    declared = "".join(f"@ATTRIBUTE '{name}' {kind}\r\n" for name, kind in zip(HEADER, kinds, strict=True))
    data = "".join(",".join("?" if value is None else f"'{value}'" for value in row) + "\r\n" for row in CELLS)
    return f"% about\r\n@relation my clients\r\n{declared}@data\r\n% rows\r\n{data}"


def german(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))


TWINS = {
    "semicolons and decimal commas": as_csv(write=written(german, lambda day: f"{day:%d.%m.%Y}"), delimiter=";").encode(
        "cp1252"
    ),
    "tabs in UTF-16": as_csv(delimiter="\t").encode("utf-16"),
    "all quoted": as_csv(quoting=csv.QUOTE_ALL),
    "bars and a sep line": "sep=|\n" + as_csv(delimiter="|"),
    "spaces after separators": as_csv(delimiter=";", quoting=csv.QUOTE_ALL).replace('";"', '"; "'),
    "currency": as_csv(write=written(lambda v: f"${v:,.2f}" if v > 0 else f"(${-v:,.2f})")),
    "units": as_csv(write=written(lambda v: f"{v} kg".replace("-", "−"))),
    "month first": as_csv(write=written(date=lambda day: f"{day.month}/{day.day}/{day:%y}", missing="N/A")),
    "month names": as_csv(write=written(date=lambda day: f"{day:%b %d, %Y}")),
    "midnights": as_csv(write=written(date=lambda day: f"{day}T00:00:00Z")),
    "titles": "Clients, all of them\nExported on Monday\n\n" + as_csv(),
    "padded titles": as_csv([["Clients", *[""] * 6], [""] * 7, HEADER, *CELLS]),
    "units row": as_csv([HEADER, ["", "", "", "years", "EUR", "", ""], *CELLS]),
    "blank rows and totals": as_csv(
        [HEADER, *CELLS[:9], [], [""] * 7, HEADER, *CELLS[9:], ["Total", "", "", "", 9.5, "", ""]]
    ),
    "trailing separators": as_csv().replace("\r\n", ",\r\n"),
    "a code fence": f"```csv\n{as_csv()}```\n",
    "reordered": as_csv([[*row[:1], *row[:0:-1]] for row in (HEADER, *CELLS)]),
    "gzip": gzip.compress(as_csv().encode()),
    "zip": as_zip(as_csv()),
    "xlsx": as_workbook([["Read me"]], [["Clients"], [], HEADER, *CELLS]),
    "parquet": as_parquet(),
    "arff": as_arff(),
    "json": json.dumps([dict(zip(HEADER, row, strict=True)) for row in CELLS], default=str),
}
CLEAN = read(as_csv().encode(), target="churn")


def test_what_was_understood_of_a_mixed_table():
    assert [column.type for column in CLEAN.columns] == [
        "ignored",
        "ignored",
        "category",
        "number",
        "number",
        "date",
        "target",
    ]
    assert CLEAN.info.target.classes == {label: [row[-1] for row in CELLS].count(label) for label in ("quit", "stay")}
    assert any("'id', 'name'" in note and "identifiers" in note for note in CLEAN.notes)
    for (_, _, city, age, balance, joined, _), items in zip(CELLS, rows(CLEAN), strict=True):
        assert {
            f"city={city}",
            f"joined.year={joined:%Y}",
            f"joined.month={joined:%B}",
            f"joined.weekday={joined:%A}",
        } <= items
        assert len(items) == 6 - (age is None)
        for test in (CLEAN.conditions[item] for item in items):
            if value := {"age": age, "balance": balance}.get(test["column"]):
                assert (test["min"] is None or test["min"] <= value) and (test["max"] is None or value < test["max"])  # noqa: PT018


@pytest.mark.parametrize("twin", TWINS)
def test_a_file_as_users_save_it_gives_its_clean_twin(twin):
    dataset = read(TWINS[twin] if isinstance(TWINS[twin], bytes) else TWINS[twin].encode(), target="churn")
    assert (rows(dataset), labels(dataset)) == (rows(CLEAN), labels(CLEAN))
    assert read(TWINS[twin] if isinstance(TWINS[twin], bytes) else TWINS[twin].encode()).n_rows == 40


def test_a_table_with_no_header():
    dataset = read(as_csv(CELLS).encode(), target=-1)
    assert (dataset.n_rows, labels(dataset), "column_3=Köln" in dataset.items) == (40, labels(CLEAN), True)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("tea,jam / 1,0 / 1,1 / 0,0", {}, [{"tea"}, {"tea", "jam"}, set()]),
        ("tea;jam / TRUE;false / True;true", {}, [{"tea"}, {"tea", "jam"}]),
        ("x,k / 1,a / 2,a / ,a / 8,a / 9,a", {"bins": 2, "ignore": "k"}, [{"x<5"}, {"x<5"}, set(), {"x>=5"}, {"x>=5"}]),
        ("x / 1 / 2 /  / 8 / 9", {"bins": 2}, [{"x<5"}, {"x<5"}, set(), {"x>=5"}, {"x>=5"}]),
        ("x / 10 / 30 / 70", {"cuts": {"x": [18, 65]}}, [{"x<18"}, {"18<=x<65"}, {"x>=65"}]),
        ("x / 10 / 30", {"cuts": "x:20,60", "binning": "thresholds"}, [{"x<20", "x<60"}, {"x>=20", "x<60"}]),
        ("x / 1 / 3 / 2", {}, [{"x=1"}, {"x=3"}, {"x=2"}]),
        ("x / 10 / 75 / 10", {"types": {"x": "category"}}, [{"x=10"}, {"x=75"}, {"x=10"}]),
        ("code,n / 0501,5 / 907,5 / 0501,5", {"ignore": "n"}, [{"code=0501"}, {"code=907"}, {"code=0501"}]),
        ("x,c / -200,NA / 4,NA / 6,?", {"missing": ["-200"]}, [{"c=NA"}, {"x<5", "c=NA"}, {"x>=5", "c=?"}]),
        ("x;y / 1.234;1 / 2.500;1", {"decimal": ",", "ignore": "y"}, [{"x<2000"}, {"x>=2000"}]),
        ("t,y / 08:15,1 / 6:30 PM,1", {"ignore": "y"}, [{"t.hour<10"}, {"t.hour>=10"}]),
        (
            "d / 01/02/2024 / 01/03/2024",
            {"dates": "dmy"},
            [{"d.month=February", "d.weekday=Thursday"}, {"d.month=March", "d.weekday=Friday"}],
        ),
        ('n,size / 1,5" nail / 2,5" nail', {}, [{"n=1", 'size=5" nail'}, {"n=2", 'size=5" nail'}]),
        ("x,y / 1,a / 2,a / \x1f,", {"missing": "\x1f", "ignore": "x"}, [{"y=a"}, {"y=a"}, set()]),
        ("1 a / 2 b / 3\x1e c", {"separator": "space", "format": "baskets"}, [{"a"}, {"b"}, {"c"}]),
        ("x,x / 1,2 / 2,3", {}, [{"x=1", "x_2=2"}, {"x=2", "x_2=3"}]),
        ("@relation r / @attribute a {t} / @attribute b {t} / @data / t,? / ?,t", {}, [{"a"}, {"b"}]),
        (
            "@relation r / @attribute a {0,1} / @attribute b numeric / @data / {0 1} / {1 1} / {}",
            {},
            [{"a"}, {"b"}, set()],
        ),
        ("1 3:0.5 4:1 / 1 3:2.5 / 0 3:0", {}, [{"x3<2", "4"}, {"x3>=2"}, set()]),
        ("@CONVERTED / @ITEM=1=tea / 1 2 / @ITEM=2=a=b / 2", {}, [{"tea", "a=b"}, {"a=b"}]),
        ("n,Item 1,Item 2 / 2,tea,jam / 1,jam,", {}, [{"tea", "jam"}, {"jam"}]),
        ("2,tea,jam / 1,jam, / 1,oat,", {}, [{"tea", "jam"}, {"jam"}, {"oat"}]),
        ("tea jam / tea oat", {"separator": "space"}, [{"tea", "jam"}, {"tea", "oat"}]),
        ("tea,jam / jam,oat / oat,tea", {}, [{"tea", "jam"}, {"jam", "oat"}, {"oat", "tea"}]),
        ("whole\xa0milk,ｔｅａ / whole milk", {}, [{"whole milk", "tea"}, {"whole milk"}]),
        ("Date,Order ID,Product / x,7,tea / x,8,oat / y,7,jam", {}, [{"tea", "jam"}, {"oat"}]),
        ('tid,items / 1,"tea, jam" / 2,"oat,tea"', {}, [{"tea", "jam"}, {"oat", "tea"}]),
        (
            "who,what,n / a,NA,1 / b,tea,1 / a,tea,2",
            {"group_by": "who", "item_column": "what"},
            [{"NA", "tea"}, {"tea"}],
        ),
    ],
)
def test_small_cases(content, options, expected):
    assert rows(read(lines(content), **options)) == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_order_lines_in_any_encoding(encoding):
    assert rows(read("1,käse\n1,käse\n2,käse\n".encode(encoding), format="orders")) == [{"käse"}, {"käse"}]


def test_an_order_has_one_target():
    assert labels(read(lines("order,item,y / 1,a,no / 2,a,yes / 1,b,no"), format="orders", target="y")) == ["no", "yes"]


@pytest.mark.parametrize(
    ("content", "param", "readings"),
    [
        ("1,käse / 1,käse / 2,käse", "format", ["format=orders", "format=table"]),
        ("a,b / c,d", "format", ["format=table", "format=baskets"]),
        ("1 1 0 / 0 1 1", "format", ["format=fimi", "format=table"]),
        ("tea jam / tea oat", "separator", ["separator=space", "separator=comma"]),
        ("x;y / 1.234;1 / 2.500;1", "decimal", ["1.234", "1234"]),
        ('x,y / "1,234",1 / "2,500",1', "decimal", ["1.234", "1234"]),
        ("d,y / 01/02/2024,1 / 03/04/2024,1", "dates", ["dmy", "mdy"]),
        (as_workbook([HEADER, *CELLS], [HEADER, *CELLS]), "sheet", ["Sheet1", "Sheet2"]),
    ],
    ids=range(8),
)
def test_an_ambiguous_file_names_both_readings_and_the_option(content, param, readings):
    with pytest.raises(AmbiguousFile) as caught:
        read(content if isinstance(content, bytes) else lines(content))
    assert caught.value.param == param
    assert all(reading in caught.value.detail for reading in readings)


@pytest.mark.parametrize(
    ("content", "options", "line"),
    [
        ("Title /  / x,y / 1,2 /  / 2,inf", {"target": "y"}, 6),
        ('x,y / "a / b",2 / c,inf', {"target": "y"}, 4),
        ("x,y / 1,2 / 3,4,5 / 6,7", {"format": "table"}, 3),
        ('x,y / 1,2 / 3,"4 / 6,7', {}, 3),
        ("x / " + " / ".join(["1", "2", "3", "4", "5", "6", "7", "oops", "9"]), {}, 9),
        ("d,y / " + "2024-01-31,1 / 2024-02-01,1 / " * 3 + "2024-02-31,1", {}, 8),
        ("order,item / 1,a / ,b / 2,c", {}, 3),
        ("order,item,y / 1,a,no / 1,b,yes", {"format": "orders", "target": "y"}, 3),
        ("@relation r / @attribute a {x} / @data / x / y", {}, 5),
        ("@relation r / @attribute a real / @attribute y real / @data / % c / 1,inf", {"target": "y"}, 6),
    ],
)
def test_an_error_names_the_line(content, options, line):
    with pytest.raises(InvalidFile) as caught:
        read(lines(content), **options)
    assert (caught.value.line, f"ine {line}" in caught.value.detail) == (line, True)


@pytest.mark.parametrize(
    "options", [{"target": "chrun"}, {"ignore": "nope"}, {"types": "age:text"}, {"cuts": "age:9,1"}]
)
def test_a_bad_option_is_named(options):
    with pytest.raises(InvalidSpec) as caught:
        read(as_csv().encode(), **options)
    assert caught.value.param.startswith(next(iter(options)))


@pytest.mark.parametrize(
    "content", [as_parquet()[:200] + b"PAR1", as_workbook([HEADER])[:-99], as_zip("")[:30]], ids=range(3)
)
def test_a_damaged_file(content):
    with pytest.raises(InvalidFile):
        read(content)


def test_limits(monkeypatch):
    with pytest.raises(TooLarge, match="columns"):
        read(lines(",".join(["a"] * 30_000) + " / " + ",".join(["1"] * 30_000)), format="table")
    with pytest.raises(TooLarge, match="decompressed"):
        read(as_zip("a" * 2000), max_bytes=1000)
    for limit, words in (("MAX_ROWS", "rows|lines"), ("MAX_ITEMS", "items")):
        with monkeypatch.context() as patch:
            patch.setattr(limits, limit, 30)
            with pytest.raises(TooLarge, match=words):
                read(as_csv().encode())


def test_a_mostly_zero_column_gives_zero_its_own_bin():
    dataset = read(lines("x / " + " / ".join(map(str, [0] * 90 + [*range(5, 105, 10)]))))
    assert sorted(dataset.supports) == [2, 2, 3, 3, 90]


def test_tiny_numbers_get_distinct_names():
    assert read(lines("x / 0.001 / 0.002 / 0.003 / 0.004")).items == (
        "0.002<=x<0.003",
        "0.003<=x<0.004",
        "x<0.002",
        "x>=0.004",
    )


@given(
    st.lists(st.floats(allow_nan=False) | st.integers(-3, 3).map(float), min_size=1, max_size=300), st.integers(2, 12)
)
def test_no_bin_is_ever_empty(numbers, bins):
    values, counts = distinct_counts(np.array([0.0, *numbers]))
    cuts = quantile_cuts(values, counts, bins)
    assert len(cuts) + 1 == min(bins, len(values))
    assert set(np.searchsorted(cuts, values, side="right")) == set(range(len(cuts) + 1))


@given(
    st.lists(st.decimals(-(10**7), 10**7, places=2), min_size=3, max_size=20), st.sampled_from([",.", ".,", " ,", "'."])
)
def test_numbers_in_any_style_are_the_same_numbers(numbers, marks):
    plain = "x;y\n" + "".join(f"{number};a\n" for number in numbers)
    styled = "x;y\n" + "".join(f"{number:,.2f};a\n".translate(str.maketrans(",.", marks)) for number in numbers)
    assert rows(read(styled.encode())) == rows(read(plain.encode()))


def test_patterns_carry_their_conditions_and_a_stored_table_keeps_them(tmp_path):
    archive.save(CLEAN, tmp_path / "file")
    loaded = archive.load(tmp_path / "file")
    assert (loaded.info, loaded.encoding()) == (CLEAN.info, CLEAN.encoding())
    for pattern in sample(loaded, n=20, seed=1).table().iter_rows(named=True):
        assert pattern["conditions"] == [CLEAN.conditions[item] for item in pattern["items"]]


def test_conditions_on_one_column_read_as_one():
    dataset = read(lines("age / 10 / 40 / 70"), cuts="age:30,60", binning="thresholds")
    for items, text in ((["age<30", "age<60"], "age<30"), (["age<60", "age>=30"], "30<=age<60")):
        assert language_of(dataset).describe(np.array([dataset.numbers[item] for item in items]))["text"] == text
