"""Rows that are sequences of events, each a set of items."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from patternwell.data.dataset import Dataset
from patternwell.data.names import number_items, tidy_rows
from patternwell.data.runs import taken_runs
from patternwell.specs.datasets import Kind


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Sequences(Dataset):
    """As a `Dataset`, each row is the set of the items in any of its events."""

    event_starts: np.ndarray  # by row
    item_starts: np.ndarray  # by event
    events: np.ndarray  # item numbers, ascending within each event
    kind: ClassVar[Kind] = "sequences"

    @classmethod
    def from_events(
        cls,
        names: Sequence[str],
        event_starts: np.ndarray,
        item_starts: np.ndarray,
        codes: np.ndarray,
        amounts: np.ndarray | None = None,
        **fields: Any,
    ) -> "Sequences":
        """`amounts` run parallel to `codes`, and an item's add up to its value in a whole sequence."""
        if amounts is not None:
            fields["values"] = Dataset.from_codes(names, item_starts[event_starts], codes.copy(), amounts).values
        items, numbers = number_items(names, codes)
        item_starts, events = tidy_rows(item_starts, codes, numbers, len(items))
        own = {"event_starts": event_starts, "item_starts": item_starts, "events": events}
        return cls.from_codes(items, item_starts[event_starts], events.copy(), **own, **fields)

    @property
    def nbytes(self) -> int:
        return super().nbytes + self.item_starts.nbytes + self.events.nbytes

    def _taken(self, rows: np.ndarray) -> Self:
        event_starts, events = taken_runs(self.event_starts, rows)
        item_starts, items = taken_runs(self.item_starts, events)
        return replace(
            super()._taken(rows), event_starts=event_starts, item_starts=item_starts, events=self.events[items]
        )
