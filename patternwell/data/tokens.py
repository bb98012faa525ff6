"""Cutting lines into tokens, so that a reader looks at each distinct token only once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np

from patternwell.bits import ONE, signed
from patternwell.data.runs import taken_runs
from patternwell.errors import InvalidFile, Reading
from patternwell.jit import borrowing, inlined, kernel

BLANKS = b" \t"
_GAP, _LINE_END = 1, 2


@dataclass(frozen=True)
class Tokens:
    """Row i is line `lines[i]` of the file, and holds `names[code]` for each of `codes[indptr[i]:indptr[i + 1]]`."""

    names: list[str]
    indptr: np.ndarray
    codes: np.ndarray
    lines: np.ndarray

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.indptr)

    @property
    def firsts(self) -> np.ndarray:
        """The code of each row's first token. No row may be empty."""
        return self.codes[self.indptr[:-1]]

    def keep(self, rows: np.ndarray) -> "Tokens":
        """The rows where a mask is true."""
        if rows.all():
            return self
        indptr, entries = taken_runs(self.indptr, rows)
        return replace(self, indptr=indptr, codes=self.codes[entries], lines=self.lines[rows])

    def without(self, places: np.ndarray) -> "Tokens":
        """Leave out one token of each row."""
        return replace(self, indptr=self.indptr - np.arange(len(self.indptr)), codes=np.delete(self.codes, places))

    def without_lines(self, *prefixes: str) -> "Tokens":
        """Leave out blank lines and those that start with a prefix."""
        filled = self.keep(self.lengths > 0)
        skipped = np.array([name.startswith(prefixes) for name in self.names], bool)
        return filled.keep(~skipped[filled.firsts])

    def require(self, valid: np.ndarray, expected: str, readings: Sequence[Reading] = ()) -> None:
        """Raise for the first token that is not `valid`, a mask over the names."""
        if not valid.all() and not (fine := valid[self.codes]).all():
            self.reject(int(fine.argmin()), expected, readings)

    def reject(self, position: int, expected: str, readings: Sequence[Reading] = ()) -> NoReturn:
        line = int(self.lines[np.searchsorted(self.indptr, position, side="right") - 1])
        token = self.names[self.codes[position]][:60]
        raise InvalidFile(f"Line {line} has {token!r} where {expected}.", line=line, readings=list(readings))


def tokenize(text: bytes, separators: bytes = BLANKS, line_end: bytes = b"\n") -> Tokens:
    """Cut at any of the `separators`. Empty tokens are left out. The text ends in `line_end`, and has no NUL."""
    kinds = np.zeros(256, np.uint8)
    kinds[list(separators)], kinds[line_end[0]] = _GAP, _LINE_END
    indptr, codes, names = _tokenize(np.frombuffer(text, np.uint8), kinds)
    return Tokens(names.tobytes().decode().split("\0")[:-1], indptr, codes, np.arange(1, len(indptr)))


@kernel
def _tokenize(text: np.ndarray, kinds: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    n_lines = n_tokens = 0
    in_gap = True
    for byte in text:
        n_lines += kinds[byte] == _LINE_END
        n_tokens += in_gap & (kinds[byte] == 0)
        in_gap = kinds[byte] != 0
    indptr, codes = np.zeros(n_lines + 1, np.int64), np.empty(n_tokens, np.int32)
    place, known = np.zeros(4, np.int64), np.empty((0, 3), np.int64)
    while place[0] < len(text):
        larger = np.empty((max(4 * len(known), 1024), 3), np.int64)
        for code in range(len(known)):
            larger[code, 0], larger[code, 1], larger[code, 2] = known[code, 0], known[code, 1], known[code, 2]
        known = larger
        _intern(text, kinds, known, np.full(4 * len(known), -1, np.int32), indptr, codes, place)
    names, end = np.zeros(known[: place[3], 2].sum() + place[3], np.uint8), 0
    for code in range(place[3]):
        for at in range(known[code, 2]):
            names[end + at] = text[known[code, 1] + at]
        end += known[code, 2] + 1
    return indptr, codes, names


@borrowing
def _intern(
    text: np.ndarray,
    kinds: np.ndarray,
    known: np.ndarray,
    table: np.ndarray,
    indptr: np.ndarray,
    codes: np.ndarray,
    place: np.ndarray,
) -> None:
    """Go on from `place` until the text ends or `known`, the (digest, start, length) of each name, is full.

    The digest of a token of up to eight bytes is the token itself.
    """
    at, line, token, n_known = np.uint64(place[0]), place[1], place[2], place[3]
    for old in range(n_known):
        table[_find(text, known, table, known[old, 0], known[old, 1], known[old, 2])] = old
    while at < len(text) and n_known < len(known):
        start, digest = at, np.uint64(0)
        while not kinds[text[at]]:
            digest = (digest << np.uint64(8) | text[at]) + (digest >> np.uint64(56)) * np.uint64(0x2545F4914F6CDD1D)
            at += ONE
        if at > start:
            name = signed(digest), signed(start), signed(at - start)
            slot = _find(text, known, table, name[0], name[1], name[2])
            if table[slot] < 0:
                table[slot] = n_known
                known[n_known, 0], known[n_known, 1], known[n_known, 2] = name
                n_known += 1
            codes[token] = table[slot]
            token += 1
        if kinds[text[at]] == _LINE_END:
            line += 1
            indptr[line] = token
        at += ONE
    place[0], place[1], place[2], place[3] = signed(at), line, token, n_known


@inlined
def _find(text: np.ndarray, known: np.ndarray, table: np.ndarray, digest: int, start: int, length: int) -> np.uint64:
    """The slot of the hash table that holds a name, or the free one where it belongs."""
    mask = np.uint64(len(table) - 1)
    slot = np.uint64(digest ^ digest >> 29) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32) & mask
    while table[slot] >= 0:
        code = np.uint32(table[slot])
        same = known[code, 0] == digest and known[code, 2] == length
        for offset in range(length if same and length > 8 else 0):
            same &= text[np.uint64(start + offset)] == text[np.uint64(known[code, 1] + offset)]
        if same:
            break
        slot = slot + ONE & mask
    return slot
