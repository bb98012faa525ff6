"""When two names of items, columns or classes are the same name."""

import unicodedata
from collections.abc import Collection, Sequence

#: Non-breaking and zero-width spaces, and the full-width forms of ASCII.
_LOOKALIKES = {0xA0: " ", 0x202F: " ", 0x200B: "", 0xFEFF: ""} | {0xFEE0 + code: chr(code) for code in range(33, 127)}
#: The usual spaces around a name.
BLANKS = " \t\n\r\xa0\u3000"


def clean(name: str) -> str:
    """Names that look the same are the same: no spaces around them, accents composed, plain spaces and letters."""
    return (name if name.isascii() else unicodedata.normalize("NFC", name).translate(_LOOKALIKES)).strip()


def name_at(position: str, names: Sequence[str]) -> str | None:
    """Positions count from 1, and -1 is the last."""
    if not position.removeprefix("-").isdecimal() or len(position) > 8 or not 0 < abs(int(position)) <= len(names):
        return None
    return names[int(position) - 1] if int(position) > 0 else names[int(position)]


def match_name(wanted: str, names: Collection[str]) -> str | None:
    if (wanted := clean(wanted)) in names:
        return wanted
    alike = [name for name in names if name.casefold() == wanted.casefold()]
    return alike[0] if len(alike) == 1 else None
