"""SPMF's itemsets with more on each line: `items:total:values`, and a timestamp after a bar or a third colon."""

import re

import numpy as np
import polars as pl

from patternwell.data.dataset import Dataset
from patternwell.data.readers.fimi import spmf_names
from patternwell.data.report import Report
from patternwell.data.tokens import tokenize
from patternwell.errors import InvalidFile

_ITEMS, _VALUES = 0, 2  # a line's sections


def has_sections(text: bytes) -> bool:
    """Whether the first line of data goes on after its items."""
    first = re.search(rb"(?m)^[ \t]*[^#%@\s].*", text)
    return bool(first and re.match(rb"[\d \t]+(\||:[^:\s]+\s*:|: )", first[0]))


def read_spmf(text: bytes, report: Report) -> Dataset:
    tokens = tokenize(text.replace(b":", b" : ").replace(b"|", b" | ")).without_lines("#", "%", "@")
    names = pl.Series(tokens.names, dtype=pl.String)
    is_colon, is_bar = ((names == mark).to_numpy()[tokens.codes] for mark in ":|")
    # A bar skips to the section of the timestamp.
    steps = np.cumulative_sum(is_colon + 3 * is_bar, include_initial=True, dtype=np.int64)
    sections = steps[1:] - np.repeat(steps[tokens.indptr[:-1]], tokens.lengths)
    is_item, is_value = sections == _ITEMS, (sections == _VALUES) & ~is_colon
    if (wrong := is_item & ~names.str.contains(r"^[0-9]+$").to_numpy()[tokens.codes]).any():
        tokens.reject(int(wrong.argmax()), "an item number belongs")
    indptr = np.cumulative_sum(is_item, include_initial=True, dtype=np.int64)[tokens.indptr]

    amounts = None
    if is_colon.any():
        numbers = names.cast(pl.Float64, strict=False).to_numpy()[tokens.codes]
        if (wrong := is_value & ~np.isfinite(numbers)).any():
            tokens.reject(int(wrong.argmax()), "an item's value belongs")
        value_starts = np.cumulative_sum(is_value, include_initial=True, dtype=np.int64)[tokens.indptr]
        if (differ := value_starts[1:] != indptr[1:]).any():
            line = int(tokens.lines[differ.argmax()])
            raise InvalidFile(f"Line {line} must be `items:total:values`, with one value for each item.", line=line)
        amounts = numbers[is_value]
        report.note("The numbers after a line's second colon are its items' values.")
    if (sections > _VALUES).any():
        report.note("The timestamps at the ends of the lines are not used.")
    return Dataset.from_codes(spmf_names(text, tokens, report), indptr, tokens.codes[is_item], amounts)
