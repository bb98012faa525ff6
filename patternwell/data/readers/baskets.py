"""Baskets: one row a line, of item names between separators."""

import csv
import io

from patternwell.data.dataset import Dataset
from patternwell.data.tokens import tokenize
from patternwell.errors import InvalidFile
from patternwell.specs.datasets import ReadSpec


def read_baskets(text: bytes, spec: ReadSpec, notes: list[str]) -> Dataset:
    separator = max(",;\t|", key=lambda candidate: text.count(candidate.encode(), 0, 2**16))
    reader = csv.reader(io.StringIO(text.decode()), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        tokens = tokenize("".join("\x1f".join(row) + "\x1e" for row in reader).encode(), b"\x1f", b"\x1e")
    except csv.Error as error:
        raise InvalidFile(f"Line {reader.line_num} is not valid CSV: {error}.", line=reader.line_num) from None
    tokens = tokens.without_lines()
    return Dataset.from_codes(tokens.names, tokens.indptr, tokens.codes)
