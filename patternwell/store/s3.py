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
from patternwell.store.bucket import Bucket, StoredObject, checked_key
from patternwell.store.scratch import Scratch


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except BaseError as error:
        structlog.get_logger().warning("store_failed", error=str(error).partition("\n\nDebug source")[0])
        raise Unavailable("The S3 store is out of reach, or refuses this server. The server's log says why.") from None


class S3(Bucket):
    local = False

    def __init__(self, url: str, scratch: Scratch) -> None:
        endpoint = os.environ.get("AWS_ENDPOINT_URL", "")
        if endpoint and not os.environ.get("AWS_ACCESS_KEY_ID"):
            raise InvalidSpec("With AWS_ENDPOINT_URL, also set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")
        self._scratch = scratch
        with _translated_errors():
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

    def get(self, key: str) -> StoredObject | None:
        with _translated_errors(), suppress(FileNotFoundError):
            found = self._store.get(checked_key(key))
            e_tag = found.meta["e_tag"]  # reading the bytes uses up `found`
            return StoredObject(found.bytes().to_bytes(), e_tag)
        return None

    def exists(self, key: str) -> bool:
        with _translated_errors(), suppress(FileNotFoundError):
            return bool(self._store.head(checked_key(key)))
        return False

    def open(self, key: str) -> BinaryIO:
        with _translated_errors():
            return io.BytesIO(self._store.get(checked_key(key)).bytes().to_bytes())

    def fetch(self, key: str, to: Path) -> Path:
        if not to.exists():
            with _translated_errors(), self._scratch.folder() as folder:
                with (folder / "copy").open("wb") as file:
                    file.writelines(self._store.get(checked_key(key)))
                    file.flush()
                    os.fsync(file.fileno())
                with suppress(FileExistsError):  # the first copy stays, so that all runners map the same pages
                    os.link(folder / "copy", to)
        return to

    def put_if_unchanged(self, key: str, data: bytes, seen: StoredObject | None, durable: bool = True) -> bool:
        with _translated_errors(), suppress(AlreadyExistsError, PreconditionError, FileNotFoundError):
            return bool(self._store.put(checked_key(key), data, mode={"e_tag": seen.e_tag} if seen else "create"))
        return False

    def put(self, key: str, source: bytes | Path, durable: bool = True) -> None:
        with _translated_errors():
            self._store.put(checked_key(key), source, chunk_size=2**24, max_concurrency=4)

    def list(self, folder: str) -> dict[str, float]:
        with _translated_errors():
            found = self._store.list(checked_key(folder)).collect()
        return {one["path"].removeprefix(f"{folder}/"): one["last_modified"].timestamp() for one in found}

    def delete(self, key: str) -> None:
        with _translated_errors(), suppress(FileNotFoundError):
            self._store.delete(checked_key(key))

    def clear(self, folder: str) -> None:
        if keys := [f"{folder}/{name}" for name in self.list(folder)]:
            with _translated_errors(), suppress(FileNotFoundError):
                self._store.delete(keys)
