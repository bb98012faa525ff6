"""Which encoding a text has. chardet decides."""

import io
import re
from contextlib import suppress
from itertools import islice

from patternwell.errors import InvalidFile, ambiguous, reading
from patternwell.specs.datasets import ReadSpec

#: Python's name of each encoding that is read unasked, and its name in a plan, which needs none for UTF-8.
_READ = {
    "utf-8": None,
    "utf-8-sig": None,
    "utf-16": "UTF-16",
    "utf-16-le": "UTF-16-LE",
    "utf-16-be": "UTF-16-BE",
    "cp1252": "Windows-1252",
}
#: A file of data holds too few words to tell these apart with certainty, so the user is asked.
_ASKED = {"cp1251": "Windows-1251", "cp932": "cp932", "gb18030": "GB18030", "cp949": "cp949"}

_BLOCK = re.compile(rb"(?s).{1,16384}[^,;\t\r\n]*")
_SAMPLED_BLOCKS = 8


def plan_encoding(data: bytes, plan: ReadSpec) -> ReadSpec:
    if plan.encoding or data.isascii():
        return plan
    import chardet

    sample = _sample(data)
    found = chardet.detect(sample, max_bytes=len(sample), include_encodings=[*_READ, *_ASKED], compat_names=False)
    if found["encoding"] in _READ:
        return plan.but(encoding=_READ[found["encoding"]])
    raise _question(data, _ASKED.get(found["encoding"] or ""))


def _sample(data: bytes) -> bytes:
    """The distinct cells that are not ASCII. The others say nothing, and would outweigh a few words."""
    if b"\0" in data:  # UTF-16 cannot be cut at single bytes
        return data[: 2**16]
    blocks = (found[0] for found in _BLOCK.finditer(data) if not found[0].isascii())
    cells = re.split(rb"[,;\t\r\n]", b",".join(islice(blocks, _SAMPLED_BLOCKS)))
    return b",%b," % b",".join(dict.fromkeys(cell for cell in cells if not cell.isascii()))


def _question(data: bytes, likely: str | None) -> InvalidFile:
    """Show the first line that is not ASCII in each encoding that the file is valid in."""
    line, written = next((number, line) for number, line in enumerate(io.BytesIO(data), 1) if not line.isascii())
    readings = []
    for name in dict.fromkeys([likely, "Windows-1252", *_ASKED.values()] if likely else []):
        with suppress(UnicodeError):
            data.decode(name)
            shown = written.decode(name).strip()[:40]
            readings.append(reading(f"text in which that line starts {shown!r}", encoding=name))
    if not readings:
        return InvalidFile("The file is not UTF-8, UTF-16 or Windows-1252 text. Set `encoding`.", param="encoding")
    return ambiguous(f"Line {line} is not UTF-8, so the file needs its `encoding`.", *readings, line=line)
