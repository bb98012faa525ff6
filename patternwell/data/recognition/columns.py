"""What each column of a table is: its type, its markers of missing values, and whether it is a feature at all."""

import re
from collections import Counter
from typing import NamedTuple

import polars as pl

from patternwell.data.recognition import counts, identifiers
from patternwell.data.report import Report
from patternwell.data.tables import dates
from patternwell.data.tables.markers import with_markers
from patternwell.data.tables.numbers import Profile, has_codes, looks_numeric, mostly_numbers, profile_of
from patternwell.data.tables.parsing import ParsedTable
from patternwell.data.tables.remarks import Remarks
from patternwell.data.tables.roles import Roles, roles_of
from patternwell.data.tables.sparse import WIDE
from patternwell.data.tables.table import Table, as_text, is_opaque
from patternwell.data.tables.values import stray_error, stray_texts
from patternwell.specs.columns import TRUE
from patternwell.specs.datasets import ALL_COLUMNS, ReadSpec
from patternwell.specs.markers import Markers

_GLANCE = 300
#: A column is one of dates if this share of its texts look so.
_DATE_SHARE = 0.8
#: Fewer declared values than these are categories, even if each occurs only once.
_MIN_NOMINAL_IDENTIFIERS = 20
#: What people write where they have no number or date.
_PLACEHOLDER = re.compile(
    r"(?i)[(\[<]?(tb[dac]|unk(nown)?|undefined|missing|withheld|pending|none|null|nil|nan|blank|empty|refused"
    r"|n[./]? ?[ad]\.?|k\. ?a\.|no (data|value|answer)|not (available|applicable|known|recorded|reported|stated)"
    r"|[-.?*_]+)[)\]>]?"
)
_LEFT_OUT = {
    "index": "Left out as a data frame's index: {}. `types` keeps one.",
    "identifier": "Left out as identifiers, since nearly every row has its own value: {}. `types` keeps one.",
    "margin": "Left out as the total of each row: {}. `types` keeps it.",
    "opaque": "Left out because they hold lists, durations or bytes: {}.",
}


class _Guess(NamedTuple):
    kind: str  # a type, or a key of `_LEFT_OUT`
    is_boolean: bool = False
    profile: Profile | None = None  # of numbers
    markers: tuple[str, ...] = ()  # the placeholders that the column has


def plan_columns(parsed: ParsedTable, plan: ReadSpec, report: Report) -> ReadSpec:
    """The plan with a type for each column that it does not ignore."""
    table = parsed.table
    if plan.missing is None and table.missing is not None:
        plan = plan.but(missing=table.missing)
        parsed.markers = Markers(plan.missing, list(table.names))
    roles = roles_of(table, plan)
    parsed.parse_together([name for name in roles.features if roles.type_of(name) in (None, "number", "flag")])
    guesser = _Guesser(parsed, plan, roles)
    guesses = dict(zip(roles.features, parsed.for_each(guesser.guess, roles.features), strict=True))
    kinds = {name: guess.kind for name, guess in guesses.items()}
    kinds |= _matrix_kinds(parsed, plan, roles, guesses)

    remarks = Remarks(table)
    markers = {name: guess.markers for name, guess in guesses.items()}
    if roles.target is not None:
        markers[roles.target] = guesser.placeholders_in_target(roles.target)
    for name, own in markers.items():
        if own:
            plan = plan.but(missing=with_markers(plan.missing, name, own))
            listed = ", ".join(map(repr, own)).replace("{", "{{").replace("}", "}}")
            remarks.add(f"In {{}}, a missing value is also written {listed}.", name)
    parsed.markers = Markers(plan.missing, list(table.names))
    left_out = [name for name, kind in kinds.items() if kind in _LEFT_OUT]
    for name in left_out:
        remarks.add(_LEFT_OUT[kinds.pop(name)], name)
    remarks.write_to(report)
    return plan.but(ignore=[*plan.ignore, *left_out], types=_types_option(table, kinds))


def _types_option(table: Table, kinds: dict[str, str]) -> list[str]:
    """The commonest type stands once, so that a wide table has a short plan. An index is kept only by its name."""
    if not kinds or ALL_COLUMNS in table.names:
        return [f"{name}:{kind}" for name, kind in kinds.items()]
    commonest = Counter(kinds.values()).most_common(1)[0][0]
    named = [name for name, kind in kinds.items() if kind != commonest or identifiers.is_index(table, name)]
    return [f"{ALL_COLUMNS}:{commonest}", *(f"{name}:{kinds[name]}" for name in named)]


