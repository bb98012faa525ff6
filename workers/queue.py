"""Celery: the two lanes, and the two messages that travel on them."""

from celery import Celery

from patternwell.store.records import Lane, Run
from patternwell.store.task_state import TIMEOUT_SECONDS, TaskState, queue_name
from workers.messages import Task

RUN_JOB = "patternwell.run_job"
RUN_CALL = "patternwell.run_call"
#: What Celery would otherwise work out for each message. A list in Redis needs no declaring.
_SEND_OPTIONS = {"argsrepr": "", "kwargsrepr": "", "ignore_result": True, "declare": [], "add_to_parent": False}


def task_name(address: Run | str) -> str:
    """What `TaskState` knows a job's run, or a call, by."""
    return address.name if isinstance(address, Run) else address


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
    """A message holds only its task's address: a job's run, or a call's name."""

    def __init__(self, celery: Celery, tasks: TaskState) -> None:
        self._celery = celery
        self._tasks = tasks

    def send(self, address: Run | str, lane: Lane) -> None:
        """Send the message of a task that `TaskState.admit` has admitted."""
        if isinstance(address, Run):
            self._celery.send_task(RUN_JOB, list(address), queue=queue_name(lane), **_SEND_OPTIONS)
        else:
            self._celery.send_task(RUN_CALL, [address], queue=queue_name(lane), **_SEND_OPTIONS)

    def send_again(self, address: Run | str, lane: Lane) -> None:
        """Queue a task that was lost or handed back, however long the queue is."""
        self._tasks.admit(task_name(address), lane)
        self.send(address, lane)

    def send_call(self, name: str, task: Task, max_waiting: int = 0) -> None:
        self._tasks.admit(name, task.lane, max_waiting, call_request=task.model_dump_json().encode())
        self.send(name, task.lane)
