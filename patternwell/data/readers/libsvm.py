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
from patternwell.data.tokens import tokenize
from patternwell.errors import InvalidSpec
from patternwell.specs.columns import Column, condition, condition_text
from patternwell.specs.datasets import ReadSpec


def read_libsvm(text: bytes, spec: ReadSpec, report: Report, columns: Sequence[Column] | None = None) -> Dataset:
    """`columns` are those that training found, when these are new rows. Their labels are then not read."""
    tokens, target = (
        tokenize(re.sub(rb"#.*|qid:\S+", b"", text) if b"#" in text or b"qid:" in text else text).without_lines(),
        None,
    )
    names = pl.Series("target", tokens.names, pl.String)
    labels = names.gather(tokens.firsts)
    if columns is None:
        target = Target.from_series(
            labels.set(labels.str.contains(":"), None), lambda row: int(tokens.lines[row]), required=True
        )
    pairs = tokens if columns is not None and labels.str.contains(":").any() else tokens.without_firsts()
    entries = pl.DataFrame(
        {
            "feature": names.str.extract(r"^0*(\d+):"),
            "value": names.str.extract(r"^\d+:(.+)$").cast(pl.Float64, strict=False),
            "count": occurrences(pairs.codes, len(names)),
        }
    ).with_row_index("code")
    pairs.require(entries["value"].is_finite().fill_null(False).to_numpy(), "`feature:value` belongs")
    entries = entries.filter(pl.col("count") > 0, pl.col("value") != 0)
    columns = _learn(entries, spec, report) if columns is None else columns

    by_name = {column.name: column for column in columns}
    flags = entries.filter(~("x" + pl.col("feature")).is_in(list(by_name)))
    items = [
        feature if value == 1 else f"{feature}={value:g}"
        for feature, value in flags.select("feature", "value").iter_rows()
    ]
    conditions = {item: condition(item, value="true") for item in items}
    depth = max((len(column.cuts or ()) if column.thresholds else 1 for column in columns), default=1)
    codes = np.full((len(names), max(depth, 1)), -1, np.int32)
    codes[flags["code"], 0] = np.arange(len(flags))
    for (feature,), own in entries.join(flags, on="code", how="anti").group_by("feature"):
        column = by_name[f"x{feature}"]
        tests, layers = binned(
            own["value"].to_numpy(writable=True), column.name, None, column.cuts or (), column.thresholds
        )
        tests, layers = tests or [condition(column.name, value="not 0")], layers or [np.zeros(len(own), np.int32)]
        codes[own["code"], : len(layers)] = np.transpose(layers) + len(items)
        items += map(condition_text, tests)
        conditions |= {condition_text(test): test for test in tests}
    dataset = Dataset.from_codes(items, pairs.indptr * codes.shape[1], codes[pairs.codes].ravel(), target=target)
    return (
        replace(dataset, columns=tuple(columns), conditions={item: conditions[item] for item in dataset.items})
        if columns
        else dataset
    )


def _learn(entries: pl.DataFrame, spec: ReadSpec, report: Report) -> list[Column]:
    own = {entry.rpartition(":")[0].removeprefix("x"): entry.rpartition(":")[2] for entry in spec.cuts}
    if unknown := own.keys() - set(entries["feature"].unique()):
        raise InvalidSpec(f"There is no feature {min(unknown)!r}.", param="cuts")
    measured = entries.filter((pl.col("value") != 1).any().over("feature") | pl.col("feature").is_in(list(own)))
    counted = (
        measured.group_by("feature", "value")
        .agg(pl.col("count").sum())
        .sort(pl.col("feature").str.len_bytes(), "feature", "value")
    )
    columns = []
    for (feature,), values in counted.group_by("feature", maintain_order=True):
        cuts = quantile_cuts(values["value"].to_numpy(), values["count"].to_numpy(), spec.bins)
        cuts = list(map(float, own[feature].split(","))) if feature in own else cuts
        columns.append(Column(name=f"x{feature}", type="number", cuts=cuts, thresholds=spec.binning == "thresholds"))
    if columns:
        report.note(
            f"{len(columns)} feature(s) have values other than 0 and 1. Those are called x and their number, "
            "and were cut into bins. A 0 lies in no bin."
        )
    return columns
