"""Logs on standard error: one JSON object a line, or plain lines on a terminal. Libraries' logs take the same form.

No header, query, body or setting is ever logged, so no key is.
"""

import logging
import os
import sys
from contextlib import suppress

import orjson
import structlog
from structlog import contextvars, processors, stdlib
from structlog.typing import EventDict, Processor

log = structlog.get_logger()


def _as_json(logger: object, method: str, event: EventDict) -> str:
    return orjson.dumps(event, default=str).decode()


def configure_logs(process: str, level: str) -> None:
    def add_process(logger: object, method: str, event: EventDict) -> EventDict:
        return {**event, "process": process}

    steps: list[Processor] = [
        contextvars.merge_contextvars,
        add_process,
        processors.add_log_level,
        processors.TimeStamper("iso"),
        processors.format_exc_info,
    ]
    render: Processor = structlog.dev.ConsoleRenderer(colors=False) if sys.stderr.isatty() else _as_json
    structlog.configure(
        [*steps, render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: _QuietWriter(),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler()
    handler.setFormatter(stdlib.ProcessorFormatter(render, foreign_pre_chain=steps))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)


class _QuietWriter:
    """Writes lines to standard error and ignores failures, since a log on a full disk must not fail a job."""

    def _write(self, line: str) -> None:
        with suppress(OSError):
            os.write(sys.stderr.fileno(), f"{line}\n".encode())

    debug = info = warning = error = critical = _write
