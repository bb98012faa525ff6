"""A collection: distinct patterns of one dataset, with their scores."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Unpack

import numpy as np
import polars as pl

from patternwell.collections import selection
from patternwell.collections.closed import top_k_closed
from patternwell.collections.features import covers_by_name, features, known_patterns
from patternwell.collections.gain import gains, score
from patternwell.collections.krimp import CodeTable, krimp
from patternwell.collections.rates import with_rates
from patternwell.collections.refine import refine
from patternwell.data.dataset import Dataset
from patternwell.data.index import index_of
from patternwell.errors import EmptyCollection, InvalidSpec, TooLarge
from patternwell.patterns.covers import Covers, covers_of
from patternwell.patterns.measures import measure
from patternwell.patterns.patterns import Patterns
from patternwell.specs.collections import MAX_CANDIDATES, CollectionSpec, has_classes
from patternwell.specs.datasets import require_same_encoding
from patternwell.specs.keywords import CollectionKeywords
from patternwell.specs.signatures import with_options

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@with_options(CollectionSpec)
def collect(
    source: Patterns | Dataset, patterns: Iterable[Iterable[str]] | None = None, **options: Unpack[CollectionKeywords]
) -> "Collection":
    """Make a collection of a sample, or of a dataset with `top_k_closed` or your own `patterns`.

    >>> list(collect(Dataset.from_rows([["tea", "jam"], ["tea", "jam", "oat"]]), top_k_closed=1))
    [('jam', 'tea')]
    """
    dataset = source.dataset if isinstance(source, Patterns) else source
    spec = CollectionSpec.parse(options).resolved(dataset.info)
    candidates = _candidates(source, patterns, spec)
    if spec.refine_for:
        candidates = refine(candidates, spec.refine_for)
    candidates, draws = (candidates, None) if spec.top_k_closed and not spec.refine else candidates.distinct()
    if len(candidates) > MAX_CANDIDATES:
        raise TooLarge(f"There are {len(candidates):,} distinct patterns, and the limit is {MAX_CANDIDATES:,}.")
    if spec.select != "all":
        return _selected(Collection(candidates), spec)
    return Collection(candidates, draws if isinstance(source, Patterns) and not spec.refine else None)


def _candidates(source: Patterns | Dataset, given: Iterable[Iterable[str]] | None, spec: CollectionSpec) -> Patterns:
    if isinstance(source, Patterns) + (given is not None) + bool(spec.top_k_closed) != 1:
        raise InvalidSpec("Give a sample, or a dataset with either top_k_closed or patterns.")
    if isinstance(source, Patterns):
        found = source
    elif spec.top_k_closed:
        if not len(found := top_k_closed(source, spec.top_k_closed)):
            raise EmptyCollection("No row has two items, so there is no closed set to collect.", param="top_k_closed")
    else:
        numbers = [
            [] if isinstance(one, str) else sorted({source.number(item, "patterns") for item in one})
            for one in given or ()
        ]
        if not all(numbers):
            raise InvalidSpec("A pattern is a list of one or more items.", param=f"patterns.{numbers.index([])}")
        found = Patterns.of(source, numbers)
    if not len(found):
        raise EmptyCollection("There are no patterns to collect.", param="patterns")
    spec.check_draws(len(found))
    return found


def _selected(candidates: "Collection", spec: CollectionSpec) -> "Collection":
    patterns, table = candidates.patterns, None
    if spec.select == "krimp":
        order = np.argsort(-(table := candidates.codes).usages, kind="stable")
        chosen, table = table.patterns[order], table._replace(patterns=np.argsort(order))
    elif spec.select == "information_gain":
        chosen = selection.by_score(candidates.covers, candidates.gains, spec.size or 0)
    else:
        area = (candidates.covers.supports * np.diff(patterns.indptr)).astype(float)
        quality = candidates.gains if has_classes(patterns.dataset.info) else area
        chosen = selection.diverse(candidates.covers, quality, spec.size or 0)
    if not len(chosen):
        lack = {"krimp": "compresses the data", "information_gain": "says anything about the classes"}
        raise EmptyCollection(
            f"None of the {len(patterns):,} pattern(s) {lack.get(spec.select, 'is in any row')}. Try a larger sample, "
            "another distribution, or refine.",
            param="select",
        )
    return Collection(patterns.take(chosen), selected_by=table)


@dataclass(frozen=True, eq=False)
class Collection:
    """Iterating gives each pattern as a tuple of item names."""

    patterns: Patterns
    draws: np.ndarray | None = None
    """How often each was drawn, as long as the collection is an exact sample."""
    selected_by: CodeTable | None = None

    def __len__(self) -> int:
        return len(self.patterns)

    def __iter__(self) -> Iterator[tuple[str, ...]]:
        return iter(self.patterns)

    def __repr__(self) -> str:
        return f"<Collection of {len(self)} patterns, {'an' if self.exact_sample else 'not an'} exact sample>"

    @property
    def exact_sample(self) -> bool:
        """Selecting or refining ends the guarantee that patterns come in proportion to their weight."""
        return self.draws is not None

    @cached_property
    def covers(self) -> Covers:
        return covers_of(index_of(self.patterns.dataset), self.patterns.indptr, self.patterns.items)

    @cached_property
    def gains(self) -> np.ndarray:
        return gains(index_of(self.patterns.dataset), self.covers)

    @cached_property
    def codes(self) -> CodeTable:
        return self.selected_by or krimp(self.patterns)

    @property
    def compression_ratio(self) -> float:
        """Krimp's compressed size over the size with single items alone. Lower is better."""
        return self.codes.ratio

    @cached_property
    def information_gain(self) -> float:
        """The paper's supervised score, in bits. Higher is better."""
        CollectionSpec(select="information_gain").resolved(self.patterns.dataset.info)
        return score(self.covers, self.gains)

    def scores(self, held_out: Dataset | None = None) -> dict[str, float]:
        """On the collection's own rows, or with the same patterns on others."""
        scored = self if held_out is None else Collection(known_patterns(held_out, self._names_for(held_out))[0])
        supervised = {"information_gain": scored.information_gain} if has_classes(scored.patterns.dataset.info) else {}
        return {"compression_ratio": scored.compression_ratio, **supervised}

    def table(self, held_out: Dataset | None = None) -> pl.DataFrame:
        """The patterns with their measures. Those on `held_out` rows come in a column of that name."""
        table = with_rates(self.patterns.table(), self.patterns.dataset, self.covers)
        if self.draws is not None:
            table = table.with_columns(draws=self.draws)
        if self.selected_by:
            usages = self.codes.usages[np.argsort(self.codes.patterns)]
            table = table.with_columns(usage=usages, code_length=self._code_lengths(usages))
        if held_out is not None:
            theirs = measure(held_out, self).drop("items", "conditions", "unseen", strict=False)
            table = table.with_columns(
                with_rates(theirs, held_out, covers_by_name(held_out, self._names_for(held_out))).to_struct("held_out")
            )
        return table

    def code_table(self) -> pl.DataFrame:
        """Krimp's entries that are in use, in the order in which they cover a row, with their code lengths."""
        codes, dataset = self.codes, self.patterns.dataset
        singles = np.argsort(-dataset.supports, kind="stable")
        entries = [*self.patterns.take(codes.patterns), *((dataset.items[item],) for item in singles)]
        usages = np.concatenate([codes.usages, codes.item_usages[singles]])
        table = pl.DataFrame({"items": pl.Series(list(map(list, entries)), dtype=pl.List(pl.String)), "usage": usages})
        return table.filter(usages > 0).with_columns(code_length=self._code_lengths(usages[usages > 0]))

    def features(self, dataset: Dataset | None = None) -> "csr_array":
        """A sparse matrix with a 1 where a row holds a pattern, for the collection's dataset or for another."""
        return features(dataset or self.patterns.dataset, self._names_for(dataset or self.patterns.dataset))

    def _code_lengths(self, usages: np.ndarray) -> np.ndarray:
        return np.log2((self.codes.usages.sum() + self.codes.item_usages.sum()) / usages)

    def _names_for(self, dataset: Dataset) -> list[tuple[str, ...]]:
        """The patterns, once it is certain that their items mean the same in another dataset."""
        own, names = self.patterns.dataset, list(self)
        used = {own.conditions[item]["column"] for pattern in names for item in pattern} if own.conditions else set()
        require_same_encoding(own.info, dataset.info, used)
        return names
