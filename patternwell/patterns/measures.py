"""Support, frequency and lift of patterns."""

from collections.abc import Iterable
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from patternwell import wide
from patternwell.data.dataset import Dataset
from patternwell.data.index import class_supports, index_of
from patternwell.errors import InvalidSpec
from patternwell.jit import kernel
from patternwell.patterns.patterns import Patterns
from patternwell.specs.datasets import require_itemsets
from patternwell.specs.names import clean

CONDITION = pl.Struct(
    {"column": pl.String, "part": pl.String, "value": pl.String, "min": pl.Float64, "max": pl.Float64}
)
_BY_ITEM: WeakKeyDictionary[Dataset, pl.DataFrame] = WeakKeyDictionary()


def measure(dataset: Dataset, patterns: Iterable[Iterable[str | int]]) -> pl.DataFrame:
    """The measures of any itemsets. One with an item that no row has gets support 0, and lists it as `unseen`.

    >>> measure(Dataset.from_rows([["tea", "jam"], ["tea"]]), [["tea"], ["jam", "oat"]])["support"].to_list()
    [2, 0]
    """
    require_itemsets(dataset.info, "Measuring patterns")
    given = [[] if isinstance(pattern, str) else sorted({clean(str(item)) for item in pattern}) for pattern in patterns]
    if not all(given):
        raise InvalidSpec("A pattern is a list of one or more items.", param=f"patterns.{given.index([])}")
    known = [[dataset.numbers[item] for item in pattern if item in dataset.numbers] for pattern in given]
    unseen = [[item for item in pattern if item not in dataset.numbers] for pattern in given]
    table = measured(Patterns.of(dataset, known), absent=[at for at, names in enumerate(unseen) if names])
    names = (pl.Series(name, lists, pl.List(pl.String)) for name, lists in (("items", given), ("unseen", unseen)))
    lift = pl.when(pl.col("support") == 0, pl.col("unseen").list.len() == 0).then(0.0).otherwise("lift")
    return table.drop("index").with_columns(names).with_columns(lift=lift)


def measured(patterns: Patterns, absent: Iterable[int] = ()) -> pl.DataFrame:
    """The patterns numbered in `absent` are known to be in no row."""
    dataset = patterns.dataset
    by_class = class_supports(index_of(dataset), patterns.indptr, patterns.items)
    by_class[list(absent)] = 0
    supports = by_class.sum(axis=1)
    lifts = _lifts(patterns.indptr, patterns.items, supports, dataset.supports, dataset.n_rows)
    columns = [
        pl.Series("index", np.arange(patterns.offset, patterns.offset + len(patterns))),
        _lists(patterns, _by_item(dataset)["items"]),
        pl.Series("support", supports),
        pl.Series("frequency", supports / dataset.n_rows),
        pl.Series("lift", lifts[0], nan_to_null=True),
        pl.Series("log_lift", lifts[1], nan_to_null=True),
    ]
    if dataset.target and (classes := dataset.target.info.classes):
        columns.append(pl.DataFrame(dict(zip(classes, by_class.T, strict=True))).to_struct("class_support"))
    if patterns.weigh:
        columns.append(pl.Series("log_probability", patterns.weigh(patterns, by_class)))
    if dataset.columns:
        columns.append(_lists(patterns, _by_item(dataset)["conditions"]))
    return pl.DataFrame(columns)


def with_conditions(table: pl.DataFrame, dataset: Dataset) -> pl.DataFrame:
    """Add to patterns of a table what their items stand for."""
    names, indptr = (
        table["items"].explode(empty_as_null=False),
        np.cumulative_sum(table["items"].list.len().to_numpy(), dtype=np.int64, include_initial=True),
    )
    patterns = Patterns(dataset, indptr, _by_item(dataset)["items"].search_sorted(names).to_numpy().astype(np.int32))
    return table.with_columns(_lists(patterns, _by_item(dataset)["conditions"]))


def _by_item(dataset: Dataset) -> pl.DataFrame:
    if dataset not in _BY_ITEM:
        conditions = [dataset.conditions.get(item) for item in dataset.items]
        _BY_ITEM[dataset] = pl.DataFrame(
            [pl.Series("items", dataset.items, pl.String), pl.Series("conditions", conditions, CONDITION)]
        )
    return _BY_ITEM[dataset]


def _lists(patterns: Patterns, by_item: pl.Series) -> pl.Series:
    """One list for each pattern."""
    if not len(patterns):
        return by_item.implode().clear()
    whole = by_item.gather(patterns.items).implode()
    runs = pl.DataFrame({"start": patterns.indptr[:-1], "length": np.diff(patterns.indptr)})
    return runs.select(pl.lit(whole).first().list.slice("start", "length")).to_series().alias(by_item.name)


@kernel
def _lifts(
    indptr: np.ndarray, items: np.ndarray, supports: np.ndarray, item_supports: np.ndarray, n_rows: int
) -> np.ndarray:
    """frq(F) / Π frq(e) and its natural logarithm, with the same bits on every CPU. NaN stands for null."""
    lifts = np.full((2, len(supports)), np.nan)
    for at, support in enumerate(supports):
        if support:
            actual, expected = (float(support), 0.0), (float(n_rows), 0.0)
            for item in items[indptr[at] : indptr[at + 1]]:
                actual = wide.scaled(actual, float(n_rows))
                expected = wide.scaled(expected, float(item_supports[item]))
            lift = (actual[0] / expected[0], actual[1] - expected[1])
            lifts[0, at], lifts[1, at] = wide.as_float(lift), wide.log(lift)
    return lifts
