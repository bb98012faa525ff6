"""What a term must gain to be preferred to a plainer one.

Among m candidates that mean nothing, the best gains about 2·log m. A price is about half of what the search could
have found in noise in that way. These numbers were chosen on twelve public tables, and the fit is flat around them.
"""

import math
from typing import NamedTuple

_BASE = 2.0
#: From so many rows on, prices grow with the root of the rows. Else each rule would take every condition that it may.
_MANY_ROWS = 5000


class ColumnPrices(NamedTuple):
    condition: float
    choice: float  # of an interval's second cut, or for each unit of the logarithm of a set's alternatives
    ramp: float  # one over the whole column
    knot: float  # for each end of a ramp that lies within the column


def column_prices(numeric: bool, n_bins: int, n_columns: int, n_rows: float) -> ColumnPrices:
    column = _BASE + math.log(n_columns)
    cut = math.log(max(n_bins - 1, 1))
    prices = (column + cut, _BASE + cut if numeric else 1.5, column - 1, 2.0)
    scale = math.sqrt(max(n_rows / _MANY_ROWS, 1))
    return ColumnPrices(*(scale * price for price in prices))


def pattern_price(length: int, n_items: int) -> float:
    """The walk misses no pattern, so noise gains more there than in a beam, and the price is higher."""
    return _BASE + length * (2 + 2 * math.log(n_items + 1))
