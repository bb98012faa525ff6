import numpy as np
import pytest

from patternwell import read
from patternwell.data.new_rows import new_rows
from patternwell.data.tables.raw import raw_columns
from patternwell.errors import InvalidFile, TooLarge
from tests.data.helpers import labels, lines, read_twice, rows

HEAD = "@relation r / @attribute zone {NA,EU,'A S','it\\'s'} / @attribute n numeric / @data / "
EXPECTED = [{"zone=NA", "n=1"}, {"zone=A S"}, {"n=2"}, {"zone=it's", "n=0"}]


@pytest.mark.parametrize(
    "data",
    [
        "NA,1 / 'A S',? / ?,2 / 'it\\'s',0",
        "NA\t1 / 'A S'\t? / ?\t2 / \"it's\"\t0",
        "NA 1 / 'A S' , ? / ?,  2, / 'it\\'s' 0",
        "NA,1 % first, and it's 100% so / % none /  / 'A S',?% second / ?,2 / 'it\\'s',0",
        "{1 1} / {0 'A S', 1 ?} / {0 ?,1 2} / {0 'it\\'s'}",
        "NA,1 / {0 'A S', 1 ?} / ?,2 / {0 'it\\'s'}",
    ],
)
def test_rows_as_weka_reads_them(data):
    assert rows(read_twice(lines(HEAD + data))) == EXPECTED


@pytest.mark.parametrize("data", ["NA,1,{5} / EU,2 / EU,2, {0.5} % half", "{1 1}, {5} / {0 EU} / {}, {0.5}"])
def test_a_row_may_end_in_its_weight(data):
    dataset = read_twice(lines(HEAD + data), target=-1)
    assert (dataset.weights.tolist(), dataset.info.weight, dataset.target.name) == ([5, 1, 0.5], "weight", "n")


def test_na_is_a_class_and_a_question_mark_is_none():
    target = read(lines(HEAD + "NA,1 / EU,2 / ?,2"), target="zone").target.info
    assert (target.classes, target.n_missing) == ({"EU": 1, "NA": 1}, 1)


@pytest.mark.parametrize(
    ("pattern", "dates"),
    [
        ('"MM.dd.yyyy"', "01.02.2024 / 03.04.2024"),
        ("dd/MM/yy", "02/01/24 / 04/03/24"),
        ("yyyyMMdd", "20240102 / 20240304"),
        ("\"d MMM yyyy 'at' HH:mm\"", "'2 Jan 2024 at 09:00' / '4 Mar 2024 at 09:00'"),
        ("", "2024-01-02T09:00:00 / 2024-03-04T09:00:00"),
    ],
)
def test_dates_have_their_declared_format(pattern, dates):
    dataset = read_twice(lines(f"@relation r / @attribute d date {pattern} / @data / {dates}"))
    assert rows(dataset) == [{"d.month=January", "d.weekday=Tuesday"}, {"d.month=March", "d.weekday=Monday"}]


def test_new_rows_have_the_declared_order_of_day_and_month():
    dataset = read(lines('@relation r / @attribute d date "MM.dd.yyyy" / @data / 01.02.2024 / 03.04.2024'))
    new = new_rows([{"d": "01.02.2024"}], "itemsets", dataset.encoding(), (), 2**20)
    assert rows(new.dataset) == rows(dataset)[:1]


@pytest.mark.parametrize("name", ["index", "store_id"])
def test_a_name_does_not_override_a_declared_number(name):
    data = " / ".join(f"{k % 2},{100 + k * 7 % (30 if name == 'index' else 9)}" for k in range(30))
    dataset = read_twice(lines(f"@relation r / @attribute a {{0,1}} / @attribute {name} numeric / @data / {data}"))
    assert dataset.columns[1].type == "number"


@pytest.mark.parametrize("row", ["AS,1", "NA,x", "NA", "NA,1,2", "{2 1}", "{1 1, 1 2}", "{1}", "{1 1", "NA,1,{-1}"])
def test_a_faulty_row_is_named(row):
    with pytest.raises(InvalidFile) as caught:
        read(lines(HEAD + f"EU,1 / % fine / {row} / EU,2"))
    assert caught.value.line == 7


def bag_of_words(kind, amounts, sparse):
    matrix = np.random.default_rng(0).choice([0, *amounts], (60, 150), p=[0.98, 0.01, 0.01])
    head = "".join(f"@attribute w{k} {kind}\n" for k in range(150)) + "@attribute y {no,yes}\n"
    data = ""
    for at, row in enumerate(matrix):
        cells = [*(f"{cell:g}" for cell in row), ["no", "yes"][at % 3 == 0]]
        pairs = ",".join(f"{k} {cell}" for k, cell in enumerate(cells) if cell not in ("0", "no"))
        data += (f"{{{pairs}}}" if sparse else ",".join(cells)) + "\n"
    return matrix, f"@relation r\n{head}@data\n{data}".encode()


@pytest.mark.parametrize("sparse", [True, False])
@pytest.mark.parametrize(("kind", "amounts"), [("numeric", [1, 3]), ("real", [0.25, 7.5]), ("{0,1}", [1, 1])])
def test_a_bag_of_words_has_an_item_for_each_word_that_is_there(kind, amounts, sparse):
    matrix, file = bag_of_words(kind, amounts, sparse)
    dataset = read_twice(file, target="y")
    assert rows(dataset) == [{f"w{k}" for k in np.flatnonzero(row)} for row in matrix]
    assert labels(dataset) == [["no", "yes"][at % 3 == 0] for at in range(60)]
    assert (dataset.plan["types"], dataset.raw.values.size) == (["*:flag"], 0)
    assert rows(new_rows(file, "itemsets", dataset.encoding(), (), 2**20).dataset) == rows(dataset)


def test_sparse_columns_can_be_numbers_within_the_limit():
    matrix, file = bag_of_words("numeric", [1, 3], sparse=True)
    columns = raw_columns(read(file, target="y", types="*:number"))
    np.testing.assert_equal([column.values for column in columns], matrix.T)
    with pytest.raises(TooLarge):
        read(file, target="y", types="*:number", max_bytes=20_000)
