"""Sequences as SPMF text, as lines of tokens, and as JSON."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from patternwell.data.readers.fimi import spmf_names
from patternwell.data.report import Report
from patternwell.data.sequences import Sequences
from patternwell.data.target import Target
from patternwell.data.tokens import BLANKS, Tokens, tokenize
from patternwell.errors import InvalidFile, InvalidSpec
from patternwell.specs.datasets import ReadSpec

#: The end of an event or of a sequence, or a timestamp.
_MARK = re.compile(r"-[12]|<\d+>")
_SEPARATORS = {None: BLANKS, "space": BLANKS, "one-space": BLANKS, "tab": b"\t", "comma": b",\t", "semicolon": b";\t"}


def is_spmf(text: bytes) -> bool:
    """Whether the first line of data with an event in it ends as SPMF's do, but for a label."""
    line = re.search(rb"(?m)^(?![@#%]).* -1\s.*", text[: 2**20]) if b" -1" in text[: 2**16] else None
    return bool(line and re.fullmatch(rb"[^,;]*\s-2(\s+\S+)?\s*", line[0]))


def read_sequences(text: bytes, spec: ReadSpec, report: Report) -> Sequences:
    """In SPMF text, -1 ends an event and -2 a sequence. Otherwise each token is an event."""
    spmf = is_spmf(text)
    separator = spec.separator
    if spmf and b"SUtility:" in text:  # the sum of a line's values
        text = re.sub(rb"SUtility:\S*", b"", text)
    tokens = tokenize(text, _SEPARATORS.get(separator) or str(separator).encode()).without_lines(
        *("#", "%", "@") * spmf
    )
    position = spec.target
    target = None
    reading: dict[str, str] = {"separator": separator} if separator else {}
    if position is not None:
        tokens, labels = _without_label(tokens, position)
        target = Target.from_series(labels, lambda row: int(tokens.lines[row]))
        # New rows may come with or without labels, unless one could pass for an item.
        if spmf or not set(labels).isdisjoint(tokens.names[code] for code in np.unique(tokens.codes)):
            reading["target"] = position
    if not spmf:
        report.note("Each token is one event.")
        item_starts = np.arange(len(tokens.codes) + 1)
        return Sequences.from_events(
            tokens.names, tokens.indptr, item_starts, tokens.codes, target=target, reading=reading
        )

    closes, ends = (np.array([name == mark for name in tokens.names], bool)[tokens.codes] for mark in ("-1", "-2"))
    last = np.zeros(len(ends), bool)
    last[tokens.indptr[1:][tokens.lengths > 0] - 1] = True
    if len(early := np.flatnonzero(ends & ~last)):
        tokens.reject(int(early[0]) + 1, "the line should end, after -2")
    item_starts = np.concatenate([[0], np.flatnonzero(closes | last) + 1])
    tokens, amounts = _without_values(tokens)
    names = [
        "" if _MARK.fullmatch(token) else name
        for token, name in zip(tokens.names, spmf_names(text, tokens, report), strict=True)
    ]
    return Sequences.from_events(
        names,
        np.searchsorted(item_starts, tokens.indptr),
        item_starts,
        tokens.codes,
        amounts,
        target=target,
        reading=reading,
    )


def _without_values(tokens: Tokens) -> tuple[Tokens, np.ndarray | None]:
    """Where items are written `item[value]`: the items alone, and each token's value."""
    parts = pl.Series(tokens.names, dtype=pl.String).str.extract_groups(r"^(?<item>\d+)\[(?<value>.*)\]$").struct
    items, values = parts["item"], parts["value"].cast(pl.Float64, strict=False)
    if not items.count():
        return tokens, None
    is_mark = np.array([bool(_MARK.fullmatch(name)) for name in tokens.names])
    tokens.require(is_mark | values.is_finite().fill_null(False).to_numpy(), "`item[value]` belongs")
    names = [item or name for item, name in zip(items, tokens.names, strict=True)]
    return replace(tokens, names=names), values.fill_null(0).to_numpy()[tokens.codes]


def _without_label(tokens: Tokens, position: str) -> tuple[Tokens, pl.Series]:
    if position not in ("1", "-1"):
        raise InvalidSpec(
            "For sequences, target is 1 if each line starts with its label, or -1 if it ends with it.", param="target"
        )
    places = tokens.indptr[:-1] if position == "1" else tokens.indptr[1:] - 1
    return tokens.without(places), pl.Series("target", tokens.names, pl.String).gather(tokens.codes[places])


def has_events(rows: Sequence[Any]) -> bool:
    """Whether any JSON row holds a list."""
    return list in set(map(type, chain.from_iterable(row for row in rows if isinstance(row, list))))


def from_event_lists(rows: Sequence[Any], **fields: Any) -> Sequences:
    """Each row is a list of events, and each event an item or a list of items."""
    known: dict[str, int] = {}
    codes, item_starts, event_starts = [], [0], [0]
    for at, row in enumerate(rows):
        events = [event if isinstance(event, list) else [event] for event in row] if isinstance(row, list) else None
        if events is None or not {type(item) for event in events for item in event} <= {str, int}:
            raise InvalidFile(
                f"rows.{at} is not a sequence: a list of events, each an item or a list of items.", param=f"rows.{at}"
            )
        for event in events:
            codes += [known.setdefault(str(item), len(known)) for item in event]
            item_starts.append(len(codes))
        event_starts.append(len(item_starts) - 1)
    return Sequences.from_events(
        list(known), np.array(event_starts), np.array(item_starts), np.array(codes, np.int32), **fields
    )
