"""The service's settings. Each is also an environment variable, `PATTERNWELL_` and its name in capitals."""

import os
from pathlib import Path
from typing import Annotated, Literal

from platformdirs.unix import Unix
from pydantic import BaseModel, BeforeValidator, Field
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from patternwell.specs.fits import MAX_GRID
from patternwell.specs.sampling import MAX_SAMPLE_SIZE
from patternwell.store.blobs import Blobs
from patternwell.store.copies import Copies
from patternwell.store.jobs import Jobs
from patternwell.store.task_state import TaskState, connect


def _split_at_commas(value: object) -> object:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _data_home() -> Path:
    """The XDG data folder, on macOS too."""
    return Unix("patternwell").user_data_path


_CommaList = Annotated[list[str], NoDecode, BeforeValidator(_split_at_commas)]


class Limits(BaseModel):
    """What this server takes. A request past one of them is refused before any work is done."""

    model_config = {"use_attribute_docstrings": True}

    max_sample_size: int = Field(MAX_SAMPLE_SIZE, ge=1, le=MAX_SAMPLE_SIZE)
    """The largest `n`, and the most patterns in one range."""
    max_page_size: int = Field(10_000, ge=100)
    """The largest `limit` of a list, of items and of rows."""
    max_grid_size: int = Field(MAX_GRID, ge=1, le=MAX_GRID)
    """The most λ in a fit."""
    max_upload_mb: int = Field(512, ge=1, le=2047)
    """The largest file. It may be twice that once it is decompressed."""
    max_spec_mb: int = Field(8, ge=1)
    """The largest body that is not a file."""
    max_json_depth: int = Field(32, ge=8, le=200)
    """How deeply such a body may nest."""
    max_waiting: int = Field(1000, ge=1)
    """The most jobs that wait in each lane. Past it, the answer is 429."""
    time_limit: float = Field(3600, gt=0, allow_inf_nan=False)
    """The default and the largest `time_limit`, in seconds."""


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(env_prefix="PATTERNWELL_", env_ignore_empty=True, hide_input_in_errors=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    data_dir: Path = Field(default_factory=_data_home)
    store_url: str = Field("", pattern=r"^(s3://.+)?$")
    redis_url: str = Field("", repr=False)
    workers: int = Field(min(os.cpu_count() or 1, 4), ge=1)
    api_keys: _CommaList = Field([], repr=False)
    read_only_api_keys: _CommaList = Field([], repr=False)
    cors_origins: _CommaList = []
    job_memory_mb: int = Field(2048, ge=64)
    cache_mb: int = Field(256, ge=0)
    copies_mb: int = Field(8192, ge=0)
    drain_seconds: float = Field(20, ge=0, allow_inf_nan=False)
    log_level: Literal["info", "warning", "error"] = "info"

    @property
    def has_keys(self) -> bool:
        return bool(self.api_keys or self.read_only_api_keys)

    def jobs(self) -> Jobs:
        blobs = Blobs(self.data_dir, self.store_url)
        return Jobs(blobs, TaskState(connect(self.redis_url)), cache_bytes=self.cache_mb * 2**20)

    def copies(self, jobs: Jobs) -> Copies:
        return Copies(jobs.blobs, self.copies_mb * 2**20)

    def environment(self) -> dict[str, str]:
        """The environment variables that give a child process these settings."""
        texts = {name: ",".join(value) if isinstance(value, list) else str(value) for name, value in self}
        return os.environ | {f"PATTERNWELL_{name.upper()}": text for name, text in texts.items()}
