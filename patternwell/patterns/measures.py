"""Support, frequency and lift of itemsets. The lift is that of the items with each other, and ignores any class.

Itemsets come as two arrays: the k-th has the item numbers `items[indptr[k]:indptr[k + 1]]`.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from patternwell import wide
from patternwell.data.dataset import Dataset
from patternwell.data.index import class_supports, index_of
from patternwell.errors import InvalidSpec
from patternwell.jit import kernel
from patternwell.specs.languages import require_capability
from patternwell.specs.names import clean

_NAMES = pl.List(pl.String)
_CONDITION = pl.Struct(
    {"column": pl.String, "part": pl.String, "value": pl.String, "min": pl.Float64, "max": pl.Float64}
)
_ITEM_TABLES: WeakKeyDictionary[Dataset, pl.DataFrame] = WeakKeyDictionary()


def measure(dataset: Dataset, patterns: Iterable[Iterable[str | int]]) -> pl.DataFrame:
    """The support, frequency and lift of any itemsets, each given as a list of item names.

    A pattern with an item that no row has gets support 0, and lists that item as `unseen`.

    >>> measure(Dataset.from_rows([["tea", "jam"], ["tea"]]), [["tea"], ["jam", "oat"]])["support"].to_list()
    [2, 0]
    """
    require_capability(dataset.info, "measures")
    given = item_names_of(patterns)
    known = [[dataset.numbers[item] for item in pattern if item in dataset.numbers] for pattern in given]
    unseen = [[item for item in pattern if item not in dataset.numbers] for pattern in given]
    with_unseen = [position for position, names in enumerate(unseen) if names]
    table = table_of_measures(dataset, *joined(known), in_no_row=with_unseen)
    table = table.with_columns(pl.Series("items", given, _NAMES), pl.Series("unseen", unseen, _NAMES))
    # Known items that never meet have a lift of 0. With an unseen item it is 0 / 0, and stays null.
    never_meet = (pl.col("support") == 0) & (pl.col("unseen").list.len() == 0)
    return table.with_columns(lift=pl.when(never_meet).then(0.0).otherwise("lift"))


def item_names_of(patterns: Iterable[Iterable[str | int]]) -> list[list[str]]:
    """A user's own itemsets, each as its cleaned names, distinct and sorted."""
    itemsets = []
    for position, pattern in enumerate(patterns):
        names = [] if isinstance(pattern, str) else sorted({clean(str(item)) for item in pattern})
        if not names:
            raise InvalidSpec("A pattern is a list of one or more items.", param=f"patterns.{position}")
        itemsets.append(names)
    return itemsets


def joined(codes: Sequence[Sequence[int] | np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Lists of numbers as `indptr` and `items`."""
    indptr = np.cumsum([0, *map(len, codes)])
    return indptr, np.fromiter(chain.from_iterable(codes), np.int32, indptr[-1])


def table_of_measures(
    dataset: Dataset,
    indptr: np.ndarray,
    items: np.ndarray,
    *,
    in_no_row: Sequence[int] = (),
    log_probabilities: Callable[[np.ndarray], np.ndarray] | None = None,
) -> pl.DataFrame:
    """One line for each itemset.

    Args:
        in_no_row: The positions of itemsets whose support is known to be 0.
        log_probabilities: Gives a further column from the supports by class.
    """
    by_class = class_supports(index_of(dataset), indptr, items)
    by_class[list(in_no_row)] = 0
    supports = by_class.sum(axis=1)
    lifts, log_lifts = _lifts(indptr, items, supports, dataset.supports, dataset.n_rows)
    item_table = _item_table(dataset)
    columns = [
        _list_for_each(indptr, items, item_table["items"]),
        pl.Series("support", supports),
        pl.Series("frequency", supports / dataset.n_rows),
        pl.Series("lift", lifts, nan_to_null=True),
        pl.Series("log_lift", log_lifts, nan_to_null=True),
    ]
    if dataset.target and (classes := dataset.target.info.classes):
        columns.append(
            pl.DataFrame(dict(zip(classes, by_class.T[: len(classes)], strict=True))).to_struct("class_support")
        )
    if log_probabilities:
        columns.append(pl.Series("log_probability", log_probabilities(by_class)))
    if dataset.columns:
        columns.append(_list_for_each(indptr, items, item_table["conditions"]))
    return pl.DataFrame(columns)


def lifts_of(dataset: Dataset, indptr: np.ndarray, items: np.ndarray, supports: np.ndarray) -> np.ndarray:
    """The lift of each itemset: 0 for one that no row holds, and infinite past the range of a float."""
    lifts, log_lifts = _lifts(indptr, items, supports, dataset.supports, dataset.n_rows)
    return np.where(np.isnan(lifts), np.where(log_lifts > 0, np.inf, 0.0), lifts)


def with_conditions(table: pl.DataFrame, dataset: Dataset) -> pl.DataFrame:
    """Add the column `conditions`, which says what each of the `items` stands for in the dataset's table."""
    item_table = _item_table(dataset)
    lengths = table["items"].list.len().to_numpy()
    indptr = np.cumulative_sum(lengths, dtype=np.int64, include_initial=True)
    items = item_table["items"].search_sorted(table["items"].explode(empty_as_null=False)).to_numpy()
    return table.with_columns(_list_for_each(indptr, items, item_table["conditions"]))


def _item_table(dataset: Dataset) -> pl.DataFrame:
    """Each item's name and condition, by item number."""
    if dataset not in _ITEM_TABLES:
        conditions = [dataset.conditions.get(item) for item in dataset.items]
        _ITEM_TABLES[dataset] = pl.DataFrame(
            [pl.Series("items", dataset.items, pl.String), pl.Series("conditions", conditions, _CONDITION)]
        )
    return _ITEM_TABLES[dataset]


def _list_for_each(indptr: np.ndarray, items: np.ndarray, value_of_item: pl.Series) -> pl.Series:
    """For each itemset, the list of its items' values."""
    if len(indptr) == 1:
        return value_of_item.implode().clear()
    all_values = value_of_item.gather(items).implode()
    runs = pl.DataFrame({"start": indptr[:-1], "length": np.diff(indptr)})
    lists = runs.select(pl.lit(all_values).first().list.slice("start", "length"))
    return lists.to_series().alias(value_of_item.name)


@kernel
def _lifts(
    indptr: np.ndarray, items: np.ndarray, supports: np.ndarray, item_supports: np.ndarray, n_rows: int
) -> tuple[np.ndarray, np.ndarray]:
    """frq(F) / Π frq(e) and its natural logarithm, with the same bits on every CPU. NaN stands for null.

    The products outgrow a float, so they are kept as wide numbers: a mantissa and an exponent.
    """
    lifts = np.full(len(supports), np.nan)
    log_lifts = np.full(len(supports), np.nan)
    for position, support in enumerate(supports):
        if support == 0:
            continue
        actual = (float(support), 0.0)
        expected = (float(n_rows), 0.0)
        for item in items[indptr[position] : indptr[position + 1]]:
            actual = wide.scaled(actual, float(n_rows))
            expected = wide.scaled(expected, float(item_supports[item]))
        actual_mantissa, actual_exponent = actual
        expected_mantissa, expected_exponent = expected
        lift = (actual_mantissa / expected_mantissa, actual_exponent - expected_exponent)
        lifts[position] = wide.as_float(lift)
        log_lifts[position] = wide.log(lift)
    return lifts, log_lifts
