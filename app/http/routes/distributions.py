"""/v1/distributions"""

from fastapi import APIRouter
from pydantic import Field

from patternwell.specs.base import Spec
from patternwell.specs.distributions import NAMED, Constraints

router = APIRouter(tags=["samples"])


class Distribution(Spec):
    name: str = Field(examples=["frq^2"])
    """The value for `distribution`."""
    meaning: str = Field(examples=["Frequency squared."])
    """What a pattern's probability is proportional to."""
    explanation: str = Field(examples=["Short patterns that many rows share."])
    """What its patterns are like, in plain words."""
    supervised: bool
    """Whether it needs class labels."""
    constraints: Constraints
    """Its own constraints, which a request can override."""


class Distributions(Spec):
    distributions: list[Distribution]
    """Those named for a task, then the paper's 17."""


@router.get("/v1/distributions")
async def list_distributions() -> Distributions:
    """The names that `distribution` takes, with their meaning."""
    return Distributions(
        distributions=[
            Distribution(
                name=name,
                meaning=named.meaning,
                explanation=named.explanation,
                supervised=named.supervised,
                constraints=named.constraints,
            )
            for name, named in NAMED.items()
        ]
    )
