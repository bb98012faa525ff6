"""FIMI: one row a line, of whole numbers between spaces. SPMF adds lines that name the items."""

import re

import numpy as np

from patternwell.data.dataset import Dataset
from patternwell.data.report import Report
from patternwell.data.tokens import Tokens, tokenize
from patternwell.errors import reading


def read_fimi(text: bytes, report: Report) -> Dataset:
    lines = tokenize(text)
    tokens = lines.without_lines("#", "%", "@")
    if skipped := len(lines.lines) - len(tokens.lines):
        report.note(f"{skipped} line(s) are blank or start with #, % or @, and are no rows.")
    numbers = np.array([name.isascii() and name.isdigit() for name in tokens.names], bool)
    if any(mark in text[: 2**16] for mark in b",;|"):
        advice, named = "set `format` to baskets", reading("baskets", format="baskets")
    else:
        advice = "set `format` to baskets and `separator` to space"
        named = reading("baskets of words", format="baskets", separator="space")
    tokens.require(numbers, f"an item number belongs. For items with names, {advice}", [named])
    return Dataset.from_codes(spmf_names(text, tokens, report), tokens.indptr, tokens.codes)


def spmf_names(text: bytes, tokens: Tokens, report: Report) -> list[str]:
    """The tokens' names after the `@ITEM=number=name` lines, wherever in the file those stand."""
    is_named = b"@" in text and b"@ITEM=" in text  # one byte is found much faster
    given = dict(re.findall(r"(?m)^[ \t]*@ITEM=(\d+)=(.*\S)", text.decode())) if is_named else {}
    if given:
        report.note(f"{len(given)} item(s) are named by @ITEM lines.")
    if len(set(given.values())) < len(given):
        report.note("Items that have the same name are one item.")
    return [given.get(name, name) for name in tokens.names] if given else tokens.names
