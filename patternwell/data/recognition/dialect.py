"""Which separator and which quotes a text uses."""

import re
from collections import Counter
from collections.abc import Callable, Collection

from patternwell.data.tables.delimited import SEPARATORS, Delimited, first_lines
from patternwell.data.tables.grid import Row
from patternwell.specs.datasets import MISSING_NUMBER, Quote, ReadSpec
from patternwell.specs.names import match_name

_GLANCE_LINES = 200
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
    """None where there is no choice to make."""
    lines = [line for line in start.split(b"\n", _GLANCE_LINES)[1:-1] if line]
    has_brackets = b"{" in start or b"[" in start
    if has_brackets and lines and all(map(_BARE_LIST.fullmatch, lines)):
        return "brackets"
    has_single = b"'" in start and any(bytes([before]) + b"'" in b"\n" + start for before in b"\n ,;|\t")
    if has_single and _are_single_quotes(start):
        return "single"
    return "double" if has_brackets or has_single else None


def _are_single_quotes(start: bytes) -> bool:
    """An apostrophe, as in '90s, closes no cell."""
    if re.search(_CELL_START + b'"', start):
        return False
    opened = len(re.findall(_CELL_START + b"'", start))
    closed = len(re.findall(_CELL_START + rb"'(?:[^'\n\\]|''|\\.)*'(?= *(?:[,;|\t]|$)| ['\d-])", start))
    return closed > 0 and closed >= 0.9 * opened


def _declared_separator(text: bytes) -> str | None:
    """Excel's first line `sep=;`."""
    declared = _SEPARATOR_LINE.match(text)
    names = {separator.encode(): name for name, separator in SEPARATORS.items()}
    return names.get(declared[1]) if declared else None


def _separator(start: bytes, plan: ReadSpec, known_names: Collection[str]) -> str:
    def rows_by(name: str) -> list[Row]:
        return Delimited.following(plan.but(separator=name), start).start

    present = [name for name, separator in SEPARATORS.items() if separator.encode() in start[: 2**16]]
    best = _most_regular({name for name in present if name != "space"}, rows_by)
    lines = [line for line in start[: 2**16].split(b"\n", _GLANCE_LINES)[:-1] if line.strip()]
    if "space" not in present or _rules_out_spaces(lines, SEPARATORS[best].encode()):
        return best
    if any(b"  " in line or line != line.strip() for line in lines):  # blank cells, or alignment
        rows = rows_by("one-space")
        is_regular = len({len(row.cells) for row in rows}) == 1 < len({row.filled for row in rows})
        if is_regular and all(rows[0].cells[1:]) and _is_table_of_words(rows, start, known_names):
            return "one-space"
    return "space" if _is_table_of_words(rows_by("space"), start, known_names) else best


def _most_regular(names: Collection[str], rows_by: Callable[[str], list[Row]]) -> str:
    """Of the separators that nearly as many rows have, the most regular. The comma loses a tie: it may be decimal."""
    candidates = [name for name in SEPARATORS if name in names]
    if candidates in ([], ["comma"]):
        return "comma"
    widths = {name: Counter(len(row.cells) for row in rows_by(name) if len(row.cells) > 1) for name in candidates}
    most = max(counted.total() for counted in widths.values())
    likely = [name for name, counted in widths.items() if counted and counted.total() >= 0.8 * most]
    return max(likely, key=lambda name: max(widths[name].values()), default="comma")


def _rules_out_spaces(lines: list[bytes], separator: bytes) -> bool:
    """Whether the lines differ much in their numbers of words, or another separator cuts them all into cells."""
    if not lines or re.match(rb"""("[^"]*"|'[^']*') +["'\d]""", lines[0]):
        return False
    last_lines = lines[len(lines) // 2 :]
    is_quoted = any(b'"' in line or b"'" in line for line in last_lines)
    if not is_quoted and min(len({len(line.split(gap)) for line in last_lines}) for gap in (None, b" ")) > 3:
        return True
    if not all(separator in line for line in (lines[0], last_lines[0], lines[-1])):
        return False
    # Numbers may be aligned by spaces, with a tab before the last cell.
    return not all(re.search(rb"\d {2,}-?\d", line.partition(separator)[0]) for line in lines[1:] or lines)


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
