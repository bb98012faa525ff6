import io

import pandas as pd
import polars as pl
import pytest

from patternwell import read
from patternwell.errors import InvalidFile
from patternwell.sources import as_bytes

TEXT = "age,town,day,member,y\n" + "".join(
    f"{'' if k % 9 == 0 else 20 + k},{['Oslo', 'Bonn', ''][k % 3]},2024-01-{1 + k % 28:02},{k % 2 == 0},{k % 4}\n"
    for k in range(60)
)
FRAMES = {
    "pandas": lambda: pd.read_csv(io.StringIO(TEXT)),
    "dates and an index": lambda: pd.read_csv(io.StringIO(TEXT), parse_dates=["day"]).set_index(
        pd.RangeIndex(99, 39, -1)
    ),
    "nullable": lambda: pd.read_csv(io.StringIO(TEXT), dtype_backend="numpy_nullable"),
    "objects": lambda: pd.read_csv(io.StringIO(TEXT)).astype(object),
    "polars": lambda: pl.read_csv(TEXT.encode(), try_parse_dates=True),
    "lazy": lambda: pl.scan_csv(TEXT.encode()),
}


@pytest.mark.parametrize("make", FRAMES.values(), ids=FRAMES)
def test_a_frame_and_its_upload_give_the_files_dataset(make):
    expected = read(TEXT.encode(), target="y")
    for found in (read(make(), target="y"), read(as_bytes(make()), target="y")):
        assert [found.row(at) for at in range(60)] == [expected.row(at) for at in range(60)]
        assert found.target.info == expected.target.info


def test_a_categorical_column_stays_a_category_unless_told_otherwise():
    frame = pd.DataFrame({"plan": pd.Categorical([10, 25, 70] * 9)})
    assert read(frame).items == ("plan=10", "plan=25", "plan=70")
    assert read(frame, types="plan:number").columns[0].type == "number"


def test_rows_and_labels_as_lists_or_series():
    found = read(pd.Series([{"tea", "jam"}, ("tea",)]), labels=pd.Series([True, False]))
    assert (found.row(0), found.row(1), found.target.labels) == (["jam", "tea"], ["tea"], ("false", "true"))


@pytest.mark.parametrize(
    "frame", [pd.DataFrame([[1, 2]], columns=["a", "a"]), pd.DataFrame({"a": [[1], {"b": 2}]}), pd.DataFrame()]
)
def test_a_frame_that_cannot_be_read_says_why(frame):
    with pytest.raises(InvalidFile):
        read(frame)


@pytest.mark.parametrize("label", [None, 1.5, ["a"]])
def test_an_edges_label_is_text_or_a_whole_number(label):
    with pytest.raises(InvalidFile, match="not a graph"):
        read([{"vertices": ["a", "b"], "edges": [[0, 1, label]]}])
