"""One value in several spellings: 2, 2.0 and 02, or true and 1."""

import re
from collections import defaultdict
from collections.abc import Collection
from decimal import Decimal

from patternwell.data.tables.encoding import Coded
from patternwell.specs.base import JsonObject

_WHOLE = re.compile(r"(-?\d+)(?:[.,]0)?")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+|\d+,0)([eE][-+]?\d{1,3})?")
_TRUTHS = {"true": Decimal(1), "false": Decimal(0)}


def as_whole_codes(texts: Coded) -> Coded:
    """pandas writes the code 2 as 2.0 once its column has a blank."""
    if not all(map(_WHOLE.fullmatch, texts.present)):
        return texts
    return texts._replace(values=[text and _WHOLE.sub(r"\1", text) for text in texts.values])


def as_known(texts: Coded, known: Collection[str]) -> Coded:
    """A new text becomes the known one of the same value, if there is exactly one."""
    new = {text: value for text in texts.present if text not in known and (value := _value(text)) is not None}
    if not new:
        return texts
    by_value = defaultdict(list)
    for level in known:
        by_value[_value(level)].append(level)
    respelt = {text: by_value[value][0] for text, value in new.items() if len(by_value[value]) == 1}
    return texts._replace(values=[text and respelt.get(text, text) for text in texts.values])


def _value(text: str) -> Decimal | None:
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
