"""The errors for requests that no pattern, or hardly any, can meet."""

from patternwell.errors import EmptyDistribution, WorkLimit
from patternwell.specs.distributions import Constraints


def loosening(constraints: Constraints) -> str:
    """The constraints that could be to blame when few patterns qualify, or none."""
    loose = Constraints(min_length=1)
    tight = [f"{name} ({value})" for name, value in constraints if value != getattr(loose, name)]
    return " or ".join(tight) or "the distribution"


def check_constraints(constraints: Constraints) -> None:
    """Refuse constraints that contradict each other."""
    if both := sorted(set(constraints.include) & set(constraints.exclude)):
        raise EmptyDistribution(f"{both[0]!r} is both in include and in exclude.", param="constraints.exclude")
    needed = max(constraints.min_length, len(constraints.include))
    if constraints.max_length is not None and constraints.max_length < needed:
        raise EmptyDistribution(
            f"min_length and include ask for {needed} items, and max_length is {constraints.max_length}.",
            param="constraints.max_length",
        )


def no_pattern(constraints: Constraints) -> EmptyDistribution:
    return EmptyDistribution(
        f"No pattern meets the constraints and has a positive weight. Loosen {loosening(constraints)}.",
        param="constraints",
    )


def past_work_limit(position: int, advice: str, *, param: str) -> WorkLimit:
    return WorkLimit(
        f"Pattern {position} was not found within the work limit: nearly every proposal is turned down, and "
        f"perhaps no pattern qualifies. {advice}",
        param=param,
    )


def use_cftp(position: int) -> WorkLimit:
    """The work limit of the paper's own methods."""
    return past_work_limit(position, "The method cftp makes far better proposals.", param="method")
