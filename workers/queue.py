"""Celery: the two lanes, and the two messages that travel on them."""

from typing import Any

from celery import Celery

from patternwell.store.board import TIMEOUT_SECONDS, Board, queue_name
from patternwell.store.records import Lane, Run

RUN_JOB, RUN_CALL = "patternwell.run_job", "patternwell.run_call"
#: The file that a call's handler writes its answer to.
BODY = "body"
#: What Celery would otherwise work out for each message. A list in Redis needs no declaring.
_LEAN: dict[str, Any] = {"argsrepr": "", "kwargsrepr": "", "ignore_result": True, "declare": [], "add_to_parent": False}


def body_key(call: str) -> str:
    return f"calls/{call}"


def make_celery(redis_url: str) -> Celery:
    broker = redis_url.replace("unix://", "redis+socket://", 1)
    celery = Celery("patternwell", broker=broker, set_as_current=False)
    celery.conf.update(
        accept_content=["json"],  # never pickle
        # Messages are acknowledged early and never redelivered. Leases and the reconciler recover lost work.
        task_acks_late=False,
        task_ignore_result=True,
        task_publish_retry=False,
        worker_disable_prefetch=True,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        worker_redirect_stdouts=False,
        broker_connection_max_retries=None,
        broker_transport_options={
            "socket_timeout": TIMEOUT_SECONDS,
            "socket_connect_timeout": TIMEOUT_SECONDS,
            "max_retries": 0,
            "ack_emulation": False,
        },
    )
    return celery


class Queue:
    """A message holds only names. Its task must have been admitted to the board."""

    def __init__(self, celery: Celery, board: Board) -> None:
        self._celery, self._board = celery, board

    def send(self, task: Run | str, lane: Lane) -> None:
        """A job's run, or the name of a call."""
        name, arguments = (RUN_JOB, list(task)) if isinstance(task, Run) else (RUN_CALL, [task])
        self._celery.send_task(name, arguments, queue=queue_name(lane), **_LEAN)

    def send_again(self, task: Run | str, lane: Lane) -> None:
        self._board.admit(task.name if isinstance(task, Run) else task, lane)
        self.send(task, lane)

    def send_call(self, name: str, request: dict[str, Any], lane: Lane, max_waiting: int = 0) -> None:
        self._board.admit(name, lane, max_waiting, request)
        self.send(name, lane)
