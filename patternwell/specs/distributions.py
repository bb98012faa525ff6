"""Distributions over itemsets: Eq. 5 of the paper, its named instances, and constraints."""

from collections.abc import Iterable
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, model_validator

from patternwell.specs.base import Label, Spec
from patternwell.specs.names import clean

MAX_POWER = 8


def _not_tiny(weight: float) -> float:
    if 0 < weight < 1e-30:
        raise ValueError("a weight is 0 or between 1e-30 and 1e30")
    return weight


Weight = Annotated[float, Field(ge=0, le=1e30), AfterValidator(_not_tiny)]
#: Cleaned as the readers clean items, so that names which mean one item compare equal.
ItemName = Annotated[str, AfterValidator(clean)]


class Constraints(Spec):
    """Patterns outside these bounds have probability 0. The others keep their proportions."""

    min_length: int = Field(2, ge=1, le=10**9)
    """The fewest items in a pattern."""
    max_length: int | None = Field(None, ge=1, le=10**9)
    """The most items in a pattern; null for no bound."""
    min_support: int = Field(1, ge=1, le=10**12)
    """The fewest rows, of any class, that contain a pattern."""
    min_frequency: float = Field(0, ge=0, le=1)
    """The same as a fraction of the rows."""
    include: list[ItemName] = Field([], examples=[["tea"]])
    """Items that every pattern has."""
    exclude: list[ItemName] = []
    """Items that no pattern has."""

    def over(self, defaults: "Constraints") -> "Constraints":
        """Fill the fields that were not given from `defaults`. A default yields to what contradicts it."""
        given = self.model_dump(exclude_unset=True)
        merged = defaults.model_dump() | given
        needed = max(merged["min_length"], len(set(merged["include"])))
        if "max_length" not in given and merged["max_length"] and needed > merged["max_length"]:
            merged["max_length"] = None
        if "min_length" not in given and given.get("max_length"):
            merged["min_length"] = min(merged["min_length"], given["max_length"])
        if "min_support" not in given and given.get("min_frequency"):
            merged["min_support"] = 1
        return Constraints(**merged | {key: sorted(set(merged[key])) for key in ("include", "exclude")})

    def meet(self, other: "Constraints") -> "Constraints":
        """The constraints that hold when both do."""
        bounds = [length for length in (self.max_length, other.max_length) if length]
        return Constraints(
            min_length=max(self.min_length, other.min_length),
            max_length=min(bounds, default=None),
            min_support=max(self.min_support, other.min_support),
            min_frequency=max(self.min_frequency, other.min_frequency),
            include=sorted({*self.include, *other.include}),
            exclude=sorted({*self.exclude, *other.exclude}),
        )


class Factor(Spec):
    """The number of rows that contain a pattern, or that lack it, to a power."""

    label: Label | None = Field(None, alias="class", examples=["bad"])
    """Count the rows of this class only. Without it, all rows count."""
    others: bool = False
    """Count the rows of every class but `class`."""
    negate: bool = False
    """Count the rows that lack the pattern."""
    power: int = Field(1, ge=1, le=MAX_POWER)
    """The exponent."""

    def counts(self, label: str) -> bool:
        """Whether this factor counts the rows of a class."""
        if self.label is None:
            return True
        return label != self.label if self.others else label == self.label

    @model_validator(mode="after")
    def _others_of_a_class(self) -> Self:
        if self.others and self.label is None:
            raise ValueError("`others` needs a `class`")
        return self


class Prior(Spec):
    """A pattern's weight before the data is counted: the product or the sum of its items' weights."""

    combine: Literal["product", "sum"] = "product"
    """How the items' weights combine."""
    weights: dict[ItemName, Weight] = Field({}, examples=[{"tea": 2.5}])
    """Weights of single items."""
    default: Weight = 1.0
    """The weight of every other item."""
    rarity: int = Field(0, ge=0, le=MAX_POWER)
    """Multiply each item's weight by (1 − its frequency) to this power."""
    damping: int = Field(0, ge=0, le=4 * MAX_POWER)
    """Divide each item's weight by its frequency to the power `damping`/4. At 4, a product prior gives lift."""


class Product(Spec):
    """P(F) ∝ prior(F) · Π factor(F)."""

    factors: list[Factor] = Field(min_length=1, max_length=2 * MAX_POWER)
    """At least one must be positive, that is, not negated."""
    prior: Prior = Prior()
    """Uniform unless given."""

    def favoured_classes(self, classes: Iterable[str]) -> set[str]:
        """The classes whose rows raise a pattern's weight most. There are none if all count alike.

        >>> Product.parse({"factors": [{}, {"class": "b", "negate": True}]}).favoured_classes("abc") == {"a", "c"}
        True
        """
        powers = {
            label: sum(-one.power if one.negate else one.power for one in self.factors if one.counts(label))
            for label in classes
        }
        highest = max(powers.values(), default=0)
        favoured = {label for label, power in powers.items() if power == highest}
        return favoured if len(favoured) < len(powers) else set()

    @model_validator(mode="after")
    def _powers_in_range(self) -> Self:
        if not 1 <= sum(factor.power for factor in self.factors if not factor.negate) <= MAX_POWER:
            raise ValueError(f"the powers of the factors that are not negated must sum to 1 to {MAX_POWER}")
        return self


