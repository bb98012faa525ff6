"""What to sample: a distribution with its constraints, a seed and a size."""

import secrets
from collections.abc import Callable
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import AfterValidator, BaseModel, Discriminator, Field, Tag

from patternwell.errors import InvalidSpec
from patternwell.specs.base import MAX_SAFE_INTEGER, Label, Seed, Spec
from patternwell.specs.datasets import DatasetInfo, TargetInfo
from patternwell.specs.distributions import NAMED, Constraints, Factor, Prior, Product, Purpose
from patternwell.specs.languages import require_capability

#: Part of every sample's and stream's id. Whatever changes a seeded draw needs a new version.
SAMPLER_VERSION = 1
MAX_SAMPLE_SIZE = 10_000_000
#: From this many entries on, a plan of cells outgrows the default memory limit. Up to this length, rows can be counted.
#: They choose the default method, so changing either changes seeded streams.
_COUNTED_ENTRIES = 2**25
_COUNTED_ROW = 16

MethodName = Literal["cftp", "cftp_paper", "enumerate", "counted"]


def _known(name: str) -> str:
    if name not in NAMED:
        raise ValueError(f"there is no distribution {name!r}; the names are {', '.join(NAMED)}")
    return name


def _shape(value: object) -> str:
    fields = type(value).model_fields if isinstance(value, BaseModel) else value
    if not isinstance(fields, dict):
        return "<name>"
    return "<mixture>" if "mixture" in fields else "<product>"


_Name = Annotated[str, AfterValidator(_known), Tag("<name>")]
_Product = Annotated[Product, Tag("<product>")]


class Component(Spec):
    """One distribution of a mixture."""

    distribution: Annotated[
        _Name | _Product,
        Discriminator(_shape, custom_error_type="nested", custom_error_message="mixtures do not nest"),
    ]
    """A name or an object, but not another mixture."""
    weight: float = Field(1.0, gt=0, le=1e30)
    """This component's share of the draws, relative to the others."""
    constraints: Constraints = Constraints()
    """Constraints on this component, on top of the request's."""


class Mixture(Spec):
    """Each draw picks a component by weight and then follows it."""

    mixture: list[Component] = Field(min_length=1, max_length=16)
    """The components."""


class Part(NamedTuple):
    """A distribution in full. `weight` is as in `Component`."""

    weight: float
    product: Product
    constraints: Constraints


class _MethodLimit(NamedTuple):
    allows: Callable[[list[Part], DatasetInfo], bool]
    description: str


def _countable(parts: list[Part], info: DatasetInfo) -> bool:
    return info.max_row_length <= _COUNTED_ROW and all(
        part.product.prior == Prior(combine=part.product.prior.combine)
        and all(factor == Factor(power=factor.power) for factor in part.product.factors)
        and not (part.constraints.include or part.constraints.exclude)
        for part in parts
    )


#: The methods that take only some requests. They stand here so that the API can refuse the others without numba.
_METHOD_LIMITS: dict[MethodName, _MethodLimit] = {
    "counted": _MethodLimit(
        _countable, f"rows of up to {_COUNTED_ROW} items, and powers of frequency or area with no include or exclude"
    )
}


