"""Separators, quotes, headers, row names, and rows that are no data."""

import io
import random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from patternwell import read
from patternwell.data.omissions import as_option, asked_lines
from patternwell.errors import InvalidSpec
from patternwell.specs.datasets import ReadSpec
from tests.data.helpers import each_reading, labels, lines, read_twice, rows

RNG = random.Random(5)
FRAME = pd.DataFrame(
    {
        "town": [RNG.choice(["Ash", "New Elm", "Oak, Upper"]) for _ in range(30)],
        "age": [RNG.randint(18, 80) for _ in range(30)],
        "spent": [round(RNG.uniform(1, 900), 2) for _ in range(30)],
        "y": [RNG.choice(["no", "yes"]) for _ in range(30)],
    }
)
CSV = FRAME.to_csv(index=False)
HEADER, *BODY = CSV.splitlines()
CLEAN = read(CSV.encode(), target="y")
TOTALS = f"{FRAME.age.sum()},{FRAME.spent.sum():.2f}"


def as_r(separator, names=range(1, 31), quote='"'):
    """As write.table does: the header has no cell for the row names."""
    table = [list(FRAME), *([str(name), *row] for name, row in zip(names, FRAME.to_numpy().tolist(), strict=True))]
    cells = [[f"{quote}{cell}{quote}" if isinstance(cell, str) else str(cell) for cell in row] for row in table]
    return "".join(separator.join(row) + "\n" for row in cells)


def with_rows(*table):
    return "".join(f"{line}\n" for line in table)


TWINS = {
    "write.table": (as_r(" "), []),
    "write.table with tabs": (as_r("\t", quote=""), []),
    "write.table with commas": (as_r(","), []),
    "write.table of a subset": (as_r(";", RNG.sample(range(500), 30)), []),
    "write.table with named rows": (as_r("\t", [f"Car {at}x" for at in range(30)]), []),
    "write.table below a title": ("Clients\n\n" + as_r("\t"), [1]),
    "write.table with a separator after each cell": (as_r(",").replace("\n", ",\n"), []),
    "write.table with comments": (as_r("\t").replace("\n", "\n# of May\n", 1), [2]),
    "spaces": (FRAME.to_csv(sep=" ", index=False), []),
    "single quotes": (FRAME.to_csv(quotechar="'", quoting=1, index=False), []),
    "single quotes where needed": (FRAME.to_csv(quotechar="'", index=False), []),
    "single quotes and spaces": (FRAME.to_csv(quotechar="'", quoting=2, sep=" ", index=False), []),
    "a commented header": ("# " + CSV, []),
    "comments and a commented header": ("# from the shop\n#\n# " + CSV, [1, 2]),
    "a comment as wide as the table": ("# one, two, three, four\n" + CSV, [1]),
    "a comment among the rows": (with_rows(HEADER, *BODY[:5], "# checked to here", *BODY[5:]), [7]),
    "a title of two lines": ('"Clients\nof May",,,\n' + CSV, [1, 2]),
    "groups of columns above the header": ("Who,Figures,,Outcome\n" + CSV, [1]),
    "units": (with_rows(HEADER, ",years,EUR,", *BODY), [2]),
    "units in every column": (with_rows(HEADER, "name,years,EUR,answer", *BODY), [2]),
    "totals": (with_rows(HEADER, *BODY, f"Total,{TOTALS},"), [32]),
    "totals first": (with_rows(HEADER, f"All towns,{TOTALS},", *BODY), [2]),
    "totals with no label": (with_rows(HEADER, *BODY, f",{TOTALS},"), [32]),
    "totals in any language": (with_rows(HEADER, *BODY, f"Yhteensä,{TOTALS},"), [32]),
    "totals and means": (
        with_rows(HEADER, *BODY, f"Sum:,{TOTALS},", f"Average,{FRAME.age.mean():.1f},{FRAME.spent.mean():.2f},"),
        [32, 33],
    ),
    "subtotals": (
        with_rows(HEADER, *BODY[:9], f"Subtotal,{FRAME.age[:9].sum()},,", *BODY[9:], f"Grand Total,{TOTALS},"),
        [11, 33],
    ),
    "totals and remarks": (with_rows(HEADER, *BODY, f"Total,{TOTALS},", "", "Source: us", "May 2024"), [32, 34, 35]),
    "the header again": (with_rows(HEADER, *BODY[:9], HEADER, *BODY[9:]), [11]),
}


