"""The Redis cache of plans, with their component weights, and of streams' seeds and specs.

Redis itself must evict nothing, as it also holds the queue. So the cache has its own byte budget and expiry.
While Redis is away, the cache acts as if it were empty.
"""

import io
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import cast
from zipfile import BadZipFile

import numpy as np
from redis import Redis, RedisError

from patternwell.errors import Unavailable
from patternwell.store.blobs import Blobs
from patternwell.store.locks import named_lock
from patternwell.store.task_state import PREFIX

Arrays = Mapping[str, np.ndarray]
EXPIRY_SECONDS = 3600
#: A larger plan is read faster from the blob store, and its entry in Redis only says that it is there.
MAX_INLINE_BYTES = 4 * 2**20
_IN_BLOB_STORE = b"stored"
#: What Redis spends on an entry besides its value.
_ENTRY_BYTES = 512
_ENTRY = f"{PREFIX}cache:"
#: A sorted set of the entries, by when each was last used.
_AGES = f"{PREFIX}cache-ages"
#: A hash of the entries' sizes, with their sum under the empty name.
_SIZES = f"{PREFIX}cache-sizes"

# Replace an entry, or with an empty value delete it, and then drop the oldest entries that exceed the budget.
# Returns the dropped entries whose plans are in the blob store.
_PUT = f"""
local entry, ages, sizes = unpack(KEYS)
local value, size, budget, now = unpack(ARGV)
local in_blob_store = {{}}
local function drop(key)
  local dropped_size = tonumber(redis.call('hget', sizes, key) or 0)
  redis.call('hincrby', sizes, '', 0 - dropped_size)
  redis.call('hdel', sizes, key)
  redis.call('zrem', ages, key)
  redis.call('del', key)
  return dropped_size > {MAX_INLINE_BYTES}
end
if drop(entry) and value == '' then table.insert(in_blob_store, entry) end
if value ~= '' then
  redis.call('set', entry, value, 'ex', {EXPIRY_SECONDS})
  redis.call('zadd', ages, now, entry)
  redis.call('hset', sizes, entry, size)
  redis.call('hincrby', sizes, '', size)
end
while tonumber(redis.call('hget', sizes, '')) > tonumber(budget) do
  local oldest = redis.call('zrange', ages, 0, 0)[1]
  if not oldest then redis.call('del', sizes) break end
  if drop(oldest) then table.insert(in_blob_store, oldest) end
end
return in_blob_store
"""


class Cache:
    def __init__(self, redis: Redis, blobs: Blobs, max_bytes: int) -> None:
        self._redis = redis
        self._blobs = blobs
        self._max_bytes = max_bytes
        self._put_script = redis.register_script(_PUT)

    @property
    def used_bytes(self) -> int:
        return int(self._redis.hget(_SIZES, "") or 0)

    def get(self, key: str) -> bytes | None:
        with suppress(RedisError):
            pipeline = self._redis.pipeline()
            pipeline.getex(_ENTRY + key, ex=EXPIRY_SECONDS)
            pipeline.zadd(_AGES, {_ENTRY + key: time.time()}, xx=True)
            value, _ = pipeline.execute()
            return value
        return None

    def put(self, key: str, value: bytes, size: int | None = None) -> None:
        """Store a value that counts for `size` bytes, and drop the least recently used past the budget."""
        self._replace(key, value, size or len(value), self._max_bytes)

    def forget(self, key: str) -> None:
        self._replace(key, b"", size=0, budget=2**53)

    def forget_plans(self, dataset: str) -> None:
        for entry, _ in self._redis.zscan_iter(_AGES, match=f"{_ENTRY}{dataset}:*", count=1000):
            self.forget(_key_of(entry))

    def sweep(self) -> None:
        """Take expired entries out of the budget, and delete the stored plans that Redis does not know."""
        expired = self._redis.zrangebyscore(_AGES, 0, time.time() - EXPIRY_SECONDS)
        for entry in cast(list[bytes], expired):
            self.forget(_key_of(entry))
        self._blobs.expire("cache", 60, keep=lambda name: bool(self._redis.exists(_ENTRY + name.replace(".", ":"))))

    def plan(self, dataset: str, key: str, build: Callable[[], Arrays]) -> Arrays:
        """A plan from the cache, or else built and put there. A machine's runners build each plan once."""
        key = f"{dataset}:weights:{key}"
        arrays = self._get_arrays(key)
        if arrays is not None:
            return arrays
        with named_lock(self._blobs.data_dir / "lock_plans", key):
            arrays = self._get_arrays(key)  # another runner may have built it meanwhile
            if arrays is None:
                arrays = build()
                self._put_arrays(key, arrays)
        return arrays

    def _replace(self, key: str, value: bytes, size: int, budget: int) -> None:
        with suppress(RedisError):
            dropped = self._put_script([_ENTRY + key, _AGES, _SIZES], [value, size + _ENTRY_BYTES, budget, time.time()])
            for entry in dropped:
                self._blobs.bucket.delete(_blob_key(_key_of(entry)))

    def _get_arrays(self, key: str) -> Arrays | None:
        value = self.get(key)
        if value is None:
            return None
        with suppress(OSError, ValueError, EOFError, BadZipFile, Unavailable):  # a damaged entry is built again
            file = self._blobs.bucket.open(_blob_key(key)) if value == _IN_BLOB_STORE else io.BytesIO(value)
            with file, np.load(file, allow_pickle=False) as arrays:
                return dict(arrays)
        return None

    def _put_arrays(self, key: str, arrays: Arrays) -> None:
        size = sum(array.nbytes for array in arrays.values())
        if size <= min(MAX_INLINE_BYTES, self._max_bytes):
            buffer = io.BytesIO()
            np.savez(buffer, allow_pickle=False, **arrays)
            self.put(key, buffer.getvalue())
        elif size < self._max_bytes:
            with suppress(OSError, Unavailable), self._blobs.scratch.folder() as folder:
                np.savez(folder / "plan.npz", allow_pickle=False, **arrays)
                self._blobs.bucket.put(_blob_key(key), folder / "plan.npz", durable=False)
                self.put(key, _IN_BLOB_STORE, size)


def _key_of(entry: bytes) -> str:
    return entry.decode().removeprefix(_ENTRY)


def _blob_key(key: str) -> str:
    return f"cache/{key.replace(':', '.')}"
