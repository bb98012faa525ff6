"""What a request for any kind of job may say."""

from pydantic import Field

from patternwell.specs.base import Spec


class JobOptions(Spec):
    """These do not change a job's id."""

    name: str | None = Field(None, max_length=200, examples=["march"])
    """A name for display."""
    time_limit: float | None = Field(None, gt=0, examples=[60])
    """Seconds that the job may run. The server's own limit is the default and the most."""
