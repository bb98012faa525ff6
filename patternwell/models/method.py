"""What a fit needs of its method."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

from patternwell.specs.base import JsonObject


class Step(NamedTuple):
    point: JsonObject  # of the path
    model: Callable[[], JsonObject]  # the model's own fields, which are worked out only if they are asked for
    progress: float  # 1 for the last step


class Method(Protocol):
    #: The validation scores of the model with no terms, to hold the others against.
    empty_model: dict[str, float] | None

    @property
    def lambda_max(self) -> float | None: ...

    @property
    def diagnostics(self) -> dict[str, int]:
        """How the search on all rows went."""

    def steps(self) -> Iterator[Step]:
        """One model after another. The folds keep pace, so any part of the path is validated."""
