"""The options of a model's SQL."""

from typing import Literal

from patternwell.specs.base import Label, Spec

Dialect = Literal["sqlite", "duckdb", "postgres", "mysql"]
Output = Literal["score", "value", "probability"]


class SqlSpec(Spec):
    output: Output | None = None
    """The field of a prediction that the expression gives: `score`, or with several classes and no `label`, `value`."""
    dialect: Dialect = "sqlite"
    """The database that is to run it."""
    label: Label | None = None
    """With several classes, the one whose score or probability is wanted."""
