"""A value's spelling never changes what a new row is."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from patternwell import read
from patternwell.data.new_rows import new_rows
from patternwell.data.tables.raw import NumberColumn, raw_columns
from patternwell.sources import as_bytes
from tests.data.helpers import lines, rows

TRAINING = pd.DataFrame(
    {
        "store_id": [1, 2, 3, 2] * 6,
        "member": [True, False, False] * 8,
        "paid": [0, 1] * 12,
        "dose": [0.1, 0.3, 0.7, 1.1] * 6,
        "zip": ["0501", "9070"] * 12,
        "town": ["Ash", "Elm", "Oak"] * 8,
    }
)
NUMERIC = TRAINING.astype({"zip": int, "member": int})


def as_kind(kind, *names):
    return NUMERIC.astype(dict.fromkeys(names or ("store_id", "member", "paid", "zip"), kind))


SPELLINGS = {
    "integers": NUMERIC,
    "floats": as_kind(float),
    "float32": as_kind("float32").astype({"dose": "float32"}),
    "nullable float32": as_kind("Float32").astype({"dose": "Float32"}),
    "float16": as_kind("float16", "dose", "store_id"),
    "nullable": as_kind("Int64"),
    "bools": as_kind(bool, "member", "paid"),
    "nullable bools": as_kind("boolean", "member", "paid"),
    "objects": as_kind(float).astype(object),
    "texts": as_kind(float).astype(str),
    "categoricals": TRAINING.astype("category"),
    "categoricals of float32": as_kind("float32").astype({"dose": "float32"}).astype("category"),
}


def values(dataset):
    return [
        column.values.tolist()
        if isinstance(column, NumberColumn)
        else [(*column.levels, None)[k] for k in column.codes]
        for column in raw_columns(dataset)
    ]


def encoded(dataset, source):
    return new_rows(source, "itemsets", dataset.encoding(), (), 2**20)


@pytest.mark.parametrize("options", [{}, {"types": ["member:flag", "paid:flag"]}, {"types": "paid:category"}], ids=str)
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_same_values_give_the_same_row(spelling, options):
    dataset = read(TRAINING.to_csv(index=False).encode(), **options)
    frame = SPELLINGS[spelling]
    sources = [frame, as_bytes(frame)]
    if "32" not in spelling and "16" not in spelling:  # pandas itself widens these when it writes them
        sources += [frame.to_csv(index=False).encode(), frame.to_dict("records")]
    for source in sources:
        new = encoded(dataset, source)
        assert (rows(new.dataset), dict(new.unseen)) == (rows(dataset), {})
        assert values(new.dataset) == values(dataset)
    assert rows(read(frame, like=dataset)) == rows(dataset)


def test_codes_that_pandas_wrote_as_floats_are_the_codes():
    for file in ("store_id,k / 2.0,a / ,a / 2.0,a / 7.0,a", "store_id;k / 2.0;a / ;a / 2.0;a / 7.0;a"):
        assert read(lines(file)).items == ("k=a", "store_id=2", "store_id=7")


def test_codes_that_differ_only_in_spelling_stay_apart():
    dataset = read(lines("code,k / 01,a / 1,a / 01,a / 1,a"), header=True)
    new = encoded(dataset, [{"code": "01"}, {"code": 1}, {"code": "001"}])
    assert (rows(new.dataset)[:2], dict(new.unseen)) == ([{"code=01"}, {"code=1"}], {2: ["code=001"]})


def test_new_rows_have_the_markers_of_the_training_rows():
    dataset = read(lines("score,k / 1.5,a / tbd,a / 7.5,a"))
    new = encoded(dataset, [{"score": "tbd"}, {"score": "NA"}, {"score": 1.5}])
    np.testing.assert_equal(raw_columns(new.dataset)[0].values, [np.nan, np.nan, 1.5])


def test_an_absent_column_is_all_missing():
    dataset = read(TRAINING, types="member:flag")
    found = values(encoded(dataset, pl.DataFrame({"town": ["Elm"]})).dataset)
    np.testing.assert_equal(found, [[None], [None], [np.nan], [np.nan], [None], ["Elm"]])


def test_a_bad_cell_voids_only_its_row_and_only_if_its_column_is_used():
    training = read(b"size,day,y\n1.5,30/01/2024,a\n2.5,14/02/2024,b\n9,15/03/2024,a\n", target="y")
    rows = b"size,day\n1.5,01/02/2024\nbig,02/02/2024\n2.5,soon\n3,\n"
    clean = new_rows(b"size,day\n1.5,01/02/2024\n", "itemsets", training.encoding(), (), 2**20).dataset
    for used, errors in [(["size", "day"], {1: "'big'", 2: "'soon'"}), (["day"], {2: "'soon'"}), ([], {})]:
        encoded = new_rows(rows, "itemsets", training.encoding(), used, 2**20)
        assert {row: why.split()[2] for row, why in encoded.errors.items()} == errors
        assert (encoded.dataset.n_rows, encoded.dataset.row(0)) == (4, clean.row(0))
