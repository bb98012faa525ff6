"""The terms as a prediction lists them: each with its `value` in the row, and the `part` that it adds to the start."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import orjson

from patternwell.models.terms import TermValues
from patternwell.models.wording import part_of
from patternwell.specs.base import JsonObject

Addend = JsonObject | orjson.Fragment


class Addends:
    """Rows in which a term has the same value share one object."""

    def __init__(self, terms: Sequence[JsonObject], values: TermValues, as_json: bool) -> None:
        self._terms = terms
        self._values = values
        self._as_json = as_json
        self._as_rules = np.array([self._with_values(term, [1])[0] for term in terms], object)

    def by_row(self, first: int, count: int) -> list[list[Addend]]:
        """For so many rows from the `first`, which is a multiple of 8: the terms that add something."""
        covers = self._values.covers.view(np.uint8)[:, first // 8 :]
        holds = np.unpackbits(covers, axis=1, count=count, bitorder="little").view(bool)
        rows, terms = np.nonzero(holds.T)
        addends = self._as_rules[terms]
        for term, numbers in self._values.numbers.items():
            places = np.flatnonzero(terms == term)
            distinct, which = np.unique(numbers[first + rows[places]], return_inverse=True)
            addends[places] = np.array(self._with_values(self._terms[term], distinct.tolist()), object)[which]
        listed = addends.tolist()
        starts = np.searchsorted(rows, np.arange(count + 1)).tolist()
        return [listed[start:end] for start, end in pairwise(starts)]

    def _with_values(self, term: JsonObject, values: list[float]) -> Sequence[Addend]:
        own_fields = [{"value": value, "part": part_of(term, value)} for value in values]
        shared = {name: field for name, field in term.items() if name != "part"}  # a ramp's is that of a date
        if not self._as_json:
            return [shared | own for own in own_fields]
        opening = orjson.dumps(shared).removesuffix(b"}") + b","
        return [orjson.Fragment(opening + orjson.dumps(own)[1:]) for own in own_fields]
