"""A dataset as one file: an uncompressed NumPy archive, with no pickle in it.

Its arrays are aligned, so that they can be mapped. Processes that load the same file then share its memory.
"""

import math
import mmap
import struct
from dataclasses import fields
from pathlib import Path
from typing import Any
from zipfile import ZipFile, ZipInfo

import numpy as np
import orjson

from patternwell.data.dataset import Dataset
from patternwell.data.graphs import Graphs
from patternwell.data.raw_values import RawValues, Subject
from patternwell.data.sequences import Sequences
from patternwell.data.target import Target
from patternwell.specs.columns import Column
from patternwell.specs.datasets import LeftOut

_KINDS: dict[str, type[Dataset]] = {kind.kind: kind for kind in (Dataset, Graphs, Sequences)}
#: A zip member starts with 30 bytes, its name and its extra fields, of which zip64's takes 20 and padding at least 4.
_HEADER, _ZIP64, _PADDING_ID, _ALIGNMENT = 30, 20, 0xD935, 64


def save(dataset: Dataset, path: Path) -> None:
    """Each field that is an array goes under its own name, and the others into the JSON text `about`."""
    stored: dict[str, Any] = {field.name: getattr(dataset, field.name) for field in fields(dataset)}
    stored |= {"kind": dataset.kind, "columns": [column.model_dump() for column in dataset.columns]}
    stored["left_out"] = dataset.left_out.model_dump()
    if target := dataset.target:
        stored |= {"target": target.name, "target_levels": target.levels, "target_codes": target.codes}
    if raw := dataset.raw:
        subjects = [list(subject) for subject in raw.subjects]
        stored |= {"raw": {"subjects": subjects, "levels": list(raw.levels.items())}, "raw_values": raw.values}
    arrays: dict[str, Any] = {name: stored.pop(name) for name in list(stored) if isinstance(stored[name], np.ndarray)}
    with path.open("wb") as file, ZipFile(file, "w") as archive:
        for name, array in (arrays | {"about": np.frombuffer(orjson.dumps(stored), np.uint8)}).items():
            member = ZipInfo(f"{name}.npy")
            gap = -(file.tell() + _HEADER + len(member.filename) + 4 + _ZIP64) % _ALIGNMENT
            member.extra = struct.pack("<HH", _PADDING_ID, gap) + bytes(gap)
            with archive.open(member, "w", force_zip64=True) as entry:
                np.lib.format.write_array(entry, array, (1, 0), allow_pickle=False)


def _mapped(path: Path) -> dict[str, Any]:
    """Copy-on-write, as numba would compile each kernel again for read-only arrays."""
    arrays = {}
    with path.open("rb") as file, ZipFile(file) as archive:
        pages = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        for member in archive.infolist():
            start = member.header_offset + _HEADER
            file.seek(start + sum(struct.unpack_from("<HH", pages, start - 4)))
            np.lib.format.read_magic(file)
            shape, by_column, dtype = np.lib.format.read_array_header_1_0(file)
            array = np.frombuffer(pages, dtype, math.prod(shape), file.tell()).reshape(
                shape, order="F" if by_column else "C"
            )
            arrays[member.filename.removesuffix(".npy")] = np.require(array, requirements="A")
    return arrays


def load(path: Path) -> Dataset:
    stored = _mapped(path)
    about = orjson.loads(stored.pop("about").tobytes())
    stored |= {name: tuple(value) if isinstance(value, list) else value for name, value in about.items()}
    stored["columns"] = tuple(Column(**column) for column in stored["columns"])
    stored["left_out"] = LeftOut(**stored.get("left_out", {}))
    if stored["target"] is not None:
        stored["target"] = Target(stored["target"], stored.pop("target_levels"), stored.pop("target_codes"))
    if raw := stored.get("raw"):
        subjects = tuple(Subject(*subject) for subject in raw["subjects"])
        levels = {line: tuple(names) for line, names in raw["levels"]}
        stored["raw"] = RawValues(subjects, stored.pop("raw_values"), levels)
    return _KINDS[stored.pop("kind")](**stored)
