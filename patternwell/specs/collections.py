"""What to make of a set of patterns, and how to score rows as outliers."""

from typing import Literal, Self

from pydantic import Field

from patternwell.errors import InvalidSpec
from patternwell.specs.base import Seed, Spec
from patternwell.specs.datasets import DatasetInfo
from patternwell.specs.distributions import Purpose
from patternwell.specs.languages import require_capability
from patternwell.specs.sampling import MAX_SAMPLE_SIZE

#: Part of every collection's id. Whatever changes the collection that a spec gives needs a new version.
COLLECTION_VERSION = 2
#: The same for outlier scores.
OUTLIER_VERSION = 1
#: Scoring takes time quadratic in the distinct patterns.
MAX_CANDIDATES = 20_000
MAX_DRAWS = 1_000_000
_DEFAULT_SIZE = 20

Selection = Literal["all", "krimp", "information_gain", "diverse"]
RefinementAim = Literal["information_gain", "compression", "both", "surprise"]


def has_classes(info: DatasetInfo) -> bool:
    return bool(info.target and len(info.target.classes or ()) > 1)


def require_classes(info: DatasetInfo, param: str) -> None:
    if not has_classes(info):
        target = f"a target with {info.target.n_values} distinct value(s)" if info.target else "no target"
        raise InvalidSpec(f"Information gain needs class labels, and the dataset has {target}.", param=param)


class CollectionSpec(Spec):
    """Candidates are refined, if that is asked for, and then selected from.

    Both steps keep to what the sample was drawn for: its class, or surprise.
    """

    top_k_closed: int | None = Field(None, ge=1, le=MAX_CANDIDATES, examples=[None])
    """Take as candidates so many of the most frequent closed itemsets of two or more items, in place of a sample."""
    select: Selection = "all"
    """Keep all, those that compress the data, those with the best supervised score, or some with different rows."""
    size: int | None = Field(None, ge=1, le=1000, examples=[None])
    """The most patterns that `information_gain` and `diverse` keep, 20 by default."""
    refine: bool = False
    """First improve each candidate by local search, within its sample's constraints."""
    refine_for: RefinementAim | None = None
    """What `refine` improves. By default, what `select` and the sample seek; with `all` on labelled data, `both`."""

    def resolved(self, info: DatasetInfo, purpose: Purpose | None = None) -> Self:
        """This spec with every default filled in for one dataset and sample. Resolving again changes nothing."""
        require_capability(info, "collections")
        filled = {"size": self._size(), "refine_for": self._aim(info, purpose or Purpose())}
        if self.select == "information_gain":
            require_classes(info, "select")
        if self.refine_for in ("information_gain", "both"):
            require_classes(info, "refine_for")
        return self.model_copy(update=filled)

    def kept_purpose(self, purpose: Purpose) -> Purpose:
        """What every pattern of the collection must serve, of all that its sample was drawn for."""
        if self.select == "all" and not self.refine:
            return Purpose()
        # A mixture that is only in part for a class also serves as a summary or as features, which need every class.
        keeps_classes = self.size is not None or not purpose.is_partly_for_classes
        return Purpose(
            classes=purpose.classes if keeps_classes else (),
            is_surprise=purpose.is_surprise or self.refine_for == "surprise",
        )

    def check_draws(self, n: int) -> None:
        """Refuse a sample that is too large for this collection."""
        most = MAX_CANDIDATES if self.refine else MAX_DRAWS
        if n > most:
            subject = "Refining" if self.refine else "A collection"
            raise InvalidSpec(f"{subject} takes a sample of up to {most:,} patterns, not {n:,}.", param="sample")

    def _size(self) -> int | None:
        if self.select in ("information_gain", "diverse"):
            return self.size or _DEFAULT_SIZE
        if self.size:
            raise InvalidSpec("size goes with select set to diverse or information_gain.", param="size")
        return None

    def _aim(self, info: DatasetInfo, purpose: Purpose) -> RefinementAim | None:
        if not self.refine:
            if self.refine_for:
                raise InvalidSpec("refine_for goes with refine set to true.", param="refine_for")
            return None
        if self.refine_for:
            return self.refine_for
        if purpose.is_surprise and not purpose.classes and self.select in ("all", "diverse"):
            return "surprise"
        if self.select == "krimp" or not has_classes(info):
            return "compression"
        return "both" if self.select == "all" else "information_gain"


class OutlierSpec(Spec):
    """The frequent pattern outlier factor of each row, estimated from a `frq` sample."""

    n: int = Field(100_000, ge=1, le=MAX_SAMPLE_SIZE)
    """The patterns to draw. Four times as many halve the error."""
    seed: Seed = 0
    """The sample's seed."""
    max_length: int | None = Field(None, ge=1, le=10**9, examples=[3])
    """Count only patterns up to this length. On rows of many items, a small one gives a far smaller error."""
    confidence: float = Field(0.95, ge=0.5, le=0.999999)
    """The probability that all rows' intervals hold at once."""
