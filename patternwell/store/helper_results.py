"""What the workers that help with one job have done, in Redis. If it is lost, the job's owner does the work itself."""

from contextlib import suppress

from redis import Redis, RedisError

from patternwell.store.task_state import EXPIRY_SECONDS, helper_results_key


class HelperResults:
    def __init__(self, redis: Redis, run: str) -> None:
        self._redis = redis
        self._key = helper_results_key(run)

    def next_number(self) -> int | None:
        """0 for the first worker that asks, then 1, and so on. None while Redis is away."""
        with suppress(RedisError):
            pipeline = self._redis.pipeline()
            pipeline.hincrby(self._key, "next")
            pipeline.expire(self._key, EXPIRY_SECONDS)
            asked, _ = pipeline.execute()
            return asked - 1
        return None

    def put(self, name: str, result: bytes) -> None:
        with suppress(RedisError):
            pipeline = self._redis.pipeline()
            pipeline.hset(self._key, name, result)
            pipeline.expire(self._key, EXPIRY_SECONDS)
            pipeline.execute()

    def get(self, name: str) -> bytes | str | None:
        with suppress(RedisError):
            return self._redis.hget(self._key, name)
        return None
