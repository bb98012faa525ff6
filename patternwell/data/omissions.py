"""Lines of a file that are no data, and the option `leave_out` that lists them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from patternwell.data.report import Report
from patternwell.errors import InvalidSpec
from patternwell.specs.datasets import ReadSpec, line_ranges

ASKED = "`leave_out` names it"


class Omission(NamedTuple):
    """A row that recognition found to be no data."""

    lines: range
    why: str


def plan_omissions(omissions: Sequence[Omission], plan: ReadSpec, report: Report) -> ReadSpec:
    """Write them into the plan and the report, unless the user has said which lines to leave out."""
    if plan.leave_out is not None:
        return plan
    by_reason: dict[str, list[int]] = defaultdict(list)
    for omission in dict.fromkeys(omissions):
        by_reason[omission.why].extend(omission.lines)
    for why, lines in by_reason.items():
        report.leave_out(lines, why)
    return plan.but(leave_out=as_option(omission.lines for omission in omissions))


def as_option(ranges: Iterable[range]) -> str:
    """
    >>> as_option([range(9, 10), range(1, 3), range(3, 4)]), as_option([])
    ('1-3,9', 'none')
    """
    merged = _merged(ranges)
    return ",".join(f"{lines[0]}-{lines[-1]}" if len(lines) > 1 else str(lines[0]) for lines in merged) or "none"


def _merged(ranges: Iterable[range]) -> list[range]:
    merged: list[range] = []
    for lines in sorted(ranges, key=lambda lines: lines.start):
        if merged and lines.start <= merged[-1].stop:
            merged[-1] = range(merged[-1].start, max(merged[-1].stop, lines.stop))
        else:
            merged.append(lines)
    return merged


def asked_lines(plan: ReadSpec, n_lines: int | None = None) -> list[int]:
    """The lines that `leave_out` names, ascending. Give `n_lines` where that option may be the user's own."""
    ranges = _merged(line_ranges(plan.leave_out or "none"))
    if ranges and n_lines is not None and ranges[-1][-1] > n_lines:
        raise InvalidSpec(f"leave_out names line {ranges[-1][-1]}, and the file has {n_lines}.", param="leave_out")
    return [line for lines in ranges for line in lines]


def without_asked_lines(text: bytes, plan: ReadSpec, report: Report) -> bytes:
    if plan.leave_out in (None, "none"):
        return text
    text, emptied = with_lines_emptied(text, asked_lines(plan, text.count(b"\n")))
    report.leave_out(emptied, ASKED)
    return text


def with_lines_emptied(text: bytes, numbers: Sequence[int]) -> tuple[bytes, list[int]]:
    """The text, in which every line keeps its number, and those of the lines that held something."""
    if not numbers:
        return text, []
    lines = text.split(b"\n", max(numbers))
    emptied = [number for number in numbers if lines[number - 1].strip(b" \t,;|")]
    for number in numbers:
        lines[number - 1] = b""
    return b"\n".join(lines), emptied
