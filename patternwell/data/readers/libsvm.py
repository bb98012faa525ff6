"""LIBSVM: a label, then `feature:value` pairs. A feature that is 0 or left out gives no item."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from patternwell.data.dataset import Dataset
from patternwell.data.names import occurrences
from patternwell.data.report import Report
from patternwell.data.tables.binning import binned, quantile_cuts
from patternwell.data.target import Target
from patternwell.data.tokens import Tokens, tokenize
from patternwell.errors import InvalidSpec, ambiguous, reading
from patternwell.specs.columns import Column, condition, condition_text
from patternwell.specs.datasets import ReadSpec

_MAX_READINGS = 100


def read_libsvm(text: bytes, plan: ReadSpec, report: Report, like: Dataset | None = None) -> Dataset:
    """`like` gives the bins of the features, and which of several labels is the target."""
    labels, pairs = _lines(text)
    chosen = plan.target or (like.reading.get("target") if like else None)
    target = _target(labels, pairs.lines, chosen, is_multilabel=bool(like and like.reading.get("target")))
    entries = _entries(pairs)
    columns = like.columns if like else _learn(entries, plan, report)
    return replace(_encoded(pairs, entries, columns), target=target, reading={"target": chosen} if chosen else {})


def read_new_libsvm(text: bytes, columns: Sequence[Column]) -> Dataset:
    """Rows to predict for, with the columns that training found. They need no labels."""
    pairs = _lines(text)[1]
    return _encoded(pairs, _entries(pairs), columns)


def without_counts(text: bytes) -> bytes:
    """Files with many labels may start with their numbers of rows, features and labels."""
    counts = re.match(rb"\d+ \d+ \d+ *(?=\n.*:)", text)
    return text[counts.end() :] if counts else text


def _lines(text: bytes) -> tuple[pl.Series, Tokens]:
    """Each line's label, or null if it starts with a pair; and the pairs."""
    if b"#" in text or b"q" in text:
        text = re.sub(rb"#.*|qid:\S+", b"", text)
    tokens = tokenize(without_counts(text)).without_lines()
    firsts = pl.Series("target", tokens.names, pl.String).gather(tokens.firsts)
    is_pair = firsts.str.contains(":", literal=True)
    has_label = ~is_pair.to_numpy()
    indptr = tokens.indptr - np.cumulative_sum(has_label, include_initial=True, dtype=np.int64)
    pairs = replace(tokens, indptr=indptr, codes=np.delete(tokens.codes, tokens.indptr[:-1][has_label]))
    return firsts.set(is_pair, None), pairs


def _target(labels: pl.Series, lines: np.ndarray, chosen: str | None, is_multilabel: bool) -> Target:
    """Where lines list several labels, the target is 1 for those that list the `chosen` one, and else 0."""
    has_several = labels.str.contains(",", literal=True)
    if not (is_multilabel or has_several.any()):
        if chosen is not None:
            raise InvalidSpec("target picks one of several labels, and each line here has one.", param="target")
        return Target.from_series(labels, lambda row: int(lines[row]), required=True)
    lists = labels.fill_null("").str.split(",")
    counts = lists.explode().value_counts().filter(pl.col("target") != "")
    known = counts.sort("count", "target", descending=[True, False])["target"]
    if chosen is not None and (is_multilabel or chosen in known):
        return Target.from_series(lists.list.contains(chosen).cast(pl.Float64).alias(f"label {chosen}"))
    choices = [reading(f"whether a row has the label {label}", target=label) for label in known[:_MAX_READINGS]]
    if chosen is not None:
        raise InvalidSpec(f"No line has the label {chosen!r}.", param="target", readings=choices)
    line = int(lines[has_several.arg_true()[0]])
    raise ambiguous(f"Line {line} has several labels, so there are several targets. Pick one.", *choices, line=line)


def _entries(pairs: Tokens) -> pl.DataFrame:
    """The distinct pairs that are not 0: each one's code, feature, value and count."""
    names = pl.Series(pairs.names, dtype=pl.String)
    entries = pl.DataFrame(
        {
            "feature": names.str.extract(r"^0*(\d+):"),
            "value": names.str.extract(r"^\d+:(.+)$").cast(pl.Float64, strict=False),
            "count": occurrences(pairs.codes, len(names)),
        }
    ).with_row_index("code")
    pairs.require(entries["value"].is_finite().fill_null(False).to_numpy(), "`feature:value` belongs")
    return entries.filter(pl.col("count") > 0, pl.col("value") != 0)


def _encoded(pairs: Tokens, entries: pl.DataFrame, columns: Sequence[Column]) -> Dataset:
    """A feature with a column gives its bins, and any other gives one item."""
    by_name = {column.name: column for column in columns}
    flags = entries.filter(~("x" + pl.col("feature")).is_in(list(by_name)))
    items = [
        feature if value == 1 else f"{feature}={value:g}"
        for feature, value in flags.select("feature", "value").iter_rows()
    ]
    conditions = {item: condition(item, value="true") for item in items}
    items_per_pair = max([1, *(len(column.cuts or ()) for column in columns if column.thresholds)])
    codes = np.full((len(pairs.names), items_per_pair), -1, np.int32)
    codes[flags["code"], 0] = np.arange(len(flags))
    measured = entries.join(flags, on="code", how="anti").group_by("feature") if columns else ()
    for (feature,), own in measured:
        column = by_name[f"x{feature}"]
        values = own["value"].to_numpy(writable=True)
        tests, layers = binned(values, column.name, None, column.cuts or (), column.thresholds)
        tests = tests or [condition(column.name, value="not 0")]
        layers = layers or [np.zeros(len(own), np.int32)]
        codes[own["code"], : len(layers)] = np.transpose(layers) + len(items)
        items += map(condition_text, tests)
        conditions |= {condition_text(test): test for test in tests}
    dataset = Dataset.from_codes(items, pairs.indptr * items_per_pair, codes[pairs.codes].ravel())
    if not columns:
        return dataset
    return replace(dataset, columns=tuple(columns), conditions={item: conditions[item] for item in dataset.items})


def _learn(entries: pl.DataFrame, plan: ReadSpec, report: Report) -> list[Column]:
    own = {entry.rpartition(":")[0].removeprefix("x"): entry.rpartition(":")[2] for entry in plan.cuts}
    if unknown := own.keys() - set(entries["feature"].unique()):
        raise InvalidSpec(f"There is no feature {min(unknown)!r}.", param="cuts")
    if not own and (entries["value"] == 1).all():
        return []
    measured = entries.filter((pl.col("value") != 1).any().over("feature") | pl.col("feature").is_in(list(own)))
    counted = (
        measured.group_by("feature", "value")
        .agg(pl.col("count").sum())
        .sort(pl.col("feature").str.len_bytes(), "feature", "value")
    )
    columns = []
    for (feature,), values in counted.group_by("feature", maintain_order=True):
        cuts = quantile_cuts(values["value"].to_numpy(), values["count"].to_numpy(), plan.bins)
        cuts = list(map(float, own[feature].split(","))) if feature in own else cuts
        columns.append(Column(name=f"x{feature}", type="number", cuts=cuts, thresholds=plan.binning == "thresholds"))
    if columns:
        report.note(
            f"{len(columns)} feature(s) have values other than 0 and 1. Those are called x and their number, "
            "and were cut into bins. A 0 lies in no bin."
        )
    return columns
