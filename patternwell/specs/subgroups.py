"""Which subgroups to look for."""

from typing import Literal, Self

from pydantic import Field

from patternwell.errors import InvalidSpec
from patternwell.specs.base import Label, Spec
from patternwell.specs.datasets import DatasetInfo

#: Part of every list's id. Whatever changes the list that a spec gives needs a new version.
SUBGROUP_VERSION = 1


class SubgroupSpec(Spec):
    """A short, diverse list of the groups of rows in which the target stands out."""

    size: int = Field(10, ge=1, le=100)
    """The most subgroups in the list."""
    max_length: int = Field(3, ge=1, le=8)
    """The most conditions in a subgroup: columns of a table, items of a basket or a sequence, edges of a graph."""
    alpha: float = Field(0.05, ge=1e-12, le=0.5)
    """The greatest chance that the list holds any false finding."""
    positive_class: Label | None = None
    """The class whose rate is compared. Of two classes: 1, true or yes, else the rarer. With none named, numbers of
    more than two values are compared by their mean."""
    direction: Literal["high", "low"] = "high"
    """Whether the rate or the mean is to be above that of all rows, or below it."""

    def resolved(self, info: DatasetInfo) -> Self:
        """This spec with every default filled in for one dataset. Resolving again changes nothing."""
        target = info.target
        if target is None:
            raise InvalidSpec(
                "Subgroups need a target, and the dataset has none. Give it one with `target` or `labels`.",
                param="dataset",
            )
        if target.n_values < 2:
            raise InvalidSpec(
                f"The target {target.name!r} is the same in every row, so no subgroup can stand out.", param="dataset"
            )
        if target.numeric and target.n_values > 2 and self.positive_class is None:
            return self
        return self.model_copy(update={"positive_class": target.positive_class(self.positive_class)})
