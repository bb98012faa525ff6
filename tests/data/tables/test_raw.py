from dataclasses import replace

import numpy as np
import pytest

from patternwell import read
from patternwell.data import archive
from patternwell.data.tables.raw import raw_columns, with_raw_values_of
from tests.data.helpers import lines
from tests.data.tables.test_applying import values

FILE = lines(
    "x,few,town,tick,flag,when,w,y / 1.5,1,Elm,x,1,2024-01-01 08:00,1,a / ,2,,,,2024-02-06 17:30,2, / "
    "-40,1,Ash,x,0,,3,b / 7,,Elm,,1,2024-01-01 09:00,4,a"
)
OPTIONS = {"types": ["tick:flag", "flag:flag"], "target": "y", "weight": "w"}
EXPECTED = [
    [1.5, np.nan, -40, 7],
    [1, 2, 1, np.nan],
    ["Elm", None, "Ash", "Elm"],
    ["true", "false", "true", "false"],
    ["true", None, "false", "true"],
    ["January", "February", None, "January"],
    ["Monday", "Tuesday", None, "Monday"],
    [8, 17, np.nan, 9],
]


def test_a_table_keeps_its_values_when_stored_or_taken_from(tmp_path):
    dataset = read(FILE, **OPTIONS)
    assert [column.part for column in raw_columns(dataset)] == [None] * 5 + ["month", "weekday", "hour"]
    archive.save(dataset, tmp_path / "file")
    loaded = archive.load(tmp_path / "file")
    assert (loaded.info, loaded.weights.tolist()) == (dataset.info, [1, 2, 3, 4])
    for same in (dataset, loaded, read(FILE, like=dataset)):
        np.testing.assert_equal(values(same), EXPECTED)
    np.testing.assert_equal(values(loaded.take([3, 1])), [[column[3], column[1]] for column in EXPECTED])
    assert raw_columns(loaded.take([3, 1]))[0].values.flags.c_contiguous


def test_other_data_has_no_columns():
    assert raw_columns(read([["tea"]])) == raw_columns(read(b"1 3:0.5\n0 3:2.5")) == []


@pytest.mark.parametrize("binning", ["quantiles", "thresholds"])
def test_without_its_numbers_a_table_has_values_within_its_bins(binning):
    dataset = read(FILE, binning=binning, **OPTIONS)
    other = read(FILE.replace(b"-40", b"40"), like=dataset)
    found = raw_columns(with_raw_values_of(replace(dataset, raw=None), other))[0].values
    np.testing.assert_equal(
        *(np.searchsorted([*dataset.columns[0].cuts, np.inf], x, "right") for x in (found, EXPECTED[0]))
    )
