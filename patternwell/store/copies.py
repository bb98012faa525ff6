"""Datasets as files on this machine, for its runners to map. From S3 they are copies, kept within a budget."""

import os
from contextlib import suppress
from pathlib import Path

from patternwell.errors import NotFound
from patternwell.store.blobs import Blobs
from patternwell.store.kinds import DATASETS

DATASET_FILE = "dataset.npz"


class Copies:
    def __init__(self, blobs: Blobs, max_bytes: int) -> None:
        self._blobs = blobs
        self._max_bytes = max_bytes
        self._folder = blobs.data_dir / "copies"
        self._paths: dict[str, Path] = {}

    def dataset(self, id: str) -> Path:
        with suppress(FileNotFoundError):
            record = self._blobs.read(DATASETS.name, id)
            if record and record.files:
                self._folder.mkdir(exist_ok=True)
                self._paths[id] = self._blobs.bucket.fetch(f"{record.files}/{DATASET_FILE}", self._folder / id)
                if not self._blobs.bucket.local:
                    os.utime(self._paths[id])
                return self._paths[id]
        raise NotFound("The dataset has been deleted.", param="dataset")

    def holds(self, id: str) -> bool:
        """Whether the file that `dataset` gave is still there."""
        if self._paths[id].exists():
            return True
        del self._paths[id]
        return False

    def sweep(self) -> None:
        """Drop the copies of deleted datasets, and the oldest copies past the budget. The newest may exceed it."""
        used = 0
        with suppress(FileNotFoundError):  # another worker is sweeping
            for path in sorted(self._folder.glob("*"), key=os.path.getmtime, reverse=True):
                size = path.stat().st_size
                over_budget = used > 0 and used + size > self._max_bytes
                if over_budget or not self._blobs.exists(DATASETS.name, path.name):
                    path.unlink()
                else:
                    used += size
