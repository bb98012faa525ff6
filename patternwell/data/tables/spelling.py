"""One value in several spellings: 2, 2.0 and 02, or true and 1."""

import re
from collections import defaultdict
from collections.abc import Collection

from patternwell.data.tables.encoding import Coded
from patternwell.specs.levels import value_of_level

_WHOLE = re.compile(r"(-?\d+)(?:[.,]0)?")


def as_whole_codes(texts: Coded) -> Coded:
    """pandas writes the code 2 as 2.0 once its column has a blank."""
    if not all(map(_WHOLE.fullmatch, texts.present)):
        return texts
    return texts._replace(values=[text and _WHOLE.sub(r"\1", text) for text in texts.values])


def as_known(texts: Coded, known: Collection[str]) -> Coded:
    """A new text becomes the known one of the same value, if there is exactly one."""
    new = {text: value for text in texts.present if text not in known and (value := value_of_level(text)) is not None}
    if not new:
        return texts
    by_value = defaultdict(list)
    for level in known:
        by_value[value_of_level(level)].append(level)
    respelt = {text: by_value[value][0] for text, value in new.items() if len(by_value[value]) == 1}
    return texts._replace(values=[text and respelt.get(text, text) for text in texts.values])
