"""Reading a file of any format."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from patternwell.data import limits
from patternwell.data.dataset import Dataset
from patternwell.data.readers.baskets import read_baskets
from patternwell.data.readers.fimi import read_fimi
from patternwell.data.readers.json_rows import read_json
from patternwell.data.readers.libsvm import read_libsvm
from patternwell.data.text import as_utf8, decompressed
from patternwell.specs.datasets import ReadSpec

_READERS = {"baskets": read_baskets, "fimi": read_fimi, "json": read_json, "libsvm": read_libsvm}


def read(source: str | os.PathLike[str] | bytes, *, max_bytes: int = limits.MAX_BYTES, **options: Any) -> Dataset:
    """Read a path, or a file's bytes. The options are the fields of `ReadSpec`."""
    spec, notes = ReadSpec.parse(options), list[str]()
    data = source if isinstance(source, bytes) else Path(source).read_bytes()
    text = as_utf8(decompressed(data, notes, max_bytes), spec.encoding, notes)
    name = _recognise(text[: 2**16]) if spec.format == "auto" else spec.format
    return replace(_READERS[name](text, spec, notes), format=name, notes=tuple(notes))


def _recognise(start: bytes) -> str:
    if start.lstrip().startswith((b"{", b"[")):
        return "json"
    if re.search(rb"(?m)^\S+ \d+:\S", start):
        return "libsvm"
    return "fimi" if re.match(rb"([#%@].*\n|\s)*+[\d \t]+\n", start) and b"," not in start else "baskets"
