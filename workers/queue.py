"""Celery: the two lanes, and the three messages that travel on them."""

from pathlib import Path
from typing import Any

import orjson
from celery import Celery

from patternwell.store.board import Board, queue_name
from patternwell.store.records import Lane, Record

RUN_JOB, RUN_CALL, ASSIST = "patternwell.run_job", "patternwell.run_call", "patternwell.assist"
#: In a call's scratch folder: what is asked, how it ended, and the bytes to send.
REQUEST, REPLY, BODY = "request.json", "reply.json", "body"


def make_celery(redis_url: str) -> Celery:
    broker = redis_url.replace("unix://", "redis+socket://", 1)
    celery = Celery("patternwell", broker=broker, set_as_current=False)
    celery.conf.update(
        # Messages are acknowledged early and never redelivered. Leases and the reconciler recover lost work.
        task_acks_late=False,
        task_ignore_result=True,
        worker_disable_prefetch=True,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        broker_connection_max_retries=None,
        broker_transport_options={"queue_order_strategy": "priority"},
    )
    return celery


class Queue:
    def __init__(self, celery: Celery, board: Board) -> None:
        self._celery, self._board = celery, board

    def send_job(self, record: Record) -> None:
        self._send(RUN_JOB, [record.kind, record.id, record.run], record.lane)

    def send_call(self, folder: Path) -> None:
        self._board.mark_sent(folder.name)
        self._send(RUN_CALL, [folder.name], "short")

    def send_assist(self, record: Record, folder: Path) -> None:
        self._send(ASSIST, [record.kind, record.id, record.run, folder.name], "long")

    def _send(self, task: str, arguments: list[str], lane: Lane) -> None:
        self._celery.send_task(task, arguments, queue=queue_name(lane))


def write_json(path: Path, value: Any) -> None:
    """Readers see the whole file or none."""
    (draft := path.with_suffix(".draft")).write_bytes(orjson.dumps(value))
    draft.replace(path)