@pytest.mark.parametrize("name", TWINS)
def test_a_table_gives_its_clean_twin_and_lists_what_it_skips(name):
    content, skipped = TWINS[name]
    dataset = read_twice(content.encode(), target="y")
    assert (rows(dataset), labels(dataset)) == (rows(CLEAN), labels(CLEAN))
    assert [row.line for row in dataset.left_out.rows] == skipped
    assert rows(read(content.encode())) == rows(read(CSV.encode()))


@pytest.mark.parametrize(
    "table",
    [
        [HEADER, *BODY, "Total,25,1200,no"],
        [HEADER, *BODY, "Total,25,1200,"],
        [HEADER, "Total,25,12,no", *BODY, "Total,26,12,no"],
        [HEADER, "Ann,unknown,withheld,maybe", *BODY],
        ["name,age,pay", "Ann,unknown,withheld", "Bob,30,10", "Cy,41,20", "Di,52,35"],
        ["name,age,pay", "Ann,30,1000", "Bob,41,900", "Total,25,1200"],
        ["brand,a", "x,1", "y,3", "z,2", "All Bran,2", "q,2"],
        ["a,b", "1,2", "1,3", "2,5"],
    ],
    ids=range(8),
)
def test_a_row_is_dropped_only_on_evidence(table):
    dataset = read_twice(with_rows(*table).encode(), missing=["unknown", "withheld"])
    assert (dataset.n_rows, dataset.left_out.count) == (len(table) - 1, 0)


def test_placeholders_in_the_first_row_make_no_header():
    dataset = read(with_rows("Ash,unknown,withheld,no", *BODY).encode(), missing=["unknown", "withheld"])
    assert (dataset.n_rows, dataset.plan["header"]) == (31, False)


def test_leave_out_replaces_the_guesses():
    content = TWINS["totals"][0].encode()
    assert read(content, leave_out="none").n_rows == 31
    dataset = read_twice(content, leave_out="2-4,32")
    assert (dataset.n_rows, [row.line for row in dataset.left_out.rows]) == (27, [2, 3, 4, 32])
    assert rows(read(lines("1 2 / oops / 3"), leave_out=2)) == [{"1", "2"}, {"3"}]
    assert read(lines("x / 1 / oops /  / 3"), leave_out="3").n_rows == 3


@pytest.mark.parametrize(
    "options", [{"leave_out": one} for one in ("0", "5-2", "x", "", "9-9999999999")] + [{"skip_columns": 4}]
)
def test_a_bad_layout_option_is_named(options):
    with pytest.raises(InvalidSpec) as caught:
        read(CSV.encode(), **options)
    assert caught.value.param == next(iter(options))


@given(st.sets(st.integers(1, 40)))
def test_lines_survive_being_written_as_an_option(numbers):
    option = as_option(range(number, number + 1) for number in numbers)
    assert asked_lines(ReadSpec(leave_out=option)) == sorted(numbers)


