"""What a user is told about how a file was read."""

from collections.abc import Collection
from dataclasses import dataclass, field
from heapq import nsmallest

from patternwell.specs.datasets import MAX_LISTED_ROWS, LeftOut, LeftOutRow


@dataclass
class Report:
    notes: list[str] = field(default_factory=list)
    left_out: LeftOut = field(default_factory=LeftOut)
    void_rows: dict[int, str] = field(default_factory=dict)
    """The dataset's rows that only hold a place, and why. `read` drops them once a file of labels is lined up."""

    def note(self, sentence: str) -> None:
        self.notes.append(sentence)

    def leave_out(self, lines: Collection[int], why: str, count: int | None = None) -> None:
        """Record rows that were skipped, by their lines from 1, or by their positions in a source that has no lines.

        Where lines are costly to find, give the first `MAX_LISTED_ROWS` of them, and the `count` of all.
        """
        added = [LeftOutRow(line=int(line), why=why) for line in nsmallest(MAX_LISTED_ROWS, lines)]
        self.left_out = LeftOut(
            count=self.left_out.count + (len(lines) if count is None else count),
            rows=sorted([*self.left_out.rows, *added], key=lambda row: row.line)[:MAX_LISTED_ROWS],
        )
