"""Recent datasets and samplers, kept loaded between jobs."""

import gc
import time
from collections import OrderedDict
from functools import partial
from typing import Any

import orjson

from patternwell.data import archive
from patternwell.data.dataset import Dataset
from patternwell.errors import NotFound
from patternwell.sampling.sampler import Sampler
from patternwell.specs.sampling import DistributionSpec
from patternwell.store.copies import Copies
from patternwell.store.jobs import Jobs

_MAX_SAMPLERS = 8


class Shelf:
    def __init__(self, jobs: Jobs, copies: Copies, max_bytes: int) -> None:
        self._jobs, self._copies, self._max_bytes, self._checked = jobs, copies, max_bytes, 0.0
        self._datasets: OrderedDict[str, Dataset] = OrderedDict()
        self._samplers: OrderedDict[tuple[str, bytes], Sampler] = OrderedDict()

    def dataset(self, id: str) -> Dataset:
        if id not in self._datasets:
            try:
                self._datasets[id] = archive.load(self._copies.dataset(id))
            except FileNotFoundError:
                raise NotFound("The dataset has been deleted.", param="dataset") from None
        self._datasets.move_to_end(id)
        return self._datasets[id]

    def sampler(self, spec: dict[str, Any]) -> Sampler:
        dataset, fields = self.dataset(spec["dataset"]), DistributionSpec.pick(spec)
        key = spec["dataset"], orjson.dumps(fields, option=orjson.OPT_SORT_KEYS)
        if key not in self._samplers:
            self._samplers[key] = Sampler(dataset, fields, partial(self._jobs.cache.weights, spec["dataset"]))
        self._samplers.move_to_end(key)
        return self._samplers[key]

    def trim(self, check_every: float) -> None:
        """Drop the least recently used past the budget, but for the last of each. Now and then, drop deleted
        datasets too, as a mapped file keeps its place on the disk.
        """
        while len(self._samplers) > 1 and (len(self._samplers) > _MAX_SAMPLERS or self._size() > self._max_bytes):
            self._samplers.popitem(last=False)
        while len(self._datasets) > 1 and self._size() > self._max_bytes:
            self._drop(next(iter(self._datasets)))
        if time.monotonic() >= self._checked + check_every:
            self._checked = time.monotonic()
            for id in [id for id in self._datasets if not self._copies.holds(id)]:
                self._drop(id)

    def _drop(self, id: str) -> None:
        del self._datasets[id]
        self._samplers = OrderedDict(entry for entry in self._samplers.items() if entry[0][0] != id)
        gc.collect()

    def _size(self) -> int:
        """A dataset counts three times, for its names and its index, and 1 MB at least."""
        datasets = sum(2**20 + 3 * dataset.nbytes for dataset in self._datasets.values())
        return datasets + sum(source.nbytes for sampler in self._samplers.values() for source in sampler.sources)
