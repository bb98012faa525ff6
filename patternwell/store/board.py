"""The live state of work, in Redis: who holds a task, how far it is, and which workers are ready.

A *task* is one run of a job, or one call whose answer is not stored. A worker holds it by a lease that lasts
a few seconds and carries the attempt's number.
"""

import time
from collections.abc import Iterable
from typing import Any

import orjson
from redis import BlockingConnectionPool, Redis

from patternwell.store.records import Lane

PREFIX = "patternwell:"
EVENTS = f"{PREFIX}events"
LEASE_MS = 4000
MAX_ATTEMPTS = 3
_DAY = 86_400
#: A task counts as lost if it has not been claimed this long after it was sent, and its queue is empty.
_PICKUP_SECONDS = 3

_CLAIM = """
if redis.call('exists', KEYS[1]) == 1 then return 0 end
local attempt = redis.call('hincrby', KEYS[2], 'attempts', 1)
redis.call('hdel', KEYS[2], 'sent', 'progress')
redis.call('expire', KEYS[2], ARGV[2])
redis.call('set', KEYS[1], attempt, 'px', ARGV[1])
return attempt
"""
_RENEW = """
local holder = redis.call('get', KEYS[1])
if holder and holder ~= ARGV[2] then return 0 end
if tonumber(redis.call('hget', KEYS[2], 'attempts') or 0) > tonumber(ARGV[2]) then return 0 end
redis.call('set', KEYS[1], ARGV[2], 'px', ARGV[1])
return 1
"""


def connect(url: str) -> Redis:
    """Callers beyond the pool's size wait for a connection; they do not fail."""
    pool = BlockingConnectionPool.from_url(url, max_connections=64, timeout=30, socket_timeout=30)
    return Redis(connection_pool=pool)


def queue_name(lane: Lane) -> str:
    return f"patternwell.{lane}"


class Board:
    def __init__(self, redis: Redis) -> None:
        self.redis: Any = redis  # redis-py types each answer as possibly awaitable
        self._claim, self._renew = redis.register_script(_CLAIM), redis.register_script(_RENEW)

    def mark_sent(self, task: str) -> None:
        self.redis.pipeline().hset(_state(task), "sent", time.time()).expire(_state(task), _DAY).execute()

    def claim(self, task: str) -> int:
        """The number of this attempt, or 0 if another holds the task."""
        return int(self._claim([_lease(task), _state(task)], [LEASE_MS, _DAY]))

    def renew(self, task: str, attempt: int) -> bool:
        """False once a later attempt has taken over."""
        return bool(self._renew([_lease(task), _state(task)], [LEASE_MS, attempt]))

    def held(self, task: str) -> bool:
        return bool(self.redis.exists(_lease(task)))

    def progress(self, task: str) -> float | None:
        """None while nobody holds the task."""
        held, progress = self.redis.pipeline().exists(_lease(task)).hget(_state(task), "progress").execute()
        return float(progress or 0) if held else None

    def lost(self, task: str, lane: Lane) -> bool:
        """Whether the task is neither held nor waiting in its queue."""
        asks = self.redis.pipeline().exists(_lease(task)).hget(_state(task), "sent").llen(queue_name(lane))
        held, sent, waiting = asks.execute()
        return not held and (sent is None or (not waiting and time.time() - float(sent) > _PICKUP_SECONDS))

    def report(self, task: str, event: dict[str, Any]) -> None:
        """Tell those who wait how far a task is."""
        _announce(self.redis.pipeline().hset(_state(task), "progress", event["progress"]), task, event)

    def finish(self, task: str) -> None:
        _announce(self.redis.pipeline().delete(_lease(task), _state(task)), task, {})

    def take_turn(self, chore: str, seconds: float) -> bool:
        """True for one caller in each period."""
        return bool(self.redis.set(f"{PREFIX}chore:{chore}", 1, nx=True, px=int(seconds * 1000)))

    def mark_ready(self, worker: str, lanes: Iterable[Lane]) -> None:
        now, writes = time.time(), self.redis.pipeline()
        for lane in lanes:
            writes.zadd(f"{PREFIX}ready:{lane}", {worker: now + LEASE_MS / 1000})
            writes.zremrangebyscore(f"{PREFIX}ready:{lane}", 0, now)
        writes.execute()

    def ready_workers(self, lane: Lane) -> int:
        return int(self.redis.zcount(f"{PREFIX}ready:{lane}", time.time(), "+inf"))

    def waiting(self, lane: Lane) -> int:
        return int(self.redis.llen(queue_name(lane)))


def _announce(pipeline: Any, task: str, event: dict[str, Any]) -> None:
    pipeline.xadd(EVENTS, {"task": task, "event": orjson.dumps(event)}, maxlen=5000).execute()


def _lease(task: str) -> str:
    return f"{PREFIX}lease:{task}"


def _state(task: str) -> str:
    return f"{PREFIX}task:{task}"