@pytest.mark.parametrize("delimiter", [",", " ", "\t", ";"])
@pytest.mark.parametrize("format", ["%.18e", "%8.3f"])
@pytest.mark.parametrize("header", [["a", "b", "c"], []])
def test_what_numpy_saves(delimiter, format, header):
    numbers = np.random.default_rng(0).normal(size=(20, 3)).round(3)
    np.savetxt(file := io.BytesIO(), numbers, format, delimiter, header=delimiter.join(header))
    expected = pd.DataFrame(numbers, columns=header or ["column_1", "column_2", "column_3"])
    assert rows(read_twice(file.getvalue())) == rows(read(expected))


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("# of rooms,price / 2,100 / 3,250 / 5,300", ["# of rooms", "price"]),
        ("# beds,# baths / 2,1 / 3,2 / 5,2", ["# beds", "# baths"]),
        ("# a b / 1 1 / 0 1 / 1 0", ["a", "b"]),
        ("# Source: survey, 1996 / 2.5,100 / 3.5,250", ["column_1", "column_2"]),
        ("# of rooms / 2 / 3 / 2", ["# of rooms"]),
        ("2020 2021 / a 1.5 2 / b 2.5 3 / c 3.5 1 / d 1.5 2 / e 2.5 7", ["2020", "2021"]),
        ("x y z / 1 y 5 0 / 2 n 7 1 / 3 y 9 0", ["x", "y", "z"]),
        ('"a" "b" / "1" "5\\" nail" 3 / "2" "5\\" nail" 4', ["a", "b"]),
        ("x y / 1 5 / 2 7 / 9 7", ["x", "y"]),
        ("sex   age / m      20 / f      31 / m      45", ["sex", "age"]),
        ('18.0   8   307.0\t"ford pinto" / 15.0   8   350.0\t"ford pinto"', [f"column_{at}" for at in (1, 2, 3, 4)]),
        ("weight / 5 kg / 7 kg / 9 kg / 12 kg", ["weight"]),
        ("a,b / 1,5, / 2,7, / 3,9,", ["a", "b", "column_3"]),
    ],
)
def test_the_columns_of_small_tables(content, names):
    assert [column.name for column in read_twice(lines(content), format="table").columns] == names


def test_a_short_header_over_values_that_repeat_is_asked_about():
    named, unnamed = each_reading(lines("a,b / 1,5,x / 1,7,y / 2,9,x"))
    assert [column.name for column in named.columns] == ["a", "b"]
    assert [column.name for column in unnamed.columns] == ["a", "b", "column_3"]


def test_a_short_header_that_a_spreadsheet_has_padded_is_asked_about():
    named, unnamed = each_reading(as_r(",").replace("\n", ",\n", 1).encode(), target="y")
    assert (rows(named), labels(named)) == (rows(CLEAN), labels(CLEAN))
    assert unnamed.columns[-1].name == "column_5"


@pytest.mark.parametrize("columns", [["town", "age", "spent"], ["spent", "y", "age"]])
def test_two_spaces_enclose_a_blank_cell_as_pandas_writes_it(columns):
    frame = FRAME[columns].assign(age=FRAME.age.where(FRAME.age > 30))
    assert rows(read_twice(frame.to_csv(sep=" ", index=False).encode())) == rows(read(frame))


def test_a_first_column_keeps_its_sign_if_an_option_names_it_so():
    assert labels(read_twice(lines("# rooms,price / 2,100 / 3,300"), target="# rooms")) == ["2", "3"]


def test_a_separator_at_the_end_of_each_line_changes_no_type():
    content = "age,town,y / 20,Ash,0 / 31,Elm,1 / 45,Ash,1"
    assert rows(read(lines(content.replace(" /", ", /") + ","))) == rows(read(lines(content)))


def test_lines_are_counted_through_a_heading_of_two():
    dataset = read_twice(lines('town,"sold / in May" / Ash,10 / Elm,25 / Ash,40 / Total,75'))
    assert (dataset.n_rows, dataset.plan["leave_out"]) == (3, "6")


def test_a_title_above_a_table_with_no_header():
    dataset = read_twice(with_rows("Clients of May,,,", ",,,", *BODY).encode())
    assert (dataset.n_rows, dataset.plan["header"], dataset.plan["leave_out"]) == (30, False, "1")


@pytest.mark.parametrize(
    ("source", "option"), [(FRAME, "leave_out"), (FRAME, "skip_columns"), (b"[[1]]", "skip_columns")]
)
def test_a_layout_option_is_refused_where_it_would_be_ignored(source, option):
    with pytest.raises(InvalidSpec) as caught:
        read(source, **{option: 1})
    assert caught.value.param == option


def test_a_quote_after_a_backslash_is_text():
    assert "x=O'Hara, J" in read(lines(r"x,n / 'O\'Hara, J',1 / 'O\'Hara, J',2 / Li,1 / Li,2")).items
    assert "x=C:\\" in read(lines(r'x,n / "C:\",1 / "C:\",2 / "D:\a",1 / "D:\a",2')).items
