"""Recent datasets and samplers, which a runner keeps loaded between tasks."""

import gc
import time
from collections import OrderedDict
from functools import partial
from typing import NamedTuple

import orjson

from patternwell.data import archive
from patternwell.data.dataset import Dataset
from patternwell.errors import NotFound
from patternwell.sampling.sampler import Sampler
from patternwell.specs.sampling import DistributionSpec
from patternwell.store.copies import Copies
from patternwell.store.jobs import Jobs

_MAX_SAMPLERS = 8


class _SamplerKey(NamedTuple):
    dataset: str
    spec: bytes


class RunnerCache:
    """Samplers grow as they are used, so sizes are taken by `trim`, between tasks, and not when an entry is added."""

    def __init__(self, jobs: Jobs, copies: Copies, max_bytes: int) -> None:
        self._jobs = jobs
        self._copies = copies
        self._max_bytes = max_bytes
        self._last_checked = 0.0
        # In both, the least recently used entry comes first.
        self._datasets: OrderedDict[str, Dataset] = OrderedDict()
        self._samplers: OrderedDict[_SamplerKey, Sampler] = OrderedDict()

    def dataset(self, id: str) -> Dataset:
        if id not in self._datasets:
            try:
                self._datasets[id] = archive.load(self._copies.dataset(id))
            except FileNotFoundError:
                raise NotFound("The dataset has been deleted.", param="dataset") from None
        self._datasets.move_to_end(id)
        return self._datasets[id]

    def replace_dataset(self, id: str, dataset: Dataset) -> Dataset:
        self._datasets[id] = dataset
        return dataset

    def sampler(self, dataset_id: str, spec: DistributionSpec) -> Sampler:
        dataset = self.dataset(dataset_id)
        spec = DistributionSpec.taken_from(spec)  # one sampler serves every seed and size
        key = _SamplerKey(dataset_id, orjson.dumps(spec.model_dump(), option=orjson.OPT_SORT_KEYS))
        if key not in self._samplers:
            self._samplers[key] = Sampler(dataset, spec, partial(self._jobs.cache.plan, dataset_id))
        self._samplers.move_to_end(key)
        return self._samplers[key]

    def trim(self, check_every: float) -> None:
        """Drop the least recently used entries that exceed the budget. The latest dataset and sampler always stay.

        Every `check_every` seconds, also drop deleted datasets, since a mapped file keeps its place on the disk.
        """
        while len(self._samplers) > 1 and (len(self._samplers) > _MAX_SAMPLERS or self._is_over_budget()):
            self._samplers.popitem(last=False)
        while len(self._datasets) > 1 and self._is_over_budget():
            self._drop_dataset(next(iter(self._datasets)))
        if time.monotonic() >= self._last_checked + check_every:
            self._last_checked = time.monotonic()
            for id in list(self._datasets):
                if not self._copies.holds(id):
                    self._drop_dataset(id)

    def _drop_dataset(self, id: str) -> None:
        del self._datasets[id]
        for key in list(self._samplers):
            if key.dataset == id:
                del self._samplers[key]
        gc.collect()

    def _is_over_budget(self) -> bool:
        """A dataset counts three times, for its names and its index, and 1 MB at least."""
        datasets = sum(2**20 + 3 * dataset.nbytes for dataset in self._datasets.values())
        samplers = sum(sampler.nbytes for sampler in self._samplers.values())
        return datasets + samplers > self._max_bytes
