"""LIBSVM: a label, then `feature:value` pairs."""

import re

import numpy as np
import polars as pl

from patternwell.data.dataset import Dataset
from patternwell.data.target import Target
from patternwell.data.tokens import tokenize
from patternwell.specs.datasets import ReadSpec


def read_libsvm(text: bytes, spec: ReadSpec, notes: list[str]) -> Dataset:
    tokens = tokenize(re.sub(rb"#.*", b"", text) if b"#" in text else text).without_lines()
    names = pl.Series("target", tokens.names, pl.String)
    labels = names.gather(tokens.firsts)
    target = Target.from_series(labels.set(labels.str.contains(":"), None), lambda row: int(tokens.lines[row]))
    pairs = tokens.without_firsts()
    features = names.str.extract(r"^0*(\d+):")
    values = names.str.extract(r"^\d+:(.+)$").cast(pl.Float64, strict=False)
    pairs.require(values.is_in([0.0, 1.0]).fill_null(False).to_numpy(), "`feature:0` or `feature:1` belongs")
    items = np.where(values.fill_null(0).to_numpy() == 1, features.fill_null("").to_numpy(), "")
    return Dataset.from_codes(items.tolist(), pairs.indptr, pairs.codes, target=target)
