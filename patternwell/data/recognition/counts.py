"""Tables whose columns are items, and whose cells say how many of each a row has."""

import re
from collections.abc import Collection, Mapping

import numpy as np

from patternwell.data.tables.numbers import Profile, as_array
from patternwell.data.tables.parsing import ParsedTable
from patternwell.data.tables.sparse import SPARSE_SHARE, WIDE
from patternwell.errors import InvalidFile, ambiguous, reading
from patternwell.specs.datasets import ALL_COLUMNS, ReadSpec

_MIN_COLUMNS = 3
#: The shares of zeros from which a table may be counts, and from which it is.
_MAYBE_SHARE = 0.5
_SURE_SHARE = 0.8


def count_columns(
    parsed: ParsedTable, profiles: Mapping[str, Profile], n_others: int, no_items: list[str], plan: ReadSpec
) -> list[str]:
    """Those of the columns of numbers that hold counts. `n_others` is the number of columns that are no numbers.

    `no_items` are the columns that would be the key and the margin of such a table.
    """
    n_rows = parsed.table.frame.height
    n_cells = n_rows * len(profiles)
    n_zeros = sum(profile.n_zeros for profile in profiles.values())
    if len(profiles) >= WIDE and n_zeros >= SPARSE_SHARE * n_cells:
        return [name for name, profile in profiles.items() if profile.least >= 0 and 2 * profile.n_zeros >= n_rows]
    if n_others or not all(profile.is_whole and profile.least >= 0 for profile in profiles.values()):
        return []
    n_positive = sum(profile.n_filled - profile.n_zeros for profile in profiles.values())
    are_small = 2 * sum(profile.n_small for profile in profiles.values()) >= n_positive
    if parsed.table.is_crosstab and (n_positive < n_cells or are_small):
        return list(profiles)

    is_labelled = plan.target is not None or parsed.table.has_labels
    above_one = [profile for profile in profiles.values() if profile.most > 1]
    is_mostly_blank = all(3 * profile.n_filled <= 2 * n_rows for profile in profiles.values())
    if len(above_one) >= _MIN_COLUMNS and is_mostly_blank and are_small and not n_zeros and not is_labelled:
        raise _question("All cells are whole numbers or blank, as in a pivot table.", "a blank", no_items, plan)
    n_often_zero = sum(3 * profile.n_zeros >= n_rows for profile in above_one)
    if len(profiles) < _MIN_COLUMNS or not above_one or n_often_zero < 0.8 * len(above_one):
        return []
    if n_zeros < _MAYBE_SHARE * n_cells or is_labelled:  # a fit can use how large a count is
        return []
    if are_small and (n_zeros >= _SURE_SHARE * n_cells or _are_like_baskets(parsed, profiles)):
        return list(profiles)
    raise _question(f"All cells are whole numbers, and {n_zeros / n_cells:.0%} of them are 0.", "a 0", no_items, plan)


def is_total(parsed: ParsedTable, name: str, others: Collection[str]) -> bool:
    """Whether a column is the margin of a saved cross-tabulation."""
    if name.casefold() not in ("all", "total", "sum", "grand total"):
        return False
    sums = sum(np.nan_to_num(as_array(parsed.any_numbers(other))) for other in others)
    return bool((as_array(parsed.any_numbers(name)) == sums).all())


def _question(cause: str, absence: str, no_items: list[str], plan: ReadSpec) -> InvalidFile:
    ignored = {"ignore": [*plan.ignore, *no_items]} if no_items else {}
    return ambiguous(
        cause,
        reading(f"counts, where {absence} gives no item", types=[*plan.types, f"{ALL_COLUMNS}:flag"], **ignored),
        reading("measurements, to be cut into bins", types=[*plan.types, f"{ALL_COLUMNS}:number"]),
    )


def _are_like_baskets(parsed: ParsedTable, names: Collection[str]) -> bool:
    """No basket is empty, while scores that are mostly 0 are all 0 in some rows, or answer numbered questions."""
    stems = {name.rstrip("0123456789") for name in names}
    if len(stems) == 1 and not re.fullmatch(r"(?i)((item|product|sku|column|[ipvx])[ _]?)?", stems.pop()):
        return False
    is_filled = np.zeros(parsed.table.frame.height, bool)
    for name in names:
        is_filled |= as_array(parsed.any_numbers(name)) > 0
    return bool(is_filled.all())
