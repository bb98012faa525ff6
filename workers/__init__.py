"""Running jobs. A Celery task supervises; a warm subprocess, the runner, computes within a memory limit."""
