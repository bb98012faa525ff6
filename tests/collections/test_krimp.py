from collections import Counter
from math import log2

import pytest
from hypothesis import given

from patternwell import Dataset, collect
from patternwell.errors import EmptyCollection
from tests.collections import oracle


def test_the_lengths_of_a_case_worked_out_here():
    rows = ["abc"] * 5 + ["ab", "a", "b"]
    found = collect(Dataset.from_rows(map(list, rows)), [["a", "b", "c"], ["a", "c"]], select="krimp")
    # Alone, a and b are used 7 times of 19, and c 5 times. Each code is written twice more in the table.
    a = b = log2(19 / 7)
    c = log2(19 / 5)
    standard = 9 * a + 9 * b + 7 * c
    # With abc: it is used 5 times of 9, a and b twice, c never. ac would then cover nothing.
    rows_bits = 5 * log2(9 / 5) + 4 * log2(9 / 2)
    table_bits = (log2(9 / 5) + a + b + c) + (log2(9 / 2) + a) + (log2(9 / 2) + b)
    assert (found.codes.standard_bits, found.codes.bits) == pytest.approx((standard, rows_bits + table_bits))
    assert found.compression_ratio == pytest.approx((rows_bits + table_bits) / standard)
    assert found.code_table().rows() == [
        (["a", "b", "c"], 5, pytest.approx(log2(9 / 5))),
        (["a"], 2, pytest.approx(log2(9 / 2))),
        (["b"], 2, pytest.approx(log2(9 / 2))),
    ]
    assert found.table().select("items", "usage").rows() == [(["a", "b", "c"], 5)]


@given(oracle.rows_of_letters)
def test_the_table_is_that_of_a_plain_krimp_and_its_cover_is_lossless(rows):
    rows = rows + rows[:5] * 3
    dataset, candidates = Dataset.from_rows(rows), oracle.all_patterns(rows)
    table, bits = oracle.krimp(rows, candidates)
    found = collect(dataset, candidates)
    assert found.codes.bits == pytest.approx(bits)
    usages = {tuple(items): usage for items, usage, _ in found.code_table().rows()}
    covers = [oracle.cover(row, usages) for row in rows]
    assert [sorted(item for entry in cover for item in entry) for cover in covers] == list(map(sorted, rows))
    assert Counter(entry for cover in covers for entry in cover) == usages
    assert sum(2.0 ** -found.code_table()["code_length"]) == pytest.approx(1)
    if table:
        selected = collect(dataset, candidates, select="krimp")
        assert (set(selected), selected.code_table().rows()) == (table, found.code_table().rows())
        assert selected.table()["usage"].to_list() == [usages[pattern] for pattern in selected]


def test_usages_add_up_over_the_blocks_of_many_rows():
    times = {"abc": 30_001, "abd": 9_000, "cde": 25_000, "ae": 7_003, "b": 11}
    rows = [list(row) for row, count in times.items() for _ in range(count)]
    found = collect(Dataset.from_rows(rows), [["a", "b", "c"], ["a", "b"], ["d", "e"], ["a", "e"]])
    usages = {"".join(items): usage for items, usage, _ in found.code_table().rows()}
    assert usages == {"abc": 30_001, "ab": 9_000, "de": 25_000, "ae": 7_003, "c": 25_000, "d": 9_000, "b": 11}


def test_patterns_that_compress_nothing_are_an_empty_collection():
    dataset = Dataset.from_rows([["a", "b"], *[["a"], ["b"]] * 9])
    assert collect(dataset, [["a", "b"]]).compression_ratio == 1
    with pytest.raises(EmptyCollection, match="compresses"):
        collect(dataset, [["a", "b"]], select="krimp")
