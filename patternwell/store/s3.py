"""A bucket on an S3-compatible store. The address and the credentials come from the usual `AWS_` variables."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import BinaryIO

import structlog
from obstore.exceptions import AlreadyExistsError, BaseError, PreconditionError
from obstore.store import S3Store

from patternwell.errors import InvalidSpec, Unavailable
from patternwell.store.bucket import Bucket, Seen, checked
from patternwell.store.scratch import Scratch


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except BaseError as error:
        structlog.get_logger().warning("store_failed", error=str(error).partition("\n\nDebug source")[0])
        raise Unavailable("The S3 store is out of reach, or refuses this server. The server's log says why.") from None


class S3(Bucket):
    local = False

    def __init__(self, url: str, scratch: Scratch) -> None:
        if (endpoint := os.environ.get("AWS_ENDPOINT_URL", "")) and not os.environ.get("AWS_ACCESS_KEY_ID"):
            raise InvalidSpec("With AWS_ENDPOINT_URL, also set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")
        self._scratch = scratch
        with _reaching():
            self._store = S3Store.from_url(
                url,
                client_options={
                    "connect_timeout": "3s",
                    "read_timeout": "30s",
                    "timeout": "1h",
                    "allow_http": endpoint.startswith("http://"),
                },
                retry_config={"max_retries": 4, "retry_timeout": timedelta(seconds=5)},
            )

    def get(self, key: str) -> Seen | None:
        with _reaching(), suppress(FileNotFoundError):
            found = self._store.get(checked(key))
            version = {"e_tag": found.meta["e_tag"]}
            return Seen(found.bytes().to_bytes(), version)
        return None

    def exists(self, key: str) -> bool:
        with _reaching(), suppress(FileNotFoundError):
            return bool(self._store.head(checked(key)))
        return False

    def open(self, key: str) -> BinaryIO:
        with _reaching():
            return io.BytesIO(self._store.get(checked(key)).bytes().to_bytes())

    def fetch(self, key: str, to: Path) -> Path:
        if not to.exists():
            with _reaching(), self._scratch.folder() as folder:
                with (folder / "copy").open("wb") as file:
                    file.writelines(self._store.get(checked(key)))
                    file.flush()
                    os.fsync(file.fileno())
                with suppress(FileExistsError):  # the first copy stays, so that all runners map the same pages
                    os.link(folder / "copy", to)
        return to

    def swap(self, key: str, data: bytes, seen: Seen | None, durable: bool = True) -> bool:
        with _reaching(), suppress(AlreadyExistsError, PreconditionError, FileNotFoundError):
            return bool(self._store.put(checked(key), data, mode=seen.version if seen else "create"))
        return False

    def put(self, key: str, source: bytes | Path, durable: bool = True) -> None:
        with _reaching():
            self._store.put(checked(key), source, chunk_size=2**24, max_concurrency=4)

    def list(self, folder: str) -> dict[str, float]:
        with _reaching():
            found = self._store.list(checked(folder)).collect()
        return {one["path"].removeprefix(f"{folder}/"): one["last_modified"].timestamp() for one in found}

    def delete(self, key: str) -> None:
        with _reaching(), suppress(FileNotFoundError):
            self._store.delete(checked(key))

    def clear(self, folder: str) -> None:
        if keys := [f"{folder}/{name}" for name in self.list(folder)]:
            with _reaching(), suppress(FileNotFoundError):
                self._store.delete(keys)
