"""Itemsets. A pattern's code is its item numbers, ascending."""

import numpy as np

from patternwell.data.dataset import Dataset
from patternwell.data.index import Index, index_in_row_order, write_rows
from patternwell.jit import borrowing
from patternwell.specs.columns import condition_text, merged_conditions
from patternwell.specs.languages import Description


class Itemsets:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset

    def describe(self, code: np.ndarray) -> Description:
        """On a table, conditions on one column are merged: age<30 and age<60 read age<30."""
        items = [self.dataset.items[number] for number in code.tolist()]
        if not self.dataset.conditions:
            return {"text": " & ".join(items), "items": items}
        own = [self.dataset.conditions[item] for item in items]
        conditions = merged_conditions(own)
        texts = [items[own.index(test)] if test in own else condition_text(test) for test in conditions]
        return {"text": " & ".join(texts), "items": items, "conditions": conditions}

    def encode(self, description: Description) -> np.ndarray | None:
        numbers = self.dataset.numbers
        if not all(item in numbers for item in description["items"]):
            return None
        return np.array(sorted({numbers[item] for item in description["items"]}), np.int32)

    def single_item(self, number: int) -> np.ndarray:
        return np.array([number], np.int32)

    def length(self, code: np.ndarray) -> int:
        return len(code)

    def rows(self, starts: np.ndarray, codes: np.ndarray) -> np.ndarray:
        bitsets = np.empty((len(starts) - 1, self.dataset.n_words), np.uint64)
        _write_all(index_in_row_order(self.dataset), starts, codes, bitsets)
        return bitsets


@borrowing
def _write_all(index: Index, starts: np.ndarray, codes: np.ndarray, bitsets: np.ndarray) -> None:
    for at in range(len(bitsets)):
        write_rows(index, codes[starts[at] : starts[at + 1]], bitsets[at])