def _matrix_kinds(parsed: ParsedTable, plan: ReadSpec, roles: Roles, guesses: dict[str, _Guess]) -> dict[str, str]:
    """What only the whole table shows: that its columns are items, as flags or counts, and that one keys the rows."""
    free = {
        name: guess
        for name, guess in guesses.items()
        if guess.kind not in _LEFT_OUT and not roles.type_of(name) and name not in roles.cuts
    }
    kinds = {}
    n_booleans = sum(guess.is_boolean for guess in guesses.values())
    last = next(reversed(guesses), None)  # a separator at the end of each line makes an empty column
    ends_empty = last is not None and last not in parsed.table.sparse and not parsed.table.cells(last).count()
    if 2 * n_booleans >= len(guesses) - ends_empty - 1:
        declared = parsed.table.declared
        kinds = {name: "flag" for name, guess in free.items() if guess.is_boolean and declared.get(name) != "category"}
    profiles = {name: guess.profile for name, guess in free.items() if guess.profile}
    key = _key_column(parsed, profiles)
    if key is not None:
        del profiles[key], free[key]
    margin = None
    if last in profiles and counts.is_total(parsed, last, profiles.keys() - {last}):
        margin = last
        del profiles[margin], free[margin]
    if profiles:
        no_items = [name for name in (key, margin) if name is not None]
        counted = counts.count_columns(parsed, profiles, len(free) - len(profiles), no_items, plan)
        kinds |= dict.fromkeys(counted, "flag")
    if len(kinds) >= max(len(free), 3):
        if key is not None:
            kinds[key] = "identifier"
        if margin is not None:
            kinds[margin] = "margin"
    return kinds


def _key_column(parsed: ParsedTable, profiles: dict[str, Profile]) -> str | None:
    """A first column of whole numbers that only rise, as a saved cross-tabulation has them."""
    name = next(iter(parsed.table.names))
    if name not in profiles or not profiles[name].is_whole or profiles[name].n_filled < 5:
        return None
    numbers = parsed.any_numbers(name)
    return name if (numbers.diff()[1:] > 0).fill_null(False).all() else None


