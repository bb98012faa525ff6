"""NumPy and SciPy matrices, and LIBSVM with several labels."""

import io

import numpy as np
import pytest
from scipy import io as scipy_io
from scipy import sparse

from patternwell import read
from patternwell.errors import InvalidFile, InvalidSpec
from patternwell.sources import as_bytes
from tests.data.helpers import each_reading, encoded, labels, lines, read_twice, rows, values

ONE_HOT = np.array([[1, 0, 1, 0], [0, 0, 0, 0], [0, 1, 1, 1]])
EXPECTED = [{"x0", "x2"}, set(), {"x1", "x2", "x3"}]


def market(matrix):
    scipy_io.mmwrite(file := io.BytesIO(), matrix)
    return file.getvalue()


@pytest.mark.parametrize(
    "make",
    [np.asarray, np.asfortranarray, np.bool, np.float32, sparse.csr_matrix, sparse.csc_array, sparse.coo_array],
)
def test_a_column_of_zeros_and_ones_is_an_item(make):
    matrix = make(ONE_HOT)
    for source in (matrix, as_bytes(matrix), market(sparse.coo_array(matrix))):
        dataset = read_twice(source)
        assert (rows(dataset), dataset.values) == (EXPECTED, None)
    assert rows(read(matrix, format="baskets")) == EXPECTED


def test_sparse_counts_are_values_and_the_matrix_is_untouched():
    matrix = sparse.csr_array(([2, 0, 1, 3], [10**9, 1, 10**9, 0], [0, 3, 4]), shape=(2, 2 * 10**9))
    assert values(read_twice(matrix)) == [{"x1000000000": 3}, {"x0": 3}]
    assert matrix.data.tolist() == [2, 0, 1, 3]


def test_measurements_are_a_table_and_new_rows_count_by_position():
    matrix = np.random.default_rng(0).normal(size=(50, 3))
    dataset = read_twice(matrix, target="x1")
    assert [column.type for column in dataset.columns] == ["number", "target", "number"]
    assert rows(encoded(dataset, matrix[:, [0, 2]]).dataset) == rows(dataset)


def test_a_matrix_that_could_be_either_asks():
    counts, table = each_reading(ONE_HOT * 3)
    assert (values(counts)[0], table.format) == ({"x0": 3, "x2": 3}, "table")
    table, baskets = each_reading(np.array([[7, 8], [9, 7]]))
    assert (table.format, rows(baskets)) == ("table", [{"7", "8"}, {"7", "9"}])
    assert each_reading(sparse.csr_array(-ONE_HOT), format="matrix")[0].format == "table"


@pytest.mark.parametrize("new", [ONE_HOT, sparse.csr_array(ONE_HOT), ONE_HOT.tolist(), EXPECTED])
def test_new_rows_for_a_matrix(new):
    assert rows(encoded(read(ONE_HOT), new).dataset) == EXPECTED


def saved(save, *arrays, **named):
    save(file := io.BytesIO(), *arrays, **named)
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        as_bytes(ONE_HOT)[:-8],
        saved(np.save, np.array([[None]])),
        saved(np.save, np.arange(3)),
        saved(np.savez, X=ONE_HOT, y=ONE_HOT),
        saved(np.savez, format="csr", shape=[1, 2], data=[1], indices=[5], indptr=[0, 1]),
        market(sparse.coo_array(ONE_HOT))[:-6],
    ],
    ids=range(6),
)
def test_a_file_that_is_no_matrix_is_refused(content):
    with pytest.raises(InvalidFile):
        read(content)


MULTILABEL = lines("1,3 1:1 4:0.5 / 3 2:1 /  3:1 4:2")


def test_several_labels_ask_for_one():
    three, one = each_reading(MULTILABEL)
    assert (labels(three), labels(one)) == (["1", "1", "0"], ["1", "0", "0"])
    assert labels(read(b"3 4 2\n" + MULTILABEL, target=1)) == labels(one)
    assert len(each_reading(MULTILABEL, target=7)) == 2
    assert rows(encoded(one, MULTILABEL).dataset) == rows(one)
    assert labels(read(lines("1 1:1 / 3 4:2"), like=one)) == ["1", "0"]


def test_one_label_on_each_line_takes_no_target():
    with pytest.raises(InvalidSpec):
        read(lines("1 1:1 / 3 2:1"), target=1)
