"""`patternwell serve`, and its two halves `api` and `worker`."""

import signal
import socket
import sys
from contextlib import ExitStack
from typing import get_args

from redis import RedisError

from app import example
from app.access import is_loopback
from app.embedded import private_socket, start_redis
from app.keeper import Keeper
from patternwell.errors import InvalidSpec
from patternwell.store.blobs import Blobs
from patternwell.store.board import Board, connect
from patternwell.store.errors import Unavailable
from patternwell.store.records import Lane
from workers.settings import Settings

#: With -P, a user's own app.py in the current folder cannot shadow ours.
_PYTHON = [sys.executable, "-P", "-m"]


def serve(settings: Settings, *, api: bool, workers: bool, with_example: bool = False) -> None:
    if not settings.redis_url and not (api and workers):
        raise InvalidSpec("The API and the workers meet in Redis: give --redis-url or PATTERNWELL_REDIS_URL.")
    if settings.redis_url and not settings.redis_url.startswith(("redis://", "rediss://", "unix://")):
        raise InvalidSpec("A Redis URL starts with redis://, rediss:// or unix://.")
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(settings)) if api else None
        settings.data_dir = Blobs(settings.data_dir.expanduser().resolve()).root
        redis_socket = None if settings.redis_url else stack.enter_context(private_socket(settings.data_dir))
        keeper = stack.enter_context(Keeper())
        if redis_socket:
            settings.redis_url = start_redis(keeper, settings.data_dir, redis_socket)
        if workers:
            _start_workers(keeper, settings)
        if listener:
            descriptor = listener.fileno()
            keeper.add(
                "The API", [*_PYTHON, "app.api", str(descriptor)], env=settings.environment(), pass_fds=[descriptor]
            )
            url = _url(listener)
            print(f"Listening on {url}, with the data in {settings.data_dir}.", flush=True)
        if listener and workers:
            print(
                "Starting the workers. The first start compiles the kernels, which takes a minute or two.", flush=True
            )
            board = Board(connect(settings.redis_url))
            keeper.keep(until=lambda: _all_ready(board, settings.workers))
            print(example.load(url, settings.api_keys) if with_example else "", end="")
            print(f"Ready. The API's manual is at {url}/docs", flush=True)
        keeper.keep()


def _listen(settings: Settings) -> socket.socket:
    if not is_loopback(settings.host) and not settings.api_keys:
        raise InvalidSpec(
            f"Refusing to listen on {settings.host!r} with no API key: others could read and delete your data. "
            "Set PATTERNWELL_API_KEYS, or listen on 127.0.0.1."
        )
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        raise Unavailable(f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}. Try --port.") from None


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _start_workers(keeper: Keeper, settings: Settings) -> None:
    """`workers` of them serve both lanes, and one more the short lane alone.

    They are stopped by SIGKILL: Celery would wait for a long job, and an open job runs again at the next start.
    """
    environment = settings.environment()
    for number, lanes in enumerate([["short"], *[get_args(Lane)] * settings.workers]):
        keeper.add(f"Worker {number}", [*_PYTHON, "workers.worker", *lanes], signal.SIGKILL, env=environment)


def _all_ready(board: Board, workers: int) -> bool:
    try:
        return board.ready_workers("short") > workers
    except RedisError:
        return False