class _Guesser:
    def __init__(self, parsed: ParsedTable, plan: ReadSpec, roles: Roles) -> None:
        self._parsed = parsed
        self._table = parsed.table
        self._plan = plan
        self._roles = roles

    def guess(self, name: str) -> _Guess:
        given = self._roles.type_of(name)
        is_named = name in self._roles.types or name in self._roles.cuts
        if not is_named and identifiers.is_index(self._table, name):
            return _Guess("index")
        if name in self._table.sparse:
            return _Guess(given or ("number" if name in self._roles.cuts else "flag"), is_boolean=True)
        cells = self._table.cells(name)
        if is_opaque(cells) and not is_named:
            return _Guess("opaque")
        declared = self._table.declared.get(name)
        if given or declared in ("category", "date"):
            return self._as_told(cells, given or str(declared))
        if cells.dtype == pl.Boolean and name not in self._roles.cuts:
            return _Guess("category", is_boolean=cells.count() > 0)
        if cells.dtype.is_numeric() or self._parsed.is_plain(name):
            return self._numbers(name)
        return self._texts(cells)

    def _as_told(self, cells: pl.Series, kind: str) -> _Guess:
        """A type that was given leaves only the placeholders to be found, and whether the column counts as a flag."""
        name = cells.name
        if is_opaque(cells) or kind == "flag":
            return _Guess(kind, is_boolean=True)
        if kind == "category":
            return _Guess(kind, is_boolean=_are_truths(self._parsed.texts(name).present))
        if kind == "date":
            return _Guess(kind, markers=self._placeholders(self._parsed.texts(name, numeric=True).present))
        readings, unread = self._parsed.numbers(name)
        if unread is not None:
            return _Guess(kind, markers=self._placeholders(set(stray_texts(self._table, name, unread))))
        return _Guess(kind, is_boolean=profile_of(next(iter(readings.values()))).is_boolean)

    def _placeholders(self, texts: set[str]) -> tuple[str, ...]:
        """None if the user has said what the markers are."""
        if self._plan.missing is not None:
            return ()
        return tuple(sorted(filter(_PLACEHOLDER.fullmatch, texts)))

    def placeholders_in_target(self, name: str) -> tuple[str, ...]:
        if self._table.cells(name).dtype != pl.String:
            return ()
        start = self._table.cells(name).drop_nulls().head(_GLANCE).unique()
        if not all(looks_numeric(text.strip()) or _PLACEHOLDER.fullmatch(text.strip()) for text in start):
            return ()
        readings, unread = self._parsed.numbers(name)
        if unread is None or not _are_measurements(next(iter(readings.values()))):
            return ()
        return self._placeholders(set(stray_texts(self._table, name, unread)))

    def _numbers(self, name: str, markers: tuple[str, ...] = ()) -> _Guess:
        numbers = self._parsed.any_numbers(name)
        profile = profile_of(numbers, stop_at_fraction=len(self._table.names) < WIDE)
        guess = _Guess("number", profile.is_boolean, profile, markers)
        if not profile.n_filled:
            return guess._replace(profile=None, kind="flag" if self._table.is_crosstab else "number")
        if not profile.is_whole or name in self._roles.cuts:
            return guess
        is_alone = len(self._roles.features) == 1 and not identifiers.names_codes(name)
        if not is_alone and identifiers.is_identifier(self._table, name, numbers, profile):
            return _Guess("identifier")
        if self._table.declared.get(name) == "number":
            return guess
        if dates.are_compact_dates(numbers, profile.least, profile.most):
            return _Guess("date", markers=markers)
        if identifiers.names_codes(name):
            return _Guess("category", profile.is_boolean)
        return guess

    def _texts(self, cells: pl.Series) -> _Guess:
        name = cells.name
        markers = self._parsed.markers.of(name, numeric=True)
        is_nominal = isinstance(cells.dtype, pl.Enum)
        start = [] if is_nominal else as_text(cells.drop_nulls().head(_GLANCE)).str.strip_chars().to_list()
        glance = [text for text in start if text not in markers]
        distinct = {text for text in set(glance) if not _PLACEHOLDER.fullmatch(text)}
        starts_with_dates = any(map(dates.looks_like_date, glance[:9]))
        if name in self._roles.cuts and not starts_with_dates:
            return self._as_told(cells, "number")
        numeric = set(filter(looks_numeric, distinct))
        may_be_numbers = 2 * len(numeric) >= len(distinct) or 2 * sum(text in numeric for text in glance) >= len(glance)
        if may_be_numbers and not starts_with_dates and cells.dtype == pl.String and not has_codes(cells):
            if guess := self._written_numbers(name):
                return guess
        elif len(distinct) == _GLANCE and not starts_with_dates:  # noqa: SIM102
            # Found here, an identifier costs no Python string for each row.
            if cells.n_unique() >= identifiers.UNIQUE_SHARE * cells.count():
                return _Guess("identifier")

        texts = self._parsed.texts(name, numeric=starts_with_dates)
        present = texts.present
        sample = sorted(present)[:: 1 + len(present) // _GLANCE]
        sample = [text for text in sample if not _PLACEHOLDER.fullmatch(text)]
        if sample and sum(map(dates.looks_like_date, sample)) >= _DATE_SHARE * len(sample):
            return _Guess("date", markers=self._placeholders(self._parsed.texts(name, numeric=True).present))
        n_filled = self._table.frame.height - texts.n_absent
        fewest = _MIN_NOMINAL_IDENTIFIERS if is_nominal else 3
        if n_filled >= fewest and len(present) >= identifiers.UNIQUE_SHARE * n_filled:
            return _Guess("identifier")
        return _Guess("category", _are_truths(present))

    def _written_numbers(self, name: str) -> _Guess | None:
        """None for a column of categories, some of which are numbers."""
        readings, unread = self._parsed.numbers(name)
        if unread is None:
            return self._numbers(name)
        if identifiers.names_codes(name):
            return None
        numbers = next(iter(readings.values()))
        strays = set(stray_texts(self._table, name, unread))
        placeholders = self._placeholders(strays)
        if len(placeholders) == len(strays) and _are_measurements(numbers):
            return self._numbers(name, placeholders)
        # Many numbers beside a few words are measurements too, and must never become a category each.
        if mostly_numbers(readings, unread) or (len(strays) <= 3 and numbers.drop_nulls().n_unique() > 10):
            raise stray_error(self._table, name, unread, self._plan)
        return None


def _are_measurements(numbers: pl.Series) -> bool:
    """As opposed to a few small codes, beside which `unknown` is one more."""
    profile = profile_of(numbers)
    if not profile.n_filled:
        return False
    return not profile.is_whole or profile.most - profile.least > 10 or numbers.drop_nulls().n_unique() > 5


def _are_truths(texts: set[str]) -> bool:
    """0 and 1, true and false, or a tick and blanks. In a column of y and n, both answers may matter."""
    if not texts or len(texts) > 8:
        return False
    words = {text.lower() for text in texts}
    return words <= {"0", "1"} or words <= {"true", "false"} or (len(words) == 1 and words <= TRUE)
