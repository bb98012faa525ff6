"""A model of a table as one SQL expression over that table's columns.

For each row it gives what `predict` does, or NULL where it cannot read a cell. It never gives another number.
"""

from patternwell.specs.base import JsonObject
from patternwell.specs.sql import SqlSpec


def model_sql(model: JsonObject, spec: SqlSpec) -> str:
    from patternwell.models.sql.scoring import prediction_sql  # sqlglot is a slow import

    return prediction_sql(model, spec)
