"""The live state of work, in Redis: who holds a task, how far it is, and which workers are ready.

A *task* is one run of a job, or one *call*, whose answer is not stored. A worker holds it by a lease that lasts
a few seconds and carries the attempt's number. All times are Redis's own, as machines' clocks may differ.
"""

from collections.abc import Collection, Sequence
from typing import Any, Literal, get_args

import orjson
from redis import BlockingConnectionPool, Redis

from patternwell.errors import QueueFull
from patternwell.store.records import Lane

PREFIX = "patternwell:"
EVENTS = f"{PREFIX}events"
LEASE_MS = 4000
MAX_ATTEMPTS = 3
TIMEOUT_SECONDS = 5
#: A worker is ready for its lanes. One that serves the long lane and holds none of its tasks is also `idle`.
Role = Lane | Literal["idle"]
EXPIRY_SECONDS = 86_400
#: A call is dropped once its caller has not asked after it for this long.
_WANTED_SECONDS = 8
_PICKED, _ENDED, _STORE = f"{PREFIX}picked", f"{PREFIX}ended", f"{PREFIX}store"

_NOW = "local time = redis.call('time') local now = time[1] + time[2] / 1e6"
_ADMIT = f"""{_NOW}
if tonumber(ARGV[2]) > 0 and redis.call('llen', KEYS[2]) >= tonumber(ARGV[2]) then return 0 end
redis.call('hset', KEYS[1], 'sent', now, 'queue', KEYS[2])
redis.call('expire', KEYS[1], {EXPIRY_SECONDS})
if ARGV[1] ~= '' then redis.call('set', KEYS[3], ARGV[1], 'ex', {_WANTED_SECONDS}) end
return 1
"""
_CLAIM = f"""
if redis.call('exists', KEYS[1]) == 1 then return 0 end
local sent = redis.call('hmget', KEYS[2], 'sent', 'queue')
if sent[1] then redis.call('hset', KEYS[3], sent[2], sent[1]) end
local attempt = redis.call('hincrby', KEYS[2], 'attempts', 1)
redis.call('hdel', KEYS[2], 'sent', 'progress')
redis.call('expire', KEYS[2], {EXPIRY_SECONDS})
redis.call('set', KEYS[1], attempt, 'px', {LEASE_MS})
return attempt
"""
_RENEW = f"""
local holder = redis.call('get', KEYS[1])
if holder and holder ~= ARGV[1] then return 0 end
if tonumber(redis.call('hget', KEYS[2], 'attempts') or 0) > tonumber(ARGV[1]) then return 0 end
redis.call('set', KEYS[1], ARGV[1], 'px', {LEASE_MS})
return 1
"""
_HAND_BACK = """
if redis.call('get', KEYS[1]) == ARGV[1] then
  redis.call('del', KEYS[1])
  redis.call('hset', KEYS[2], 'attempts', ARGV[1] - 1)
end
"""
# A message is gone if, three seconds after it was sent, its queue is empty or has given out a much later one.
_LOST = f"""{_NOW}
local lost = {{}}
for at = 2, #KEYS, 2 do
  local sent, queue = unpack(redis.call('hmget', KEYS[at + 1], 'sent', 'queue'))
  local gone = not sent or now > sent + 3 and
    (redis.call('llen', queue) == 0 or tonumber(redis.call('hget', KEYS[1], queue) or 0) > sent + 3)
  lost[at / 2] = (gone and redis.call('exists', KEYS[at]) == 0) and 1 or 0
end
return lost
"""
_MARK_READY = f"""{_NOW}
for at, key in ipairs(KEYS) do
  redis.call('zadd', key, ARGV[at + 1] == '1' and now + {LEASE_MS / 1000} or 0, ARGV[1])
  redis.call('zremrangebyscore', key, 0, now)
end
"""
_COUNT_READY = f"{_NOW} return redis.call('zcount', KEYS[1], now, '+inf')"


def connect(url: str) -> Redis:
    """Callers beyond the pool's size wait for a connection; they do not fail."""
    timeouts = dict.fromkeys(("timeout", "socket_timeout", "socket_connect_timeout"), TIMEOUT_SECONDS)
    return Redis(connection_pool=BlockingConnectionPool.from_url(url, max_connections=64, **timeouts))


def queue_name(lane: Lane) -> str:
    return f"patternwell.{lane}"


