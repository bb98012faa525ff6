"""Which association rules to look for."""

from typing import Literal, Self

from pydantic import Field

from patternwell.errors import InvalidSpec
from patternwell.specs.base import Spec
from patternwell.specs.datasets import DatasetInfo
from patternwell.specs.distributions import ItemName

#: Part of the id of every list of rules. Whatever changes the rules that a spec gives needs a new version.
ASSOCIATION_VERSION = 1

RankBy = Literal["leverage", "lift", "confidence", "value"]


class AssociationSpec(Spec):
    """The best rules "if these items, then that one" among those in which every item has a significant effect."""

    size: int = Field(20, ge=1, le=10_000)
    """The most rules to list."""
    max_length: int = Field(4, ge=2, le=10)
    """The most items in a rule, on both sides together."""
    rank_by: RankBy = "leverage"
    """What is best: the most rows beyond chance, the highest ratio to chance, the surest, or the most money."""
    alpha: float = Field(0.05, gt=0, lt=1)
    """The greatest chance that the list holds any false rule."""
    given: list[ItemName] | None = Field(None, min_length=1, examples=[None])
    """A basket to recommend for: only rules whose `if` lies within it, and whose `then` does not."""
    then: list[ItemName] | None = Field(None, min_length=1, examples=[None])
    """The items that a rule may end in. By default, all."""

    def resolved(self, info: DatasetInfo) -> Self:
        """This spec in the one form that its id hashes, if it suits the dataset. Resolving again changes nothing."""
        if info.kind != "itemsets":
            raise InvalidSpec(
                f"Association rules need baskets, order lines or a table, and the dataset holds {info.kind}.",
                param="dataset",
            )
        if self.given and self.then and set(self.then) <= set(self.given):
            raise InvalidSpec("Every item of then is in given, so there is nothing to recommend.", param="then")
        lists = {"given": self.given, "then": self.then}
        return self.model_copy(update={name: sorted(set(items)) for name, items in lists.items() if items})
