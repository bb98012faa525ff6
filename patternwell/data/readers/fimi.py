"""FIMI: one row a line, of whole numbers between spaces. SPMF adds lines that name the items."""

import re

import numpy as np

from patternwell.data.dataset import Dataset
from patternwell.data.tokens import Tokens, tokenize


def read_fimi(text: bytes, notes: list[str]) -> Dataset:
    tokens = (lines := tokenize(text)).without_lines("#", "%", "@")
    if skipped := len(lines.lines) - len(tokens.lines):
        notes.append(f"{skipped} line(s) are blank or start with #, % or @, and are no rows.")
    numbers = np.array([name.isascii() and name.isdigit() for name in tokens.names], bool)
    tokens.require(numbers, "an item number belongs. For items with names, set `format` to baskets")
    return Dataset.from_codes(spmf_names(text, tokens, notes), tokens.indptr, tokens.codes)


def spmf_names(text: bytes, tokens: Tokens, notes: list[str]) -> list[str]:
    """The tokens' names after the `@ITEM=number=name` lines, wherever in the file those stand."""
    given = dict(re.findall(r"(?m)^[ \t]*@ITEM=(\d+)=(.*\S)", text.decode())) if b"@ITEM=" in text else {}
    if given:
        notes.append(f"{len(given)} item(s) are named by @ITEM lines.")
    if len(set(given.values())) < len(given):
        notes.append("Items that have the same name are one item.")
    return [given.get(name, name) for name in tokens.names]
