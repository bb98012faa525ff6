import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from patternwell import read
from patternwell.errors import TooLarge
from patternwell.sources import as_bytes
from tests.data.helpers import read_twice, rows

#: Written with pyarrow, in types that polars cannot write.
FILES = Path(__file__).parent / "files"


def parquet(frame, **record):
    frame.write_parquet(file := io.BytesIO(), metadata={"pandas": json.dumps(record)})
    return file.getvalue()


@pytest.mark.parametrize("index", ["__index_level_0__", "client"])
def test_parquet_from_pandas_is_read_as_its_frame(index):
    cells = {"plan": [10, 25, 70] * 9, "age": np.arange(27) * 1.5}
    frame = pd.DataFrame(cells, index=np.arange(27) % 13).astype({"plan": "category"})
    file = parquet(
        pl.DataFrame(cells | {index: frame.index.to_numpy()}),
        index_columns=[index],
        columns=[{"field_name": "plan", "pandas_type": "categorical"}, {"field_name": "age", "pandas_type": "float64"}],
    )
    assert rows(read_twice(file)) == rows(read(frame)) == rows(read(as_bytes(frame)))
    assert "plan=25" in read(file).items


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("json", [{"odd=[1]"}, {"odd={}"}, {"odd={}"}]),
        ("zone", [{"odd.hour<10"}, {"odd.hour>=10"}, {"odd.hour>=10"}]),  # 9:45, 10:15 and 10:15 in India
        ("decimal256", [set(), set(), set()]),
    ],
)
def test_an_odd_type_is_read_or_left_out(name, expected):
    options = {"cuts": "odd:10"} if name == "zone" else {}
    dataset = read_twice(FILES / f"{name}.parquet", **options)
    assert rows(dataset) == [{f"k={k}", *items} for k, items in enumerate(expected, 1)]


def test_cells_count_against_the_limit_before_they_are_read():
    file = parquet(pl.DataFrame({f"x{k}": np.zeros(50_000) for k in range(4)}))
    assert len(file) < 10_000
    with pytest.raises(TooLarge, match="decompressed"):
        read(file, max_bytes=2**20)


@pytest.mark.parametrize("margins", [False, True])
@pytest.mark.parametrize("upload", [False, True])
def test_a_crosstab_is_baskets(margins, upload):
    baskets = [["tea", "tea", "jam"], ["jam", "oat", "tea"], ["tea"] * 9, ["oat", "tea"]]
    lines = pd.DataFrame([(at, item) for at, row in enumerate(baskets) for item in row], columns=["order", "item"])
    frames = [pd.crosstab(lines["order"], lines["item"], margins=margins), lines.value_counts().unstack().sort_index()]
    for frame in frames:
        assert rows(read_twice(as_bytes(frame) if upload else frame)) == list(map(set, baskets))


def test_a_pivot_of_measurements_stays_a_table():
    frame = pd.DataFrame(np.arange(40).reshape(10, 4) * 7 % 31 + 20, columns=pd.Index(list("abcd"), name="town"))
    assert {column.type for column in read(frame).columns} == {"number"}
