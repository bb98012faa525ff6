"""The texts that stand for a missing value, in all columns or in one."""

from collections import defaultdict
from collections.abc import Sequence
from difflib import get_close_matches

from patternwell.errors import InvalidSpec
from patternwell.specs.columns import Column
from patternwell.specs.datasets import DEFAULT_MARKERS, MISSING, MISSING_NUMBER
from patternwell.specs.names import match_name, name_at


class Markers:
    """The option `missing`, sorted by column. An entry is for one column if it starts with its name and a colon."""

    def __init__(self, entries: Sequence[str] | None, names: Sequence[str]) -> None:
        self._own: dict[str, list[str]] = defaultdict(list)
        shared = [""]
        known = dict.fromkeys(names)
        for entry in [DEFAULT_MARKERS] if entries is None else entries:
            if found := _for_one_column(entry, known):
                name, marker = found
                self._own[name].append(marker)
            else:
                shared.append(entry)
        self._in_text = _expanded(shared, MISSING)
        self._in_numbers = _expanded(shared, MISSING_NUMBER)

    def of(self, name: str | None, numeric: bool) -> tuple[str, ...]:
        """A column's markers, or for None those that all share. Numbers and dates have more by default."""
        shared = self._in_numbers if numeric else self._in_text
        if name not in self._own:
            return shared
        return _expanded([*shared, *self._own[name]], MISSING_NUMBER if numeric else MISSING)

    def has_own(self, name: str) -> bool:
        return name in self._own


def missing_in_new_rows(columns: Sequence[Column], missing: list[str] | None) -> list[str] | None:
    """Among numbers and dates the usual markers can mean nothing else, so there they hold whatever the plan says."""
    if missing is None or DEFAULT_MARKERS in missing:
        return missing
    typed = [column.name for column in columns if column.type in ("number", "flag", "date")]
    return [*missing, *(f"{name}:{DEFAULT_MARKERS}" for name in typed)]


def _expanded(markers: Sequence[str], defaults: Sequence[str]) -> tuple[str, ...]:
    expanded = (one for marker in markers for one in (defaults if marker == DEFAULT_MARKERS else [marker]))
    return tuple(dict.fromkeys(expanded))


def _for_one_column(entry: str, names: dict[str, None]) -> tuple[str, str] | None:
    """Names and markers may both hold colons, and `00:00` is a marker, not a position."""
    splits = [(entry[:at], entry[at + 1 :]) for at, letter in enumerate(entry) if letter == ":"]
    for prefix, marker in reversed(splits):
        if name := match_name(prefix, names):
            return name, marker
    for prefix, marker in splits[:1]:
        if not marker[:1].isdigit() and (name := name_at(prefix, list(names))):
            return name, marker
        if not prefix.isdigit() and (close := get_close_matches(prefix[:200], names, n=1, cutoff=0.75)):
            raise InvalidSpec(f"There is no column {prefix!r}. Did you mean {close[0]!r}?", param="missing")
    return None
