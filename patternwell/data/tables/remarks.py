"""Notes that are each about several columns."""

from collections import defaultdict

from patternwell.data.report import Report
from patternwell.data.tables.table import Table

_MAX_NAMED = 12


class Remarks:
    def __init__(self, table: Table) -> None:
        self._table = table
        self._names: dict[str, list[str]] = defaultdict(list)

    def add(self, sentence: str, name: str) -> None:
        """The sentence has `{}` where the names go."""
        self._names[sentence].append(name)

    def write_to(self, report: Report) -> None:
        for sentence, names in sorted(self._names.items()):
            names.sort(key=self._table.names.__getitem__)
            listed = ", ".join(map(repr, names[:_MAX_NAMED]))
            if len(names) > _MAX_NAMED:
                listed += f" and {len(names) - _MAX_NAMED:,} more"
            report.note(sentence.format(listed))
