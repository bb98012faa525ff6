"""What goes together: the best rules "if these items, then that one" that chance does not explain."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Unpack

import numpy as np
import polars as pl

from patternwell.data.dataset import Dataset
from patternwell.errors import InvalidSpec
from patternwell.findings.rules.family import Family
from patternwell.findings.rules.search import FoundRule, best_rules
from patternwell.patterns.itemsets import Itemsets
from patternwell.specs.associations import AssociationSpec
from patternwell.specs.base import JsonObject
from patternwell.specs.keywords import AssociationKeywords
from patternwell.specs.signatures import with_options

_RULES_SHOWN = 20
#: No sum of such values overflows, in any dataset that can be read.
_MAX_VALUE = 1e290


@dataclass(frozen=True, repr=False)
class Associations:
    """Rules, the best first. Each is a dict, as `entries` describes."""

    rules: list[JsonObject]
    n_rows: int
    has_values: bool
    notes: list[str]

    def __len__(self) -> int:
        return len(self.rules)

    def __iter__(self) -> Iterator[JsonObject]:
        return iter(self.rules)

    def __getitem__(self, position: int) -> JsonObject:
        return self.rules[position]

    def __repr__(self) -> str:
        lines = [f"{len(self):,} association rule{'' if len(self) == 1 else 's'} in {self.n_rows:,} rows"]
        for rule in self.rules[:_RULES_SHOWN]:
            rates = f"{_percent(rule['confidence'])} against {_percent(rule['base'])} overall"
            worth = f", worth {rule['value']:,.2f}" if self.has_values else ""
            lines.append(f"  {rule['text']}: {rates}, in {rule['support']:,} rows{worth}")
        if len(self) > _RULES_SHOWN:
            lines.append(f"  and {len(self) - _RULES_SHOWN:,} more")
        return "\n".join([*lines, *self.notes])

    def entries(self) -> list[JsonObject]:
        """The rules as the API gives them.

        `support` rows hold both `if` and `then`, and `if_support` rows hold `if`. `confidence` is the share of those
        that hold `then`, `base` is that share in all rows, and `lift` is their ratio. `leverage` is the share of all
        rows that hold both beyond what chance would give. `p_value` allows for the whole search. On data with values
        there is `value`, and on a table there are `conditions`, of which the last is that of `then`.
        """
        return self.rules

    def summary(self) -> JsonObject:
        """The fields of the API's answer beside the rules."""
        return {"n_rows": self.n_rows, "notes": self.notes}

    def table(self) -> pl.DataFrame:
        """One flat row for each rule. `extra_rows` is the leverage in rows: so many more than chance would give."""
        schema = pl.Schema({"if": pl.String(), "then": pl.String()})
        schema.update(dict.fromkeys(["rows_with_if", "rows_with_both"], pl.Int64()))
        measures = ["confidence", "base", "lift", "extra_rows", *(["value"] if self.has_values else []), "p_value"]
        schema.update(dict.fromkeys(measures, pl.Float64()))
        rows = [
            rule
            | {
                "if": rule["text"].removesuffix(f" → {rule['then'][0]}"),
                "then": rule["then"][0],
                "rows_with_if": rule["if_support"],
                "rows_with_both": rule["support"],
                "extra_rows": round(rule["leverage"] * self.n_rows, 1),
            }
            for rule in self.rules
        ]
        return pl.DataFrame({name: [row[name] for row in rows] for name in schema}, schema=schema)


@with_options(AssociationSpec)
def associations(dataset: Dataset, **options: Unpack[AssociationKeywords]) -> Associations:
    """Find what goes together. The chance that any listed rule is false is at most `alpha`.

    >>> associations(Dataset.from_rows([["tea", "scone"]] * 15 + [["tea"]] * 5 + [["coffee"]] * 30))
    1 association rule in 50 rows
      scone → tea: 100% against 40% overall, in 15 rows
    """
    spec = AssociationSpec.parse(options).resolved(dataset.info)
    _check_values(dataset, spec)
    family = Family.of(dataset, spec)
    found = best_rules(dataset, spec, family)
    notes = [] if found else [_why_none(dataset, spec, family)]
    if dataset.target:
        notes.append(f"The target {dataset.target.name!r} is in no rule. Subgroups show what goes with it.")
    if dataset.weights is not None:
        notes.append("Each row counts once: row weights are for fits only.")
    return Associations([_entry(dataset, rule) for rule in found], dataset.n_rows, dataset.values is not None, notes)


def _check_values(dataset: Dataset, spec: AssociationSpec) -> None:
    if dataset.values is None:
        if spec.rank_by == "value":
            raise InvalidSpec(
                "Ranking by value needs a dataset with values, such as order lines read with quantity or price.",
                param="rank_by",
            )
    elif max(dataset.values.max(initial=0), -dataset.values.min(initial=0)) > _MAX_VALUE:
        raise InvalidSpec(f"Values beyond {_MAX_VALUE:g} are too large to add up. Use a larger unit.", param="dataset")


def _entry(dataset: Dataset, rule: FoundRule) -> JsonObject:
    condition, then = Itemsets(dataset).describe(np.array(rule.if_items)), dataset.items[rule.then_item]
    n_rows, then_support = dataset.n_rows, int(dataset.supports[rule.then_item])
    entry = {
        "text": f"{condition['text']} → {then}",
        "if": condition["items"],
        "then": [then],
        "support": rule.support,
        "if_support": rule.if_support,
        "confidence": rule.support / rule.if_support,
        "base": then_support / n_rows,
        "lift": rule.support * n_rows / (rule.if_support * then_support),
        "leverage": (rule.support * n_rows - rule.if_support * then_support) / n_rows**2,
        "p_value": math.exp(rule.log_p),
    }
    if rule.value is not None:
        entry["value"] = rule.value
    if dataset.conditions:
        entry["conditions"] = [*condition["conditions"], dict(dataset.conditions[then])]
    return entry


def _why_none(dataset: Dataset, spec: AssociationSpec, family: Family) -> str:
    if not family.n_tests(2):
        return "There is no rule to test: a rule needs two items, and on a table they must be of different columns."
    fewer = ["a smaller max_length"] if spec.max_length > 2 else []
    fewer += [] if spec.then else ["naming the items of interest in then"]
    advice = f" More rows{''.join(f', or {one}' for one in fewer)}{',' if fewer else ''} would show weaker rules."
    return f"In these {dataset.n_rows:,} rows, no rule holds more often than chance could explain.{advice}"


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"
