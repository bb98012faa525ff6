"""The Redis cache of plans, with their component weights, and of streams' seeds and specs.

Redis itself must evict nothing, as it also holds the queue. So the cache has its own byte budget and expiry.
A cache that is down is a cache that is empty.
"""

import fcntl
import io
import time
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any
from zipfile import BadZipFile

import numpy as np
from redis import Redis, RedisError

from patternwell.errors import Unavailable
from patternwell.store.blobs import Blobs
from patternwell.store.board import PREFIX

Arrays = Mapping[str, Any]
EXPIRY_SECONDS = 3600
#: A larger plan is read faster from the blob store, and its entry in Redis only says that it is there.
MAX_INLINE_BYTES = 4 * 2**20
_STORED = b"stored"
#: What Redis spends on an entry besides its value.
_ENTRY_BYTES = 512
_ENTRY, _AGES, _SIZES = f"{PREFIX}cache:", f"{PREFIX}cache-ages", f"{PREFIX}cache-sizes"

# Replace the entry KEYS[1] by the value ARGV[1] of size ARGV[2], or by none, and then keep within the budget ARGV[3].
_PUT = f"""
local stored = {{}}
local function drop(key)
  local size = tonumber(redis.call('hget', KEYS[3], key) or 0)
  redis.call('hincrby', KEYS[3], '', 0 - size)
  redis.call('hdel', KEYS[3], key)
  redis.call('zrem', KEYS[2], key)
  redis.call('del', key)
  return size > {MAX_INLINE_BYTES}
end
if drop(KEYS[1]) and ARGV[1] == '' then table.insert(stored, KEYS[1]) end
if ARGV[1] ~= '' then
  redis.call('set', KEYS[1], ARGV[1], 'ex', {EXPIRY_SECONDS})
  redis.call('zadd', KEYS[2], ARGV[4], KEYS[1])
  redis.call('hset', KEYS[3], KEYS[1], ARGV[2])
  redis.call('hincrby', KEYS[3], '', ARGV[2])
end
while tonumber(redis.call('hget', KEYS[3], '')) > tonumber(ARGV[3]) do
  local oldest = redis.call('zrange', KEYS[2], 0, 0)[1]
  if not oldest then redis.call('del', KEYS[3]) break end
  if drop(oldest) then table.insert(stored, oldest) end
end
return stored
"""


class Cache:
    def __init__(self, redis: Redis, blobs: Blobs, max_bytes: int) -> None:
        self._redis: Any = redis
        self._blobs, self._max_bytes, self._put = blobs, max_bytes, redis.register_script(_PUT)

    @property
    def used_bytes(self) -> int:
        return int(self._redis.hget(_SIZES, "") or 0)

    def get(self, key: str) -> bytes | None:
        with suppress(RedisError):
            asks = self._redis.pipeline().getex(_ENTRY + key, ex=EXPIRY_SECONDS)
            return asks.zadd(_AGES, {_ENTRY + key: time.time()}, xx=True).execute()[0]
        return None

    def put(self, key: str, value: bytes, size: int | None = None) -> None:
        """Store a value that counts for `size` bytes, and drop the least recently used past the budget."""
        with suppress(RedisError):
            budget = self._max_bytes if value else 2**53
            arguments: list[Any] = [value, (size or len(value)) + _ENTRY_BYTES, budget, time.time()]
            for dropped in self._put([_ENTRY + key, _AGES, _SIZES], arguments):
                self._blobs.bucket.delete(_object(dropped.decode().removeprefix(_ENTRY)))

    def forget(self, key: str) -> None:
        self.put(key, b"")

    def forget_plans(self, dataset: str) -> None:
        for key, _ in self._redis.zscan_iter(_AGES, match=f"{_ENTRY}{dataset}:*", count=1000):
            self.forget(key.decode().removeprefix(_ENTRY))

    def sweep(self) -> None:
        """Settle the accounts of expired entries, and delete the stored plans that Redis does not know."""
        for key in self._redis.zrangebyscore(_AGES, 0, time.time() - EXPIRY_SECONDS):
            self.forget(key.decode().removeprefix(_ENTRY))
        self._blobs.expire("cache", 60, keep=lambda name: self._redis.exists(_ENTRY + name.replace(".", ":")))

    def weights(self, dataset: str, key: str, build: Callable[[], Arrays]) -> Arrays:
        """A plan from the cache, or else built and put there. A machine's runners build each plan once."""
        key = f"{dataset}:weights:{key}"
        if (arrays := self._get_arrays(key)) is not None:
            return arrays
        with (self._blobs.data_dir / "lock_plans").open("a") as lock:
            fcntl.lockf(lock, fcntl.LOCK_EX, 1, zlib.crc32(key.encode()))
            if (arrays := self._get_arrays(key)) is None:
                self._put_arrays(key, arrays := build())
        return arrays

    def _get_arrays(self, key: str) -> Arrays | None:
        if (value := self.get(key)) is None:
            return None
        with (
            suppress(OSError, ValueError, EOFError, BadZipFile, Unavailable),
            self._blobs.bucket.open(_object(key)) if value == _STORED else io.BytesIO(value) as file,
            np.load(file, allow_pickle=False) as arrays,
        ):
            return dict(arrays)
        return None

    def _put_arrays(self, key: str, arrays: Arrays) -> None:
        size = sum(array.nbytes for array in arrays.values())
        if size <= min(MAX_INLINE_BYTES, self._max_bytes):
            np.savez(buffer := io.BytesIO(), **arrays)
            self.put(key, buffer.getvalue())
        elif size < self._max_bytes:
            with suppress(OSError, Unavailable), self._blobs.scratch.folder() as folder:
                np.savez(folder / "plan.npz", **arrays)
                self._blobs.bucket.put(_object(key), folder / "plan.npz", durable=False)
                self.put(key, _STORED, size)


def _object(key: str) -> str:
    return f"cache/{key.replace(':', '.')}"
