"""A collection: distinct patterns of one dataset, with their scores."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Unpack

import numpy as np
import polars as pl

from patternwell.collections.closed import top_k_closed
from patternwell.collections.features import feature_matrix
from patternwell.collections.gain import gains_of_covers, supervised_score
from patternwell.collections.krimp import CodeTable, krimp
from patternwell.collections.purpose import MIN_LIFT, merits
from patternwell.collections.rates import with_rates
from patternwell.collections.refine import refine
from patternwell.collections.selection import select_by_score, select_diverse
from patternwell.data.dataset import Dataset
from patternwell.errors import EmptyCollection, InvalidSpec, TooLarge
from patternwell.patterns.covers import Covers, covers_of, covers_of_descriptions
from patternwell.patterns.language import language_of
from patternwell.patterns.measures import item_names_of, lifts_of, measure
from patternwell.patterns.patterns import Patterns
from patternwell.specs.collections import MAX_CANDIDATES, CollectionSpec, has_classes, require_classes
from patternwell.specs.datasets import require_same_encoding
from patternwell.specs.distributions import Purpose
from patternwell.specs.keywords import CollectionKeywords
from patternwell.specs.languages import Description
from patternwell.specs.signatures import with_options

if TYPE_CHECKING:
    from scipy.sparse import csr_array

#: What a pattern must do for each kind of selection to keep it.
_CRITERIA = {
    "krimp": "compresses the data",
    "information_gain": "says anything about the classes",
    "diverse": "is in any row, or without classes, in as many as chance would give it",
}


@with_options(CollectionSpec)
def collect(
    source: Patterns | Dataset, patterns: Iterable[Iterable[str]] | None = None, **options: Unpack[CollectionKeywords]
) -> "Collection":
    """Make a collection of a sample, or of a dataset with `top_k_closed` or your own `patterns`.

    A list that is selected or refined keeps to what its sample was drawn for: a class, or surprise.

    >>> list(collect(Dataset.from_rows([["tea", "jam"], ["tea", "jam", "oat"]]), top_k_closed=1))
    [('jam', 'tea')]
    """
    dataset = source.dataset if isinstance(source, Patterns) else source
    drawn_for = source.purpose if isinstance(source, Patterns) else Purpose()
    spec = CollectionSpec.parse(options).resolved(dataset.info, drawn_for)
    purpose = spec.kept_purpose(drawn_for)
    candidates = _candidates(source, patterns, spec)
    if spec.refine_for:
        candidates = refine(candidates, spec.refine_for, purpose)

    is_exact_sample = isinstance(source, Patterns) and not candidates.is_derived
    is_distinct = spec.top_k_closed is not None and not spec.refine
    draws = None
    if not is_distinct:
        candidates, draws = candidates.distinct()
    if len(candidates) > MAX_CANDIDATES:
        raise TooLarge(f"There are {len(candidates):,} distinct patterns, and the limit is {MAX_CANDIDATES:,}.")
    if _uses_labels(spec, purpose, dataset):
        candidates = replace(candidates, chosen_by_labels=True)
    if purpose != Purpose():
        candidates = _serving(candidates, purpose)
    if spec.select != "all":
        return _select(Collection(candidates), spec, purpose)
    return Collection(candidates, draws if is_exact_sample else None)


def _uses_labels(spec: CollectionSpec, purpose: Purpose, dataset: Dataset) -> bool:
    """Whether refining or selecting looks at the rows' classes."""
    if purpose.classes or spec.refine_for in ("information_gain", "both") or spec.select == "information_gain":
        return True
    return spec.select == "diverse" and has_classes(dataset.info) and not purpose.is_surprise


def _serving(candidates: Patterns, purpose: Purpose) -> Patterns:
    """The candidates that are what their sample was drawn for."""
    serving = candidates.take(merits(candidates, purpose) > 0)
    if not len(serving):
        wanted = []
        if purpose.classes:
            wanted.append(f"has a higher rate of {' or '.join(map(repr, purpose.classes[:20]))} than all rows have")
        if purpose.is_surprise:
            wanted.append(f"is surprising, with a lift of {MIN_LIFT} or more to which every item clearly adds")
        raise _nothing_to_keep(len(candidates), " and ".join(wanted))
    return replace(serving, purpose=purpose)


