"""`patternwell serve`, and its two halves `api` and `worker`."""

import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from redis import RedisError

from app.http.access import is_loopback
from app.serve import example
from app.serve.children import ChildProcesses
from app.serve.embedded import private_socket, start_redis
from patternwell.errors import InvalidSpec, Unavailable
from patternwell.store.blobs import Blobs
from patternwell.store.locks import file_lock
from patternwell.store.records import LANES
from patternwell.store.task_state import TaskState, connect
from workers.logs import configure_logs, log
from workers.settings import Settings

#: With -P, a user's own app.py in the current folder cannot shadow ours.
_PYTHON = [sys.executable, "-P", "-m"]


def serve(settings: Settings, *, api: bool, workers: bool, with_example: bool = False) -> None:
    if not settings.redis_url and not (api and workers):
        raise InvalidSpec("The API and the workers meet in Redis: give --redis-url or PATTERNWELL_REDIS_URL.")
    if settings.redis_url and not settings.redis_url.startswith(("redis://", "rediss://", "unix://")):
        raise InvalidSpec("A Redis URL starts with redis://, rediss:// or unix://.")
    configure_logs("serve", settings.log_level)
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(settings)) if api else None
        settings.data_dir = settings.data_dir.expanduser().resolve()
        stack.enter_context(_occupying(settings.data_dir, alone=not settings.redis_url))
        blobs = Blobs(settings.data_dir, settings.store_url)
        if settings.store_url:
            blobs.check_conditional_writes()
        redis_socket = None if settings.redis_url else stack.enter_context(private_socket())
        children = stack.enter_context(ChildProcesses(settings.drain_seconds))
        if redis_socket:
            settings.redis_url = start_redis(children, redis_socket)
        tasks = TaskState(connect(settings.redis_url))
        _check_pairing(tasks, blobs)
        if workers:
            _start_workers(children, settings)
        if listener:
            _start_api(children, settings, listener)
        if listener and workers:
            _say("Starting the workers. The first start compiles the kernels, which takes a minute or two.")
            children.keep_alive(until=lambda: _all_ready(tasks, settings.workers))
            _announce_ready(settings, _url(listener), with_example)
        try:
            children.keep_alive()
        finally:
            if listener:  # while the API drains, new connections are refused, and not left waiting
                listener.close()


def _say(text: str) -> None:
    print(text, flush=True)


def _start_api(children: ChildProcesses, settings: Settings, listener: socket.socket) -> None:
    descriptor = listener.fileno()
    command = [*_PYTHON, "app.http.api", str(descriptor)]
    children.start("api", command, env=settings.environment(), pass_fds=[descriptor])
    _say(f"Listening on {_url(listener)}, with the data in {settings.store_url or settings.data_dir}.")


def _announce_ready(settings: Settings, url: str, with_example: bool) -> None:
    can_upload = settings.api_keys or not settings.has_keys
    if with_example and can_upload:
        print(example.load(url, settings.api_keys), end="")
    _say(f"Ready. The dashboard is at {url}/ and the API's manual at {url}/docs")


@contextmanager
def _occupying(data_dir: Path, alone: bool) -> Iterator[None]:
    """Lock the data folder. A server with a Redis of its own must be `alone` in it."""
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(file_lock(data_dir / "lock_redis", shared=not alone, wait=False))
        except BlockingIOError:
            raise Unavailable(f"Another server is using {data_dir}. Stop it, or give another --data-dir.") from None
        yield


def _check_pairing(tasks: TaskState, blobs: Blobs) -> None:
    """Workers on the wrong store would take messages for jobs that they cannot find."""
    try:
        if not tasks.pair_with(blobs.id):
            raise InvalidSpec(
                "This Redis is in use with another blob store. Give all processes the same PATTERNWELL_STORE_URL, "
                "or the same --data-dir."
            )
    except RedisError as error:  # it may yet start, and /readyz makes the same check
        log.warning("redis_failed", error=str(error))


def _listen(settings: Settings) -> socket.socket:
    if not is_loopback(settings.host) and not settings.has_keys:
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


def _start_workers(children: ChildProcesses, settings: Settings) -> None:
    """`workers` of them serve both lanes, and one more the short lane alone. None of them needs the API's keys."""
    environment = settings.model_copy(update={"api_keys": [], "read_only_api_keys": []}).environment()
    children.start("worker", [*_PYTHON, "workers.worker", "short"], env=environment)
    for _ in range(settings.workers):
        children.start("worker", [*_PYTHON, "workers.worker", *LANES], env=environment)


def _all_ready(tasks: TaskState, workers: int) -> bool:
    try:
        return tasks.ready_workers("short") > workers
    except RedisError:
        return False
