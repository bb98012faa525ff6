"""What a record keeps so that its patterns can be drawn again bit for bit, or else not at all."""

from pydantic import BaseModel

from patternwell.errors import CannotReplay
from patternwell.specs.base import JsonObject
from patternwell.specs.sampling import SAMPLER_VERSION, DistributionSpec
from patternwell.store.ids import SAMPLE_FIELDS, hashed_form

_ADVICE = (
    "The same seed would give other patterns, so none are drawn. Stored samples can still be read. "
    "Use the release that made it, or delete it and repeat its request to get this release's patterns."
)


class Replay(BaseModel):
    """What decides the draws, besides the dataset and the seed. The defaults describe a record that has none."""

    sampler_version: int = 1
    distribution: list[JsonObject] | None = None
    """Each component in full, with no names, since a later release could give a name another meaning."""

    @classmethod
    def of(cls, spec: DistributionSpec) -> "Replay":
        """How this release draws by a resolved spec."""
        # Written as in an id, so that a new optional field makes no mismatch.
        components = [
            {
                "weight": weight,
                "distribution": hashed_form(product, SAMPLE_FIELDS["distribution"]),
                "constraints": hashed_form(constraints, SAMPLE_FIELDS["constraints"]),
            }
            for weight, product, constraints in spec.parts()
        ]
        return cls(sampler_version=SAMPLER_VERSION, distribution=components)


def check_replay(stored: Replay | None, spec: DistributionSpec) -> None:
    """Raise `CannotReplay` unless this release draws by `spec` as the release that stored the record did."""
    stored = stored or Replay()
    if stored.sampler_version != SAMPLER_VERSION:
        raise CannotReplay(
            f"This sample or stream was made for version {stored.sampler_version} of the sampler, "
            f"and this worker has version {SAMPLER_VERSION}. {_ADVICE}"
        )
    if stored.distribution is not None and stored.distribution != Replay.of(spec).distribution:
        raise CannotReplay(
            f"The distribution of this sample or stream means something else now than when it was made. {_ADVICE}"
        )