def _nothing_to_keep(n_candidates: int, criterion: str) -> EmptyCollection:
    return EmptyCollection(
        f"None of the {n_candidates:,} pattern(s) {criterion}. Try a larger sample, another distribution, or refine.",
        param="select",
    )


def _candidates(source: Patterns | Dataset, own: Iterable[Iterable[str]] | None, spec: CollectionSpec) -> Patterns:
    origins = [isinstance(source, Patterns), own is not None, spec.top_k_closed is not None]
    if origins.count(True) != 1:
        raise InvalidSpec("Give a sample, or a dataset with either top_k_closed or patterns.")
    if isinstance(source, Patterns):
        candidates = source
    elif own is not None:
        codes = [[source.number(item, "patterns") for item in names] for names in item_names_of(own)]
        candidates = Patterns.of(source, codes)
    else:
        assert spec.top_k_closed is not None
        candidates = top_k_closed(source, spec.top_k_closed)
        if not len(candidates):
            raise EmptyCollection("No row has two items, so there is no closed set to collect.", param="top_k_closed")
    if not len(candidates):
        raise EmptyCollection("There are no patterns to collect.", param="patterns")
    spec.check_draws(len(candidates))
    return candidates


def _select(candidates: "Collection", spec: CollectionSpec, purpose: Purpose) -> "Collection":
    if spec.select == "krimp":
        selected = _select_by_krimp(candidates)
    else:
        assert spec.size is not None
        if spec.select == "information_gain":
            gains = merits(candidates.patterns, purpose) if purpose.classes else candidates.gains
            chosen = select_by_score(candidates.covers, gains, spec.size)
        else:
            chosen = select_diverse(candidates.covers, _qualities(candidates, purpose), spec.size)
        selected = Collection(candidates.patterns.take(chosen))
    if not len(selected):
        raise _nothing_to_keep(len(candidates), _CRITERIA[spec.select])
    return selected


def _select_by_krimp(candidates: "Collection") -> "Collection":
    """The patterns of the code table, the most used first."""
    table = candidates.codes
    most_used_first = np.argsort(-table.usages, kind="stable")
    chosen = candidates.patterns.take(table.patterns[most_used_first])
    # The table keeps its own order, and now names its entries by their positions among the chosen.
    return Collection(chosen, selected_by=table._replace(patterns=np.argsort(most_used_first)))


def _qualities(candidates: "Collection", purpose: Purpose) -> np.ndarray:
    """Each pattern's merit for the purpose, else its information gain, else its area beyond what chance gives."""
    patterns = candidates.patterns
    if purpose != Purpose():
        return merits(patterns, purpose)
    if has_classes(patterns.dataset.info):
        return candidates.gains
    supports = candidates.covers.supports
    lengths = patterns.lengths()
    lifts = lifts_of(patterns.dataset, patterns.indptr, patterns.items, supports)
    by_chance = np.divide(supports, lifts, out=np.zeros(len(lifts)), where=(lifts > 0) & (lengths > 1))
    return (supports - by_chance) * lengths


def _are_same_rows(one: Dataset, other: Dataset) -> bool:
    return one.items == other.items and all(
        np.array_equal(getattr(one, array), getattr(other, array)) for array in ("indptr", "indices", "classes")
    )