class DistributionSpec(Spec):
    """The probability of every pattern, and the way to draw by it."""

    distribution: Annotated[_Name | _Product | Annotated[Mixture, Tag("<mixture>")], Discriminator(_shape)] = Field(
        "common", examples=["area*frq^2"]
    )
    """A name from `GET /v1/distributions`, a product of factors, or a mixture."""
    constraints: Constraints = Constraints()
    """Fields left out keep the distribution's own defaults."""
    positive_class: Label | None = None
    """The class that a supervised name favours. Of two classes: 1, true or yes, else the rarer."""
    method: MethodName = "cftp"
    """Step 1: CFTP on a plan of cells, CFTP on the paper's proposal, or a list of all tuples of rows. `counted` is
    for very many short rows, and the default there."""
    normaliser: bool = False
    """Also estimate the normaliser, and give each pattern its `log_probability`. The draws stay the same."""

    def resolved(self, info: DatasetInfo) -> Self:
        """This spec with every default filled in for one dataset. Resolving again changes nothing."""
        require_capability(info, "samples")
        if isinstance(self.distribution, Mixture):
            components = [self._resolved_component(component, info) for component in self.distribution.mixture]
            distribution: str | Product | Mixture = Mixture(mixture=components)
            constraints = self.constraints.over(Constraints())
        else:
            distribution = _with_classes(self.distribution, info)
            constraints = self.constraints.over(_own_constraints(self.distribution, info))
        positive = self._resolved_positive_class(info)
        spec = self.model_copy(
            update={"distribution": distribution, "constraints": constraints, "positive_class": positive}
        )
        return spec.model_copy(update={"method": self._resolved_method(spec.parts(), info)})

    def _resolved_component(self, component: Component, info: DatasetInfo) -> Component:
        defaults = self.constraints.over(_own_constraints(component.distribution, info))
        return Component(
            distribution=_with_classes(component.distribution, info),
            weight=component.weight,
            constraints=component.constraints.over(defaults),
        )

    def _resolved_positive_class(self, info: DatasetInfo) -> str | None:
        if isinstance(self.distribution, Mixture):
            singles = [component.distribution for component in self.distribution.mixture]
        else:
            singles = [self.distribution]
        supervised = any(isinstance(one, str) and NAMED[one].supervised for one in singles)
        if self.positive_class is None and not supervised:
            return None
        param = "positive_class" if self.positive_class else "distribution"
        return _target(info, param).positive_class(self.positive_class)

    def _resolved_method(self, parts: list[Part], info: DatasetInfo) -> MethodName:
        if "method" not in self.model_fields_set:
            return "counted" if info.n_entries >= _COUNTED_ENTRIES and _countable(parts, info) else self.method
        limit = _METHOD_LIMITS.get(self.method)
        if limit and not limit.allows(parts, info):
            raise InvalidSpec(f"{self.method} takes {limit.description}. Use cftp.", param="method")
        return self.method

    def common_constraints(self) -> Constraints:
        """What every pattern of a resolved spec satisfies, whichever component it comes from."""
        each = [part.constraints for part in self.parts()]
        max_lengths = [one.max_length for one in each if one.max_length]
        return Constraints(
            min_length=min(one.min_length for one in each),
            max_length=max(max_lengths) if len(max_lengths) == len(each) else None,
            min_support=min(one.min_support for one in each),
            min_frequency=min(one.min_frequency for one in each),
            include=sorted(set.intersection(*(set(one.include) for one in each))),
            exclude=sorted(set.intersection(*(set(one.exclude) for one in each))),
        )

    def purpose(self, info: DatasetInfo) -> Purpose:
        """What a resolved spec asks for. If no factor favours a class, `positive_class` still names one."""
        classes = list(info.target.classes or ()) if info.target else []
        products = [part.product for part in self.parts()]
        each = [product.favoured_classes(classes) for product in products]
        favoured = {label for one in each for label in one} or {self.positive_class or ""}
        is_one_sided = not favoured.issuperset(classes)
        return Purpose(
            classes=tuple(label for label in classes if label in favoured and is_one_sided),
            is_partly_for_classes=any(each) and not all(each),
            is_surprise=all(product.prior.damping for product in products),
        )

    def uses_labels(self) -> bool:
        """Whether the rows' classes bear on what a resolved spec draws."""
        return any(factor.label is not None for part in self.parts() for factor in part.product.factors)

    def parts(self) -> list[Part]:
        """The components of a resolved spec. Only a mixture has several."""

        def product(one: str | Product) -> Product:
            return NAMED[one].product(self.positive_class) if isinstance(one, str) else one

        if not isinstance(self.distribution, Mixture):
            return [Part(1.0, product(self.distribution), self.constraints)]
        return [
            Part(one.weight, product(one.distribution), one.constraints.meet(self.constraints))
            for one in self.distribution.mixture
        ]


class StreamSpec(DistributionSpec):
    """An endless, replayable sequence of independent draws."""

    seed: Seed | None = Field(None, examples=[42])
    """Equal seeds give equal patterns. Without one, a new seed is picked and returned."""

    def resolved(self, info: DatasetInfo) -> Self:
        seed = secrets.randbelow(MAX_SAFE_INTEGER + 1) if self.seed is None else self.seed
        return super().resolved(info).model_copy(update={"seed": seed})


class SampleSpec(StreamSpec):
    """The first `n` patterns of a stream."""

    n: int | None = Field(None, ge=1, le=MAX_SAMPLE_SIZE, examples=[1000])
    """The number of draws. By default the paper's k(D), and 100 at least."""

    def resolved(self, info: DatasetInfo) -> Self:
        return super().resolved(info).model_copy(update={"n": self.n or max(100, paper_sample_size(info))})


def paper_sample_size(info: DatasetInfo) -> int:
    """Eq. 13, k(D) = ⌊log2(rows) · ⌊mean row length⌋⌋, in integers so that no CPU rounds it differently."""
    rows = max(info.n_rows, 1)
    return int(rows ** (info.n_entries // rows)).bit_length() - 1


def _own_constraints(distribution: str | Product, info: DatasetInfo) -> Constraints:
    return NAMED[distribution].constraints_for(info.n_rows) if isinstance(distribution, str) else Constraints()


def _target(info: DatasetInfo, param: str) -> TargetInfo:
    if info.target is None:
        raise InvalidSpec("This needs class labels, and the dataset has no target.", param=param)
    return info.target


def _with_classes(distribution: str | Product, info: DatasetInfo) -> str | Product:
    """Spell each factor's class as the dataset does."""
    if isinstance(distribution, str):
        return distribution
    factors = list(distribution.factors)
    for at, factor in enumerate(factors):
        if factor.label is not None:
            param = f"distribution.factors.{at}.class"
            factors[at] = factor.model_copy(update={"label": _target(info, param).find_class(factor.label, param)})
    return distribution.model_copy(update={"factors": factors})