class Purpose(NamedTuple):
    """What a sample was drawn for. A list that is made of it keeps to that."""

    classes: tuple[str, ...] = ()
    """The classes whose rows it favours. A sample that shuns one class favours all the others."""
    is_partly_for_classes: bool = False
    """Whether only some components of a mixture favour them."""
    is_surprise: bool = False
    """Whether it favours items that come together more often than by chance."""


#: By whether the prior is a sum, and by its rarity.
_KINDS = {
    (False, 0): "Patterns that many rows share.",
    (True, 0): "Patterns that fill much of the data, by being long or by being in many rows.",
    (False, 1): "Patterns that many rows share, made of items that are not everywhere.",
}
#: By the total power of the positive factors, from 1.
_LEANINGS = (
    "It barely favours the frequent ones, so on wide data most are long and rare.",
    "It leans towards the frequent ones.",
    "It leans firmly towards the frequent ones.",
    "It keeps to the most frequent ones, so expect repeats.",
)


class Named(NamedTuple):
    """A distribution by name: frq^`frq` · frq₊^`positive` · (1 − frq₋)^`negative` · prior."""

    meaning: str
    frq: int = 0
    positive: int = 0
    negative: int = 0
    prior: Prior = Prior()
    constraints: Constraints = Constraints()

    @property
    def supervised(self) -> bool:
        return self.positive > 0

    @property
    def explanation(self) -> str:
        """What its patterns are like, for someone who has not read the paper."""
        if self.prior.damping:
            return "Items that turn up together far more often than chance would have it."
        about = (
            "Patterns that mark one class: usual in it, and unusual in the others."
            if self.supervised
            else _KINDS[self.prior.combine == "sum", self.prior.rarity]
        )
        if self.constraints.max_length:
            return about.replace("Patterns", "Short patterns")
        return f"{about} {_LEANINGS[self.frq + self.positive - 1]}"

    def constraints_for(self, n_rows: int) -> Constraints:
        """A name's own minimum support is meant for 1,000 to 100,000 rows, and scales with fewer or more."""
        floor = self.constraints.min_support
        if floor == 1:
            return self.constraints
        for_few_rows = -(-floor * n_rows // 1000)
        for_many_rows = max(floor, floor * n_rows // 100_000)
        return self.constraints.model_copy(update={"min_support": min(for_few_rows, for_many_rows)})

    def product(self, positive_class: str | None) -> Product:
        factors: list[dict[str, object]] = [
            {"class": positive_class, "power": self.positive},
            {"power": self.frq},
            {"class": positive_class, "power": self.negative, "others": True, "negate": True},
        ]
        return Product(
            factors=[Factor.model_validate(factor) for factor in factors if factor["power"]], prior=self.prior
        )


_AREA, _RARE = Prior(combine="sum"), Prior(rarity=1)
_DSCR = "Frequency in the positive class × (1 − frequency in the other classes)"

NAMED: dict[str, Named] = {
    "common": Named(
        "Short patterns that many rows share: frequency, on 2 to 3 items in ten rows or more.",
        frq=1,
        constraints=Constraints(max_length=3, min_support=10),
    ),
    "surprising": Named(
        "Items that come together far more often than chance has it: frequency² / Π (frequency of each item)^1.25, "
        "on 2 to 4 items in five rows or more.",
        frq=2,
        prior=Prior(damping=5),
        constraints=Constraints(max_length=4, min_support=5),
    ),
    "discriminative": Named(
        "Patterns of the positive class that other rows lack: frequency in that class² × (1 − frequency in the "
        "others)⁸, on 2 to 4 items.",
        positive=2,
        negative=8,
        constraints=Constraints(max_length=4),
    ),
    "frq": Named("Frequency.", frq=1),
    "frq^2": Named("Frequency squared.", frq=2),
    "frq^3": Named("Frequency cubed.", frq=3),
    "frq^4": Named("Frequency to the fourth power.", frq=4),
    "area": Named("Length × frequency.", frq=1, prior=_AREA),
    "area*frq": Named("Length × frequency².", frq=2, prior=_AREA),
    "area*frq^2": Named("Length × frequency³.", frq=3, prior=_AREA),
    "area*frq^3": Named("Length × frequency⁴.", frq=4, prior=_AREA),
    "rare": Named("Frequency × Π (1 − frequency of each item).", frq=1, prior=_RARE),
    "rare*frq": Named("Frequency² × Π (1 − frequency of each item).", frq=2, prior=_RARE),
    "rare*frq^2": Named("Frequency³ × Π (1 − frequency of each item).", frq=3, prior=_RARE),
    "rare*frq^3": Named("Frequency⁴ × Π (1 − frequency of each item).", frq=4, prior=_RARE),
    "dscr": Named(f"{_DSCR}.", positive=1, negative=1),
    "dscr*frq": Named(f"{_DSCR} × frequency.", frq=1, positive=1, negative=1),
    "dscr*frq^2": Named(f"{_DSCR} × frequency².", frq=2, positive=1, negative=1),
    "dscr*frq+": Named(f"{_DSCR} × frequency in the positive class.", positive=2, negative=1),
    "dscr*frq+^2": Named(f"{_DSCR} × frequency in the positive class squared.", positive=3, negative=1),
}
