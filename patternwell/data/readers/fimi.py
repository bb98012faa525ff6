"""FIMI: one row a line, of whole numbers between spaces."""

import numpy as np

from patternwell.data.dataset import Dataset
from patternwell.data.tokens import tokenize
from patternwell.specs.datasets import ReadSpec


def read_fimi(text: bytes, spec: ReadSpec, notes: list[str]) -> Dataset:
    tokens = tokenize(text).without_lines("#", "%", "@")
    numbers = np.array([name.isascii() and name.isdigit() for name in tokens.names], bool)
    tokens.require(numbers, "an item number belongs. For items with names, set `format` to baskets")
    return Dataset.from_codes(tokens.names, tokens.indptr, tokens.codes)
