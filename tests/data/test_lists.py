"""Baskets as a list in a cell, as JSON Lines, and with values."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from patternwell import read
from patternwell.errors import InvalidFile
from patternwell.sources import as_bytes
from tests.data.helpers import encoded, labels, lines, read_twice, rows, sequences, values

BASKETS = [["tea", "rye bread"], ["jam"], ["jam", "tea"], ["rye bread", "jam", "tea"]]
EXPECTED = list(map(set, BASKETS))
SPELLINGS = {
    "arules": lambda items: "{" + ",".join(items) + "}",
    "python": repr,
    "set": lambda items: repr(frozenset(items)),
    "tuple": lambda items: repr(tuple(items)),
    "numpy": lambda items: str(np.array(items)),
    "json": lambda items: repr(items).replace("'", '"'),
    "r": lambda items: items[0] if len(items) == 1 else "c(" + ", ".join(f'"{item}"' for item in items) + ")",
    "semicolons": "; ".join,
    "bars": "|".join,
    "commas": ", ".join,
}


def csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False).encode()


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_lists_as_programs_write_them(spelling):
    cells = list(map(SPELLINGS[spelling], BASKETS))
    assert rows(read_twice(csv(id=range(4), items=cells))) == EXPECTED
    assert rows(read_twice(csv(bought=cells), types={"bought": "items"})) == EXPECTED
    labelled = read_twice(csv(items=cells, y=list("abab")), target="y")
    assert (rows(labelled), labels(labelled)) == (EXPECTED, list("abab"))
    assert rows(encoded(labelled, csv(items=cells[::-1])).dataset) == EXPECTED[::-1]


@given(st.lists(st.lists(st.text("ab,;|'\"\\[] é", min_size=1).map(lambda name: f"x{name}x")), min_size=1))
def test_quoted_items_keep_their_commas_and_quotes(baskets):
    frame = pl.DataFrame({"items": list(map(repr, baskets))})
    assert rows(read(frame, types={"items": "items"})) == list(map(set, baskets))


@pytest.mark.parametrize(
    "source",
    [
        pl.DataFrame({"order": range(4), "bought": BASKETS}),
        pd.DataFrame({"bought": BASKETS}),
        pd.DataFrame({"bought": list(map(tuple, BASKETS))}),
        pd.DataFrame({"bought": list(map(np.array, BASKETS))}),
        [{"id": at, "bought": items} for at, items in enumerate(BASKETS)],
        pl.DataFrame({"id": range(4), "bought": BASKETS}).write_ndjson().encode(),
        "\r\n".join(map(SPELLINGS["json"], BASKETS)).encode() + b"\n\n",
    ],
    ids=range(7),
)
def test_typed_lists(source):
    assert rows(read_twice(source)) == rows(read(as_bytes(source))) == EXPECTED


def test_a_list_among_other_columns_gives_a_flag_for_each_item():
    content = csv(genres=["war|epic", "war", "", "epic"], colour=["red", "blue", "red", "red"])
    dataset = read_twice(content, types={"genres": "items"})
    assert rows(dataset)[:3] == [
        {"genres=war", "genres=epic", "colour=red"},
        {"genres=war", "colour=blue"},
        {"colour=red"},
    ]
    assert rows(encoded(dataset, [{"genres": "war|noir", "colour": "red"}]).dataset) == [{"genres=war", "colour=red"}]
    assert rows(read(content, like=dataset)) == rows(dataset)


def test_lists_in_the_order_of_time_are_events():
    frame = pl.DataFrame({"who": [1, 1], "day": [2, 1], "items": BASKETS[:2]})
    assert sequences(read_twice(frame, group_by="who", order_by="day")) == [[{"jam"}, {"tea", "rye bread"}]]


def test_intervals_are_no_lists():
    assert read(csv(age=["[0, 10]", "[10, 20]", "[0, 10]"], y=list("aba")), target="y").items == (
        "age=[0, 10]",
        "age=[10, 20]",
    )


def test_json_lines_of_numbers_sequences_and_records():
    assert rows(read_twice(lines("[1, 2] / [2]"))) == [{"1", "2"}, {"2"}]
    assert sequences(read_twice(lines('["a", ["b", "c"]] / ["a"]'))) == [[{"a"}, {"b", "c"}], [{"a"}]]
    assert labels(read_twice(lines('{"a": "x", "y": 1} / {"a": "x", "y": 0}'), target="y")) == ["1", "0"]


@pytest.mark.parametrize(
    "content",
    [
        '{"rows": [[2, 1, 2], [3]], "values": [[1, 4, 0.5], [-2]]}',
        "@ITEM=9=oat / 2 1:5.5:1.5 4 / # remark / 3:-2:-2",
        "2 1:5.5:1.5 4:1700000000 / 3:-2:-2:1700000060",
        "2[1] 1[4] -1 2[0.5] -1 -2  SUtility:5.5 / 3[-2] -1 -2  SUtility:-2",
    ],
)
def test_values_in_every_format(content):
    dataset = read_twice(lines(content))
    assert (values(dataset), dataset.target) == ([{"1": 4, "2": 1.5}, {"3": -2}], None)


def test_spmf_timestamps_are_no_items():
    dataset = read_twice(lines("1 2|10 / 2|11"))
    assert (rows(dataset), dataset.values) == ([{"1", "2"}, {"2"}], None)
    assert read(lines("12:30:45 / 12:31:00")).items == ("12:30:45", "12:31:00")


@pytest.mark.parametrize(
    ("content", "line", "param"),
    [
        ('["a"] /  / ["b" / ["c"]', 3, None),
        ('{"rows": [["a"], ["b"]], "values": [[1], [1, 2]]}', None, "values.1"),
        ('{"rows": [["a"]], "values": [["1"]]}', None, "values.0"),
        ('{"rows": [[["a"]]], "values": [[1]]}', None, "values"),
        ("1 2:3:1 2 / 1 2:3:1 2 / 1 2:3:3", 3, None),
        ("1 2:3:1 2 / 1 2:3:1 2 / 1 2:3:1 x", 3, None),
        ("1[3] -1 -2 / 1[3] 2 -1 -2", 2, None),
    ],
)
def test_an_error_names_its_place(content, line, param):
    with pytest.raises(InvalidFile) as caught:
        read(lines(content))
    assert (caught.value.line, caught.value.param) == (line, param)
