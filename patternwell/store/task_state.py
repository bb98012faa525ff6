"""The live state of work, in Redis: who holds a task, how far it is, and which workers are ready.

A *task* is one run of a job, or one *call*, whose answer is not stored. A worker holds it by a lease that lasts
a few seconds and carries the attempt's number. All times are Redis's own, as machines' clocks may differ.
"""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple, cast

import orjson
from redis import BlockingConnectionPool, Redis
from redis.client import Pipeline

from patternwell.errors import QueueFull
from patternwell.specs.base import JsonObject
from patternwell.store.records import LANES, Lane

PREFIX = "patternwell:"
#: The stream of all tasks' events. Each event but a task's last has the field `progress`.
EVENTS = f"{PREFIX}events"
LEASE_MS = 4000
MAX_ATTEMPTS = 3
TIMEOUT_SECONDS = 5
EXPIRY_SECONDS = 86_400
#: A worker is ready for its lanes. One that serves the long lane and holds none of its tasks is also `idle`.
Role = Lane | Literal["idle"]
_ROLES: tuple[Role, ...] = (*LANES, "idle")
#: A call is dropped once its caller has not asked after it for this long.
_WANTED_SECONDS = 8
#: For each queue, when the message that it last gave out was sent.
_LAST_PICKED = f"{PREFIX}picked"
#: How many jobs have ended, by kind and status.
_ENDED = f"{PREFIX}ended"
#: The id of the blob store that this Redis is in use with.
_STORE = f"{PREFIX}store"

_NOW = "local time = redis.call('time') local now = time[1] + time[2] / 1e6"
_ADMIT = f"""{_NOW}
local state, queue, call = unpack(KEYS)
local request, max_waiting = ARGV[1], tonumber(ARGV[2])
if max_waiting > 0 and redis.call('llen', queue) >= max_waiting then return 0 end
redis.call('hset', state, 'sent', now, 'queue', queue)
redis.call('expire', state, {EXPIRY_SECONDS})
if request ~= '' then redis.call('set', call, request, 'ex', {_WANTED_SECONDS}) end
return 1
"""
_CLAIM = f"""
local lease, state, last_picked = unpack(KEYS)
if redis.call('exists', lease) == 1 then return 0 end
local sent, queue = unpack(redis.call('hmget', state, 'sent', 'queue'))
if sent then redis.call('hset', last_picked, queue, sent) end
local attempt = redis.call('hincrby', state, 'attempts', 1)
redis.call('hdel', state, 'sent', 'progress')
redis.call('expire', state, {EXPIRY_SECONDS})
redis.call('set', lease, attempt, 'px', {LEASE_MS})
return attempt
"""
_RENEW = f"""
local lease, state = unpack(KEYS)
local attempt = ARGV[1]
local holder = redis.call('get', lease)
if holder and holder ~= attempt then return 0 end
if tonumber(redis.call('hget', state, 'attempts') or 0) > tonumber(attempt) then return 0 end
redis.call('set', lease, attempt, 'px', {LEASE_MS})
return 1
"""
_HAND_BACK = """
local lease, state = unpack(KEYS)
local attempt = ARGV[1]
if redis.call('get', lease) == attempt then
  redis.call('del', lease)
  redis.call('hset', state, 'attempts', attempt - 1)
end
"""
# A message is gone if, three seconds after it was sent, its queue is empty or has given out a much later one.
_LOST = f"""{_NOW}
local last_picked = KEYS[1]
local lost = {{}}
for at = 2, #KEYS, 2 do
  local lease, state = KEYS[at], KEYS[at + 1]
  local sent, queue = unpack(redis.call('hmget', state, 'sent', 'queue'))
  local gone = not sent or now > sent + 3 and
    (redis.call('llen', queue) == 0 or tonumber(redis.call('hget', last_picked, queue) or 0) > sent + 3)
  lost[at / 2] = (gone and redis.call('exists', lease) == 0) and 1 or 0
end
return lost
"""
# Each role is a sorted set of workers, scored by when their readiness runs out.
_MARK_READY = f"""{_NOW}
local worker = ARGV[1]
for at, role in ipairs(KEYS) do
  local has_role = ARGV[at + 1] == '1'
  redis.call('zadd', role, has_role and now + {LEASE_MS / 1000} or 0, worker)
  redis.call('zremrangebyscore', role, 0, now)
end
"""
_COUNT_READY = f"{_NOW} return redis.call('zcount', KEYS[1], now, '+inf')"


class Ending(NamedTuple):
    """How a job ended, for the metrics."""

    kind: str
    status: str


def connect(url: str) -> Redis:
    """A client whose callers wait for a connection when all are in use, and do not fail."""
    pool = BlockingConnectionPool.from_url(
        url,
        max_connections=64,
        timeout=TIMEOUT_SECONDS,
        socket_timeout=TIMEOUT_SECONDS,
        socket_connect_timeout=TIMEOUT_SECONDS,
    )
    return Redis(connection_pool=pool)


def queue_name(lane: Lane) -> str:
    return f"patternwell.{lane}"


