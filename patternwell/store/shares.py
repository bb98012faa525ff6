"""What the workers that share one job tell each other. It may be lost: the job's owner then does the work itself."""

from contextlib import suppress
from typing import Any

import orjson
from redis import RedisError

from patternwell.store.board import EXPIRY_SECONDS, Board, shares


class Shares:
    def __init__(self, board: Board, run: str) -> None:
        self._redis, self._key = board.redis, shares(run)

    def next_number(self) -> int | None:
        """0 for the first who asks, then 1, and so on."""
        with suppress(RedisError):
            return self._redis.pipeline().hincrby(self._key, "next").expire(self._key, EXPIRY_SECONDS).execute()[0] - 1
        return None

    def put(self, share: str, result: Any) -> None:
        with suppress(RedisError):
            writes = self._redis.pipeline().hset(self._key, share, orjson.dumps(result))
            writes.expire(self._key, EXPIRY_SECONDS).execute()

    def get(self, share: str) -> Any:
        with suppress(RedisError):
            return orjson.loads(self._redis.hget(self._key, share) or b"null")
        return None
