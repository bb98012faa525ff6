"""The Redis cache of plans, with their component weights, and of streams' seeds and specs.

Redis itself must evict nothing, as it also holds the queue. So the cache has its own byte budget and expiry.
A cache that is down is a cache that is empty.
"""

import io
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from redis import Redis, RedisError

from patternwell.store.blobs import Blobs, discard
from patternwell.store.board import PREFIX

Arrays = Mapping[str, Any]
EXPIRY_SECONDS = 3600
#: A larger plan is read faster from a file, and Redis only points to it.
MAX_INLINE_BYTES = 4 * 2**20
_ENTRY, _AGES, _SIZES = f"{PREFIX}cache:", f"{PREFIX}cache-ages", f"{PREFIX}cache-sizes"

_PUT = """
local function drop(key)
  redis.call('hincrby', KEYS[3], '', 0 - tonumber(redis.call('hget', KEYS[3], key) or 0))
  redis.call('hdel', KEYS[3], key)
  redis.call('zrem', KEYS[2], key)
  redis.call('del', key)
end
drop(KEYS[1])
redis.call('set', KEYS[1], ARGV[1], 'ex', ARGV[5])
redis.call('zadd', KEYS[2], ARGV[4], KEYS[1])
redis.call('hset', KEYS[3], KEYS[1], ARGV[2])
redis.call('hincrby', KEYS[3], '', ARGV[2])
local dropped = {}
while tonumber(redis.call('hget', KEYS[3], '')) > tonumber(ARGV[3]) do
  local oldest = redis.call('zrange', KEYS[2], 0, 0)[1]
  table.insert(dropped, redis.call('getrange', oldest, 0, 63))
  drop(oldest)
end
return dropped
"""
_POINTER = b"file:"


class Cache:
    def __init__(self, redis: Redis, blobs: Blobs, max_bytes: int) -> None:
        self._redis: Any = redis
        self._blobs, self._max_bytes, self._put = blobs, max_bytes, redis.register_script(_PUT)

    def get(self, key: str) -> bytes | None:
        with suppress(RedisError):
            asks = self._redis.pipeline().getex(_ENTRY + key, ex=EXPIRY_SECONDS)
            return asks.zadd(_AGES, {_ENTRY + key: time.time()}, xx=True).execute()[0]
        return None

    def put(self, key: str, value: bytes, size: int | None = None) -> None:
        """Store a value that counts for `size` bytes, and drop the least recently used past the budget."""
        with suppress(RedisError):
            arguments: list[Any] = [value, size or len(value), self._max_bytes, time.time(), EXPIRY_SECONDS]
            for dropped in self._put([_ENTRY + key, _AGES, _SIZES], arguments):
                if folder := self._pointed_at(dropped):
                    discard(folder)

    def forget(self, prefix: str) -> None:
        for key, _ in self._redis.zscan_iter(_AGES, match=f"{_ENTRY}{prefix}*", count=1000):
            if folder := self._pointed_at(self._redis.getrange(key, 0, 63)):
                discard(folder)
            self._redis.delete(key)

    def weights(self, dataset: str, key: str, build: Callable[[], Arrays]) -> Arrays:
        """A plan from the cache, or else built and put there. Workers that want the same one wait for the first."""
        key = f"{dataset}:weights:{key}"
        if (arrays := self._get_arrays(key)) is not None:
            return arrays
        with self._blobs.turn(key.replace(":", "-")):
            if (arrays := self._get_arrays(key)) is None:
                self._put_arrays(key, arrays := build())
        return arrays

    def _get_arrays(self, key: str) -> Arrays | None:
        if (value := self.get(key)) is None:
            return None
        folder = self._pointed_at(value)
        with suppress(FileNotFoundError), np.load(folder / "arrays.npz" if folder else io.BytesIO(value)) as arrays:
            return dict(arrays)
        return None

    def _put_arrays(self, key: str, arrays: Arrays) -> None:
        size = sum(array.nbytes for array in arrays.values())
        if size <= MAX_INLINE_BYTES:
            np.savez(buffer := io.BytesIO(), **arrays)
            self.put(key, buffer.getvalue())
        elif size <= self._max_bytes:
            np.savez((folder := self._blobs.new_scratch()) / "arrays.npz", **arrays)
            self.put(key, _POINTER + folder.name.encode(), size)

    def _pointed_at(self, value: bytes) -> Path | None:
        return self._blobs.scratch(value.removeprefix(_POINTER).decode()) if value.startswith(_POINTER) else None
