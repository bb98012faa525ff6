"""What a plan says of each column of a table."""

from typing import NamedTuple

from patternwell.data.tables.table import Table
from patternwell.errors import InvalidSpec
from patternwell.specs.datasets import ALL_COLUMNS, ReadSpec


class Roles(NamedTuple):
    target: str | None
    weight: str | None
    ignored: set[str]
    features: list[str]  # all other columns, in the table's order
    types: dict[str, str]  # of the columns that `types` names
    other_type: str | None  # of those that it does not name
    cuts: dict[str, list[float]]

    def type_of(self, name: str) -> str | None:
        return self.types.get(name, self.other_type)


def roles_of(table: Table, plan: ReadSpec) -> Roles:
    target = None if plan.target is None else table.find(plan.target, "target")
    weight = None if plan.weight is None else table.find(plan.weight, "weight")
    if weight is not None and weight == target:
        raise InvalidSpec("The target cannot also be the weight.", param="weight")
    ignored = set(table.find_all(plan.ignore, "ignore"))
    features = [name for name in table.names if name not in ignored and name not in (target, weight)]

    types = {}
    other_type = None
    for entry in plan.types:
        name, _, kind = entry.rpartition(":")
        if name == ALL_COLUMNS and name not in table.names:
            other_type = kind
        else:
            types[table.find(name, "types")] = kind
    cuts = {}
    for entry in plan.cuts:
        name, _, listed = entry.rpartition(":")
        cuts[table.find(name, "cuts")] = [float(cut) for cut in listed.split(",")]
    return Roles(target, weight, ignored, features, types, other_type, cuts)
