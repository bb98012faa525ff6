"""The values of a category, which are called its levels."""

import re
from decimal import Decimal

from patternwell.specs.base import JsonObject

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+|\d+,0)([eE][-+]?\d{1,3})?")
_TRUTHS = {"true": Decimal(1), "false": Decimal(0)}


def value_of_level(text: str) -> Decimal | None:
    """The number that it spells, if any: 2, 2.0 and 02 spell the same, and so do true and 1."""
    return Decimal(text.replace(",", ".")) if _NUMBER.fullmatch(text) else _TRUTHS.get(text)


def known_levels(encoding: JsonObject) -> dict[str, set[str]]:
    """The values that each category had in training, from `Dataset.encoding`."""
    levels: dict[str, set[str]] = {
        column["name"]: set() for column in encoding["columns"] if column["type"] == "category"
    }
    for item in encoding["items"] if levels else ():
        at = item.find("=")
        while at >= 0:  # a name may hold the sign too
            if item[:at] in levels:
                levels[item[:at]].add(item[at + 1 :])
            at = item.find("=", at + 1)
    return levels | {name: set(own) for name, own in encoding.get("levels", {}).items()}
