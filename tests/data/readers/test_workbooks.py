import datetime
import io

import numpy as np
import pytest
import xlsxwriter

from patternwell import read
from patternwell.data.tables.raw import raw_columns
from patternwell.errors import InvalidFile, TooLarge
from tests.data.helpers import each_reading, labels, read_twice, rows

TABLE = [["town", "size", "y"], *([["Ash", "Elm"][k % 2], 10.5 + k, k % 2] for k in range(8))]


def workbook(*tables, then=lambda book, sheet: None, start=0, **options):
    with xlsxwriter.Workbook(file := io.BytesIO(), options) as book:
        for table in tables:
            sheet = book.add_worksheet()
            for at, row in enumerate(table, start):
                sheet.write_row(at, 0, row)
        then(book, sheet)
    return file.getvalue()


@pytest.mark.parametrize("options", [{}, {"decimal": ","}])
def test_numbers_keep_their_value_beside_texts_with_a_decimal_comma(options):
    table = [["typed", "written", "mixed"], [1.234, "1,5", 1.234], [2.345, "2,5", "1,5"], [3.456, "3,5", 2.5]]
    found = [column.values.tolist() for column in raw_columns(read_twice(workbook(table), **options))]
    assert found == [[1.234, 2.345, 3.456], [1.5, 2.5, 3.5], [1.234, 1.5, 2.5]]


def test_a_merged_cell_fills_its_range_and_a_merged_title_stays_a_title():
    def merge(book, sheet):
        sheet.merge_range("A1:C1", "Houses")
        sheet.merge_range("A3:A6", "Ash")
        sheet.merge_range("A7:A10", "Elm")

    table = [TABLE[0], *([None, *row[1:]] for row in TABLE[1:])]
    dataset = read_twice(workbook(table, start=1, then=merge), target="y", ignore="size")
    assert rows(dataset) == [{"town=Ash"}] * 4 + [{"town=Elm"}] * 4
    assert [row.line for row in dataset.left_out.rows] == [1]


@pytest.mark.parametrize("date_1904", [False, True])
def test_a_serial_in_a_cell_formatted_as_a_date_is_that_date(date_1904):
    def serials(book, sheet):
        for at in range(8):
            sheet.write_number(at + 1, 1, 45292 + 31 * at - 1462 * date_1904, book.add_format({"num_format": "m/d/yy"}))

    dataset = read_twice(workbook([["n", "sold"], *([k % 2] for k in range(8))], then=serials, date_1904=date_1904))
    for at, items in enumerate(rows(dataset)):
        day = datetime.date(2024, 1, 1) + datetime.timedelta(31 * at)
        assert {f"sold.month={day:%B}", f"sold.weekday={day:%A}"} <= items


@pytest.mark.parametrize("cell", ["A1048576", "C1048576", "XFD1048576", "T5000"])
@pytest.mark.parametrize("stray", ["x", 7])
def test_a_stray_cell_far_below_is_left_out(cell, stray):
    dataset = read_twice(workbook(TABLE, then=lambda book, sheet: sheet.write(cell, stray)), target=-1)
    clean = read(workbook(TABLE), target=-1)
    assert (rows(dataset), labels(dataset)) == (rows(clean), labels(clean))
    assert [row.line for row in dataset.left_out.rows] == [int(cell.lstrip("ACDFTX"))]


def test_an_error_names_the_row_of_the_sheet_however_far_down():
    with pytest.raises(InvalidFile) as caught:
        read(workbook([*TABLE, ["Ash", "oops", 1]], start=500_000))
    assert caught.value.line == 500_010


def test_cells_scattered_over_a_huge_rectangle_are_refused():
    def diagonal(book, sheet):
        for at in range(3000):
            sheet.write(at, at, 1)

    with pytest.raises(TooLarge):
        read(workbook([], then=diagonal), max_bytes=2**24)


def test_each_sheet_is_a_reading():
    assert [dataset.n_rows for dataset in each_reading(workbook(TABLE, TABLE[:5]))] == [8, 4]
    assert each_reading(workbook(TABLE), sheet="Data")[0].n_rows == 8


@pytest.mark.parametrize("header", [[], [["Item 1", "Item 2", "Item 3"]]])
def test_a_sheet_of_baskets(header):
    baskets = [["tea", "jam"], ["jam"], ["oat", "tea", "jam"], ["tea"]]
    assert rows(read_twice(workbook(header + baskets))) == list(map(set, baskets))


def test_a_blank_in_a_single_column_is_a_missing_value():
    dataset = read(workbook([["x"], [1.5], [], [2.5]]))
    np.testing.assert_equal(raw_columns(dataset)[0].values, [1.5, np.nan, 2.5])


def test_a_sheet_of_baskets_with_their_ids():
    baskets = [["tea", "jam"], ["jam"], ["oat", "tea", "jam"], ["tea"]]
    numbered = [[f"T{at}", *basket] for at, basket in enumerate(baskets)]
    assert rows(read_twice(workbook(numbered))) == list(map(set, baskets))
