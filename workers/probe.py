"""A health check for a machine of workers: `python -m workers.probe` fails unless one of them is ready."""

import socket
import sys
import time

from workers.settings import Settings

#: A ready worker touches this file in the data folder every second. Containers can share that folder.
HEARTBEAT = f"heartbeat-{socket.gethostname()}"

if __name__ == "__main__":
    heartbeat = Settings().data_dir / HEARTBEAT
    is_recent = heartbeat.exists() and time.time() - heartbeat.stat().st_mtime <= 10
    sys.exit(0 if is_recent else 1)
