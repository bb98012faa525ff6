"""Which separator and which quotes a text uses."""

import re
from collections import Counter
from collections.abc import Collection

from patternwell.data.tables.delimited import SEPARATORS, Delimited, first_lines
from patternwell.data.tables.grid import Row
from patternwell.data.tables.table import match_name
from patternwell.specs.datasets import MISSING_NUMBER, Quote, ReadSpec

_CELL_START = rb"(?m)(?:^|[,;|\t])[ ]*"
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?")
#: A line with one list in it that no quotes enclose, such as `7,{tea,jam}`.
_BARE_LIST = re.compile(rb'([^"{\[]*[,;|\t ])?(\{[^{}:]*\}|\[[^\[\]]*\])([,;|\t ][^"{\[]*)?')
_SEPARATOR_LINE = re.compile(rb'"?sep=(.)')


def plan_dialect(text: bytes, first_line: int, plan: ReadSpec, known_names: Collection[str]) -> ReadSpec:
    """The evidence starts at `first_line`, below any comments. `known_names` are columns that the file may have."""
    start = first_lines(text, first_line)
    if plan.quote is None:
        plan = plan.but(quote=_quote(start[: 2**16]))
    if plan.separator is None:
        plan = plan.but(separator=_declared_separator(text) or _separator(start, plan, known_names))
    return plan


def _quote(start: bytes) -> Quote | None:
    """None where nothing speaks against double quotes. An apostrophe, as in '90s, closes no cell."""
    lines = [line for line in start.split(b"\n")[1:-1] if line]
    if lines and all(map(_BARE_LIST.fullmatch, lines)):
        return "brackets"
    if b"'" not in start or re.search(_CELL_START + b'"', start):
        return None
    opened = len(re.findall(_CELL_START + b"'", start))
    closed = len(re.findall(_CELL_START + rb"'(?:[^'\n\\]|''|\\.)*'(?= *(?:[,;|\t]|$)| ['\d-])", start))
    return "single" if closed and closed >= 0.9 * opened else None


def _declared_separator(text: bytes) -> str | None:
    """Excel's first line `sep=;`."""
    declared = _SEPARATOR_LINE.match(text)
    names = {separator.encode(): name for name, separator in SEPARATORS.items()}
    return names.get(declared[1]) if declared else None


def _separator(start: bytes, plan: ReadSpec, known_names: Collection[str]) -> str:
    def rows_by(name: str) -> list[Row]:
        return Delimited.following(plan.but(separator=name), start).start

    present = [name for name, separator in SEPARATORS.items() if separator.encode() in start[: 2**16]]
    if present in ([], ["comma"]):
        return "comma"
    rows = {name: rows_by(name) for name in present if name != "space"}
    widths = {name: Counter(len(row.cells) for row in rows[name] if len(row.cells) > 1) for name in rows}
    most = max((counted.total() for counted in widths.values()), default=0)
    # Of those that nearly as many rows have, the most regular. The comma loses a tie, as it may be decimal.
    likely = [name for name, counted in widths.items() if counted and counted.total() >= 0.8 * most]
    best = max(likely, key=lambda name: max(widths[name].values()), default="comma")
    if "space" in present and not _rules_out_spaces(rows.get(best, []), start):
        return "space" if _is_table_of_words(rows_by("space"), start, known_names) else best
    return best


def _rules_out_spaces(rows: list[Row], start: bytes) -> bool:
    """Whether another separator, which gave these rows, cuts them all, and leaves no cell that is a row of numbers."""
    if not rows or not all(len(row.cells) > 1 for row in (rows[0], rows[len(rows) // 2], rows[-1])):
        return False
    if re.match(rb'"[^"\n]*" +["\d]', start):
        return False
    return not all(re.search(r"\d {2,}-?\d", row.cells[0]) for row in rows[1:] or rows)


def _is_table_of_words(rows: list[Row], start: bytes, known_names: Collection[str]) -> bool:
    """Whether rows that were cut at spaces are equally long, and show more than that names have several words."""
    if len(rows) < 2:
        return False
    width = len(rows[-1].cells)
    regular = [row for row in rows if len(row.cells) == width]
    if width < 2 or len(regular) < max(2, 0.6 * len(rows)):
        return False
    if sum(len(row.cells) != width for row in rows[len(rows) // 2 :]) > 1 + len(rows) // 50:
        return False
    if any(cell.endswith((",", ";")) for cell in regular[-1].cells):
        return False
    if re.search(rb"""(?m)^("[^"\n]*"|'[^'\n]*') +["'\d-]""", start[: 2**16]):
        return True
    if rows[0] is regular[0] and any(match_name(name, rows[0].cells) for name in known_names if name.isalpha()):
        return True
    numeric = [column for column in range(min(width, 50)) if _holds_numbers(regular[1:], column)]
    if len(numeric) > 1:
        return True
    if not numeric or len(regular) < 3:
        return False
    # One column of numbers could be the end of names such as `Route 66`, or amounts such as `5 kg`.
    is_named = rows[0] is regular[0] and not _NUMBER.fullmatch(rows[0].cells[numeric[0]])
    return is_named or (width > 2 and len(regular) == len(rows) >= 10)


def _holds_numbers(rows: list[Row], column: int) -> bool:
    cells = [row.cells[column] for row in rows if row.cells[column] not in MISSING_NUMBER]
    return bool(cells) and sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) >= 0.9 * len(cells)
