"""A health check for a machine of workers: `python -m workers.probe` fails unless a worker is ready."""

import sys

from patternwell.store.board import Board, connect
from workers.settings import Settings

if __name__ == "__main__":
    sys.exit(not Board(connect(Settings().redis_url)).ready_workers("long"))
