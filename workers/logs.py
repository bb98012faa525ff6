"""Logs on standard error: one JSON object a line, or plain lines on a terminal. Libraries' logs take the same form.

No header, query, body or setting is ever logged, so no key is.
"""

import logging
import os
import sys
from contextlib import suppress
from typing import Any

import orjson
import structlog
from structlog import contextvars, processors, stdlib

log = structlog.get_logger()


def _as_json(_: Any, __: str, event: Any) -> str:
    return orjson.dumps(event, default=str).decode()


def configure_logs(process: str, level: str) -> None:
    steps: list[Any] = [
        contextvars.merge_contextvars,
        lambda _, __, event: event | {"process": process},
        processors.add_log_level,
        processors.TimeStamper("iso"),
        processors.format_exc_info,
    ]
    render: Any = structlog.dev.ConsoleRenderer(colors=False) if sys.stderr.isatty() else _as_json
    structlog.configure(
        [*steps, render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: _Lines(),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler()
    handler.setFormatter(stdlib.ProcessorFormatter(render, foreign_pre_chain=steps))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)


class _Lines:
    """A log on a full disk must not fail the work that it tells of."""

    def _write(self, line: str) -> None:
        with suppress(OSError):
            os.write(sys.stderr.fileno(), f"{line}\n".encode())

    debug = info = warning = error = critical = _write
