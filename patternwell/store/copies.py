"""Datasets as files on this machine, for its runners to map. From S3 they are copies, kept within a budget."""

import os
from contextlib import suppress
from pathlib import Path

from patternwell.errors import NotFound
from patternwell.store.blobs import Blobs

DATASET_FILE = "dataset.npz"


class Copies:
    def __init__(self, blobs: Blobs, max_bytes: int) -> None:
        self._blobs, self._max_bytes, self._folder = blobs, max_bytes, blobs.data_dir / "copies"
        self._paths: dict[str, Path] = {}

    def dataset(self, id: str) -> Path:
        with suppress(FileNotFoundError):
            if (record := self._blobs.read("datasets", id)) and record.files:
                self._folder.mkdir(exist_ok=True)
                self._paths[id] = self._blobs.bucket.fetch(f"{record.files}/{DATASET_FILE}", self._folder / id)
                if not self._blobs.bucket.local:
                    os.utime(self._paths[id])
                return self._paths[id]
        raise NotFound("The dataset has been deleted.", param="dataset")

    def holds(self, id: str) -> bool:
        """Whether the file that `dataset` gave is still there."""
        if not (there := self._paths[id].exists()):
            del self._paths[id]
        return there

    def sweep(self) -> None:
        """Drop the copies of deleted datasets, and past the budget those fetched longest ago, but for the last."""
        used = 0
        with suppress(FileNotFoundError):  # another worker is sweeping
            for path in sorted(self._folder.glob("*"), key=os.path.getmtime, reverse=True):
                size = path.stat().st_size
                if (used and used + size > self._max_bytes) or not self._blobs.exists("datasets", path.name):
                    path.unlink()
                else:
                    used += size
