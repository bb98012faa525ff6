"""What a handler works with."""

from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from patternwell.data import archive, limits
from patternwell.data.dataset import Dataset
from patternwell.sampling.sampler import Sampler
from patternwell.specs.sampling import DistributionSpec
from patternwell.store.errors import NotFound
from patternwell.store.jobs import Jobs
from workers.settings import Settings

DATASET_FILE = "dataset.npz"
_MAX_SAMPLERS = 8


class Shelf:
    """Recent datasets and samplers, kept loaded between jobs."""

    def __init__(self, jobs: Jobs, max_bytes: int) -> None:
        self._jobs, self._max_bytes = jobs, max_bytes
        self._datasets: OrderedDict[str, Dataset] = OrderedDict()
        self._samplers: OrderedDict[tuple[str, str], Sampler] = OrderedDict()

    def dataset(self, id: str) -> Dataset:
        if id not in self._datasets:
            try:
                self.keep(id, archive.load(self._jobs.blobs.folder("datasets", id) / DATASET_FILE))
            except FileNotFoundError:
                raise NotFound("The dataset has been deleted.", param="dataset") from None
        self._datasets.move_to_end(id)
        return self._datasets[id]

    def keep(self, id: str, dataset: Dataset) -> None:
        self._datasets[id] = dataset

    def sampler(self, spec: dict[str, Any]) -> Sampler:
        dataset = self.dataset(spec["dataset"])
        distribution = DistributionSpec.parse(DistributionSpec.pick(spec))
        key = spec["dataset"], distribution.model_dump_json()
        if key not in self._samplers:
            self._samplers[key] = Sampler(dataset, distribution, partial(self._jobs.cache.weights, spec["dataset"]))
        self._samplers.move_to_end(key)
        return self._samplers[key]

    def trim(self) -> None:
        """Drop the least recently used past the budget, but for the last of each."""
        while len(self._samplers) > 1 and (len(self._samplers) > _MAX_SAMPLERS or self._size() > self._max_bytes):
            self._samplers.popitem(last=False)
        while len(self._datasets) > 1 and self._size() > self._max_bytes:
            id, _ = self._datasets.popitem(last=False)
            self._samplers = OrderedDict(entry for entry in self._samplers.items() if entry[0][0] != id)

    def _size(self) -> int:
        """A dataset counts three times, for its names and its index, and 1 MB at least."""
        datasets = sum(2**20 + 3 * dataset.nbytes for dataset in self._datasets.values())
        return datasets + sum(source.nbytes for sampler in self._samplers.values() for source in sampler.sources)


class Context(NamedTuple):
    settings: Settings
    jobs: Jobs
    shelf: Shelf
    folder: Path  # for the files of the result
    report: Callable[[dict[str, Any]], None]

    @property
    def max_file_bytes(self) -> int:
        """Decompressed, a file may be twice the size of the largest upload."""
        return min(2 * self.settings.max_upload_mb * 2**20, limits.MAX_BYTES)