class TaskState:
    """Tasks are known here by name: a run's, or a call's."""

    def __init__(self, redis: Redis) -> None:
        self.redis = redis
        self._admit = redis.register_script(_ADMIT)
        self._claim = redis.register_script(_CLAIM)
        self._renew = redis.register_script(_RENEW)
        self._hand_back = redis.register_script(_HAND_BACK)
        self._lost = redis.register_script(_LOST)
        self._mark_ready = redis.register_script(_MARK_READY)
        self._count_ready = redis.register_script(_COUNT_READY)

    def admit(self, task: str, lane: Lane, max_waiting: int = 0, call_request: bytes = b"") -> None:
        """Note that a task's message is about to be sent, and keep a call's request for its worker.

        Raises `QueueFull` if `max_waiting` tasks wait in the lane already, unless that is 0.
        """
        if not self._admit([_state_key(task), queue_name(lane), _call_key(task)], [call_request, max_waiting]):
            raise QueueFull(f"{max_waiting:,} {lane} jobs are waiting already. Repeat the request a little later.")

    def claim(self, task: str) -> int:
        """Take the task's lease. Returns the number of this attempt, or 0 if another worker holds the task."""
        return int(self._claim([_lease_key(task), _state_key(task), _LAST_PICKED]))

    def renew(self, task: str, attempt: int) -> bool:
        """Extend the lease. Returns False once a later attempt has taken over."""
        return bool(self._renew([_lease_key(task), _state_key(task)], [attempt]))

    def hand_back(self, task: str, attempt: int) -> None:
        """Let go of a task, and do not count the attempt."""
        self._hand_back([_lease_key(task), _state_key(task)], [attempt])

    def is_held(self, task: str) -> bool:
        return bool(self.redis.exists(_lease_key(task)))

    def progress(self, task: str) -> float | None:
        """How far the task is, from 0 to 1. None while no worker holds it."""
        pipeline = self.redis.pipeline()
        pipeline.exists(_lease_key(task))
        pipeline.hget(_state_key(task), "progress")
        held, progress = pipeline.execute()
        return float(progress or 0) if held else None

    def are_lost(self, tasks: Sequence[str]) -> list[bool]:
        """For each task, whether it is neither held by a worker nor waiting in its queue."""
        keys = [key for task in tasks for key in (_lease_key(task), _state_key(task))]
        return [bool(lost) for lost in self._lost([_LAST_PICKED, *keys])]

    def is_lost(self, task: str) -> bool:
        [lost] = self.are_lost([task])
        return lost

    def report(self, task: str, progress: float, details: JsonObject) -> None:
        """Tell those who wait for a task how far it is."""
        pipeline = self.redis.pipeline()
        pipeline.hset(_state_key(task), "progress", progress)
        _announce(pipeline, task, {"progress": progress, **details})

    def finish(self, task: str, error: JsonObject | None = None, ending: Ending | None = None) -> None:
        """Forget a task, and tell those who wait for it that it is over."""
        pipeline = self.redis.pipeline(transaction=False)
        pipeline.delete(_lease_key(task), _state_key(task), _call_key(task), helper_results_key(task))
        if ending:
            pipeline.hincrby(_ENDED, f"{ending.kind} {ending.status}")
        _announce(pipeline, task, {"error": error})

    def ending_counts(self) -> dict[Ending, int]:
        counts = cast(dict[bytes, bytes], self.redis.hgetall(_ENDED))
        return {Ending(*name.decode().split()): int(count) for name, count in counts.items()}

    def call_request(self, call: str) -> bytes | str | None:
        """What a call asks for. None once nobody waits for its answer."""
        return self.redis.get(_call_key(call))

    def is_wanted(self, call: str) -> bool:
        return bool(self.redis.exists(_call_key(call)))

    def keep_wanting(self, call: str) -> None:
        self.redis.expire(_call_key(call), _WANTED_SECONDS)

    def withdraw(self, call: str) -> None:
        self.redis.delete(_call_key(call), _state_key(call))

    def take_turn(self, chore: str, seconds: float) -> bool:
        """Whether the caller should do a chore now. Of all processes, one gets True in each period of `seconds`."""
        return bool(self.redis.set(f"{PREFIX}chore:{chore}", 1, nx=True, px=int(seconds * 1000)))

    def pair_with(self, store_id: str) -> bool:
        """Reserve this Redis for a blob store, for a few seconds. Returns False if another store has reserved it."""
        self.redis.set(_STORE, store_id, nx=True, px=LEASE_MS)
        return self.redis.get(_STORE) == store_id.encode() and bool(self.redis.pexpire(_STORE, LEASE_MS))

    def mark_ready(self, worker: str, roles: Collection[Role]) -> None:
        """Say that a worker has these roles, and no others, for the next few seconds."""
        has_role = [int(role in roles) for role in _ROLES]
        self._mark_ready([_ready_key(role) for role in _ROLES], [worker, *has_role])

    def ready_workers(self, role: Role) -> int:
        return int(self._count_ready([_ready_key(role)]))

    def n_waiting(self, lane: Lane) -> int:
        return int(self.redis.llen(queue_name(lane)))


def _announce(pipeline: Pipeline, task: str, event: JsonObject) -> None:
    """Run a pipeline, with the event as its last write."""
    pipeline.xadd(EVENTS, {"task": task, "event": orjson.dumps(event)}, maxlen=5000)
    pipeline.execute()


def helper_results_key(task: str) -> str:
    return f"{PREFIX}shares:{task}"


def _lease_key(task: str) -> str:
    return f"{PREFIX}lease:{task}"


def _state_key(task: str) -> str:
    return f"{PREFIX}task:{task}"


def _call_key(task: str) -> str:
    return f"{PREFIX}call:{task}"


def _ready_key(role: Role) -> str:
    return f"{PREFIX}ready:{role}"
