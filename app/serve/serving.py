"""`patternwell serve`, and its two halves `api` and `worker`."""

import fcntl
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import get_args

from redis import RedisError

from app.http.access import is_loopback
from app.serve import example
from app.serve.embedded import private_socket, start_redis
from app.serve.keeper import Keeper
from patternwell.errors import InvalidSpec, Unavailable
from patternwell.store.blobs import Blobs
from patternwell.store.board import Board, connect
from patternwell.store.records import Lane
from workers.logs import configure_logs, log
from workers.settings import Settings

#: With -P, a user's own app.py in the current folder cannot shadow ours.
_PYTHON = [sys.executable, "-P", "-m"]


def serve(settings: Settings, *, api: bool, workers: bool, with_example: bool = False) -> None:
    if not settings.redis_url and not (api and workers):
        raise InvalidSpec("The API and the workers meet in Redis: give --redis-url or PATTERNWELL_REDIS_URL.")
    if settings.redis_url and not settings.redis_url.startswith(("redis://", "rediss://", "unix://")):
        raise InvalidSpec("A Redis URL starts with redis://, rediss:// or unix://.")
    configure_logs("keeper", settings.log_level)
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(settings)) if api else None
        settings.data_dir = settings.data_dir.expanduser().resolve()
        stack.enter_context(_occupying(settings.data_dir, alone=not settings.redis_url))
        blobs = Blobs(settings.data_dir, settings.store_url)
        if settings.store_url:
            blobs.check_conditional_writes()
        redis_socket = None if settings.redis_url else stack.enter_context(private_socket())
        keeper = stack.enter_context(Keeper(settings.drain_seconds))
        if redis_socket:
            settings.redis_url = start_redis(keeper, redis_socket)
        board = Board(connect(settings.redis_url))
        _check_pairing(board, blobs)
        if workers:
            _start_workers(keeper, settings)
        if listener:
            descriptor = listener.fileno()
            keeper.add(
                "api", [*_PYTHON, "app.http.api", str(descriptor)], env=settings.environment(), pass_fds=[descriptor]
            )
            url = _url(listener)
            print(f"Listening on {url}, with the data in {settings.store_url or settings.data_dir}.", flush=True)
        if listener and workers:
            print(
                "Starting the workers. The first start compiles the kernels, which takes a minute or two.", flush=True
            )
            keeper.keep(until=lambda: _all_ready(board, settings.workers))
            print(
                example.load(url, settings.api_keys)
                if with_example and (settings.api_keys or not settings.keyed)
                else "",
                end="",
            )
            print(f"Ready. The dashboard is at {url}/ and the API's manual at {url}/docs", flush=True)
        try:
            keeper.keep()
        finally:
            if listener:  # while the API drains, new connections are refused, and not left waiting
                listener.close()


@contextmanager
def _occupying(data_dir: Path, alone: bool) -> Iterator[None]:
    """A server with a Redis of its own shares its folder with no other process."""
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (data_dir / "lock_redis").open("a+") as lock:
        try:
            fcntl.flock(lock, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Unavailable(f"Another server is using {data_dir}. Stop it, or give another --data-dir.") from None
        yield


def _check_pairing(board: Board, blobs: Blobs) -> None:
    """Workers on the wrong store would take messages for jobs that they cannot find."""
    try:
        if not board.serves(blobs.id):
            raise InvalidSpec(
                "This Redis is in use with another blob store. Give all processes the same PATTERNWELL_STORE_URL, "
                "or the same --data-dir."
            )
    except RedisError as error:  # it may yet start, and /readyz makes the same check
        log.warning("redis_failed", error=str(error))


def _listen(settings: Settings) -> socket.socket:
    if not is_loopback(settings.host) and not settings.keyed:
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
    """`workers` of them serve both lanes, and one more the short lane alone. None of them needs the API's keys."""
    environment = settings.model_copy(update={"api_keys": [], "read_only_api_keys": []}).environment()
    for lanes in [["short"], *[get_args(Lane)] * settings.workers]:
        keeper.add("worker", [*_PYTHON, "workers.worker", *lanes], env=environment)


def _all_ready(board: Board, workers: int) -> bool:
    try:
        return board.ready_workers("short") > workers
    except RedisError:
        return False
