"""When two names of items, columns or classes are the same name."""

import unicodedata

#: Non-breaking and zero-width spaces, and the full-width forms of ASCII.
_LOOKALIKES = {0xA0: " ", 0x202F: " ", 0x200B: "", 0xFEFF: ""} | {0xFEE0 + code: chr(code) for code in range(33, 127)}


def clean(name: str) -> str:
    """Names that look the same are the same: no spaces around them, accents composed, plain spaces and letters."""
    return (name if name.isascii() else unicodedata.normalize("NFC", name).translate(_LOOKALIKES)).strip()
