"""What each kind of data can be asked for, and how its patterns are shown."""

from typing import Any, Literal

from patternwell.errors import InvalidSpec
from patternwell.specs.datasets import DatasetInfo, Kind

#: A pattern as users see it, such as {"text": "tea & jam", "items": ["tea", "jam"]}. The other languages have
#: `sequence` or `graph` in place of `items`.
Description = dict[str, Any]
Capability = Literal["samples", "measures", "collections", "outliers", "fits"]

_CAPABILITIES: dict[Kind, tuple[Capability, ...]] = {
    "itemsets": ("samples", "measures", "collections", "outliers", "fits"),
    "graphs": ("fits",),
    "sequences": ("fits",),
}


def require_capability(info: DatasetInfo, capability: Capability, param: str = "dataset") -> None:
    offered = _CAPABILITIES[info.kind]
    if capability not in offered:
        raise InvalidSpec(f"A dataset of {info.kind} takes {' and '.join(offered)}, but no {capability}.", param=param)