class Board:
    def __init__(self, redis: Redis) -> None:
        self.redis: Any = redis  # redis-py types each answer as possibly awaitable
        scripts = map(redis.register_script, (_ADMIT, _CLAIM, _RENEW, _HAND_BACK, _LOST, _MARK_READY, _COUNT_READY))
        self._admit, self._claim, self._renew, self._hand_back, self._lost, self._mark_ready, self._count = scripts

    def admit(self, task: str, lane: Lane, max_waiting: int = 0, call: dict[str, Any] | None = None) -> None:
        """Note that a task's message is about to be sent, and keep a call's request for its worker."""
        request = orjson.dumps(call) if call else b""
        if not self._admit([_state(task), queue_name(lane), _call(task)], [request, max_waiting]):
            raise QueueFull(f"{max_waiting:,} {lane} jobs are waiting already. Repeat the request a little later.")

    def claim(self, task: str) -> int:
        """The number of this attempt, or 0 if another holds the task."""
        return int(self._claim([_lease(task), _state(task), _PICKED]))

    def renew(self, task: str, attempt: int) -> bool:
        """False once a later attempt has taken over."""
        return bool(self._renew([_lease(task), _state(task)], [attempt]))

    def hand_back(self, task: str, attempt: int) -> None:
        """Let go of a task, and do not count the attempt."""
        self._hand_back([_lease(task), _state(task)], [attempt])

    def held(self, task: str) -> bool:
        return bool(self.redis.exists(_lease(task)))

    def progress(self, task: str) -> float | None:
        """None while nobody holds the task."""
        held, progress = self.redis.pipeline().exists(_lease(task)).hget(_state(task), "progress").execute()
        return float(progress or 0) if held else None

    def lost(self, tasks: Sequence[str]) -> list[bool]:
        """Whether each task is neither held nor waiting in its queue."""
        keys = [key for task in tasks for key in (_lease(task), _state(task))]
        return [bool(lost) for lost in self._lost([_PICKED, *keys])]

    def report(self, task: str, event: dict[str, Any]) -> None:
        """Tell those who wait how far a task is."""
        _announce(self.redis.pipeline().hset(_state(task), "progress", event["progress"]), task, event)

    def finish(self, task: str, error: dict[str, Any] | None = None, tally: str | None = None) -> None:
        """The last event of a task is the one without `progress`."""
        writes = self.redis.pipeline(transaction=False).delete(_lease(task), _state(task), _call(task), shares(task))
        _announce(writes.hincrby(_ENDED, tally) if tally else writes, task, {"error": error})

    def tallies(self) -> dict[str, int]:
        return {name.decode(): int(count) for name, count in self.redis.hgetall(_ENDED).items()}

    def request(self, call: str) -> dict[str, Any] | None:
        """None once nobody waits for the call."""
        return orjson.loads(self.redis.get(_call(call)) or b"null")

    def wanted(self, call: str) -> bool:
        return bool(self.redis.exists(_call(call)))

    def keep_wanting(self, call: str) -> None:
        self.redis.expire(_call(call), _WANTED_SECONDS)

    def withdraw(self, call: str) -> None:
        self.redis.delete(_call(call), _state(call))

    def take_turn(self, chore: str, seconds: float) -> bool:
        """True for one caller in each period."""
        return bool(self.redis.set(f"{PREFIX}chore:{chore}", 1, nx=True, px=int(seconds * 1000)))

    def serves(self, store: str) -> bool:
        """Whether this Redis belongs to that blob store. It does for a few seconds, unless it belongs to another."""
        self.redis.set(_STORE, store, nx=True, px=LEASE_MS)
        return self.redis.get(_STORE) == store.encode() and bool(self.redis.pexpire(_STORE, LEASE_MS))

    def mark_ready(self, worker: str, roles: Collection[Role]) -> None:
        """A worker has these roles for a few seconds, and no others."""
        everything = [*get_args(Lane), "idle"]
        self._mark_ready(list(map(_ready, everything)), [worker, *(int(role in roles) for role in everything)])

    def ready_workers(self, role: Role) -> int:
        return int(self._count([_ready(role)]))

    def waiting(self, lane: Lane) -> int:
        return int(self.redis.llen(queue_name(lane)))


def shares(task: str) -> str:
    """The key of what a job's helpers have done."""
    return f"{PREFIX}shares:{task}"


def _announce(pipeline: Any, task: str, event: dict[str, Any]) -> None:
    pipeline.xadd(EVENTS, {"task": task, "event": orjson.dumps(event)}, maxlen=5000).execute()


def _lease(task: str) -> str:
    return f"{PREFIX}lease:{task}"


def _state(task: str) -> str:
    return f"{PREFIX}task:{task}"


def _call(task: str) -> str:
    return f"{PREFIX}call:{task}"


def _ready(role: str) -> str:
    return f"{PREFIX}ready:{role}"