@dataclass(frozen=True, eq=False)
class Collection:
    """Distinct patterns of one dataset. Iterating gives each as a tuple of item names."""

    patterns: Patterns
    draws: np.ndarray | None = None
    """How often each was drawn, as long as the collection is an exact sample."""
    selected_by: CodeTable | None = None
    """Krimp's code table, if it selected them."""

    def __len__(self) -> int:
        return len(self.patterns)

    def __iter__(self) -> Iterator[tuple[str, ...]]:
        return iter(self.patterns)

    def __repr__(self) -> str:
        return f"<Collection of {len(self)} patterns, {'an' if self.exact_sample else 'not an'} exact sample>"

    @property
    def dataset(self) -> Dataset:
        return self.patterns.dataset

    @property
    def exact_sample(self) -> bool:
        """Whether the patterns came in proportion to their weight. Selecting or refining ends that guarantee."""
        return self.draws is not None

    @property
    def favoured_classes(self) -> list[str]:
        """The classes that its sample was drawn for, if any."""
        return list(self.patterns.purpose.classes)

    @cached_property
    def covers(self) -> Covers:
        """The rows of each pattern."""
        return covers_of(self.dataset, self.patterns.indptr, self.patterns.items)

    @cached_property
    def gains(self) -> np.ndarray:
        """Each pattern's own information gain, in bits."""
        return gains_of_covers(self.covers, self.dataset)

    @cached_property
    def codes(self) -> CodeTable:
        """The code table that Krimp makes of the patterns."""
        return self.selected_by or krimp(self.patterns)

    @property
    def compression_ratio(self) -> float:
        """Krimp's compressed size over the size with single items alone. Lower is better."""
        return self.codes.ratio

    @cached_property
    def information_gain(self) -> float:
        """The paper's supervised score, in bits. Higher is better."""
        require_classes(self.dataset.info, "select")
        return supervised_score(self.covers, self.gains)

    def scores(self, held_out: Dataset | None = None) -> dict[str, float]:
        """The scores on the collection's own rows, or those of the same patterns on `held_out` rows."""
        if held_out is not None:
            return self._moved_to(held_out).scores()
        scores = {"compression_ratio": self.compression_ratio}
        if has_classes(self.dataset.info):
            scores["information_gain"] = self.information_gain
        return scores

    def table(self, held_out: Dataset | None = None) -> pl.DataFrame:
        """The patterns with their measures. Those on `held_out` rows come in a column of that name.

        `lift` is that of the items with each other. On labelled data, `class_rates` has each class's `rate` in the
        pattern's rows, its `base` rate in all rows, and their `ratio`. The interval from `low` to `high` is given only
        on rows whose classes had no say in the choice of the patterns.
        """
        table = with_rates(self.patterns.table(), self.dataset, with_intervals=not self.patterns.chosen_by_labels)
        if self.draws is not None:
            table = table.with_columns(draws=self.draws)
        if self.selected_by:
            usages = self.codes.usages[np.argsort(self.codes.patterns)]
            table = table.with_columns(usage=usages, code_length=self._code_lengths(usages))
        if held_out is not None:
            self._require_same_meaning(held_out)
            measures = measure(held_out, self).drop("items", "conditions", "unseen", strict=False)
            is_flattered = self.patterns.chosen_by_labels and _are_same_rows(self.dataset, held_out)
            measures = with_rates(measures, held_out, with_intervals=not is_flattered)
            table = table.with_columns(measures.to_struct("held_out"))
        return table

    def code_table(self) -> pl.DataFrame:
        """Krimp's entries that are in use, in the order in which they cover a row, with their code lengths."""
        single_items = np.argsort(-self.dataset.supports, kind="stable")
        entries = [list(pattern) for pattern in self.patterns.take(self.codes.patterns)]
        entries += [[self.dataset.items[number]] for number in single_items]
        usages = np.concatenate([self.codes.usages, self.codes.item_usages[single_items]])
        table = pl.DataFrame({"items": pl.Series(entries, dtype=pl.List(pl.String)), "usage": usages})
        is_used = usages > 0
        return table.filter(is_used).with_columns(code_length=self._code_lengths(usages[is_used]))

    def features(self, dataset: Dataset | None = None) -> "csr_array":
        """A sparse matrix with a 1 where a row holds a pattern, for the collection's dataset or for another."""
        if dataset is None:
            return feature_matrix(self.covers, self.dataset.n_rows)
        return feature_matrix(covers_of_descriptions(dataset, self._descriptions_for(dataset)), dataset.n_rows)

    def _code_lengths(self, usages: np.ndarray) -> np.ndarray:
        total_usage = self.codes.usages.sum() + self.codes.item_usages.sum()
        return np.log2(total_usage / usages)

    def _moved_to(self, other: Dataset) -> "Collection":
        """The same patterns in another dataset, less those with an item that it lacks."""
        codes = map(language_of(other).encode, self._descriptions_for(other))
        return Collection(Patterns.of(other, [code for code in codes if code is not None]))

    def _descriptions_for(self, other: Dataset) -> list[Description]:
        """The patterns by name, for another dataset to find."""
        self._require_same_meaning(other)
        return self.patterns.descriptions()

    def _require_same_meaning(self, other: Dataset) -> None:
        """The items of a table mean the same elsewhere only if their columns have the same types and bins there."""
        conditions = self.dataset.conditions
        columns = {conditions[item]["column"] for pattern in self for item in pattern} if conditions else set()
        require_same_encoding(self.dataset.info, other.info, columns)
