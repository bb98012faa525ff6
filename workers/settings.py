"""The service's settings. Each is also an environment variable, `PATTERNWELL_` and its name in capitals."""

import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from patternwell.store.jobs import Jobs


def _split_at_commas(value: Any) -> Any:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _data_home() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "patternwell"


_List = Annotated[list[str], NoDecode, BeforeValidator(_split_at_commas)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PATTERNWELL_", env_ignore_empty=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    data_dir: Path = Field(default_factory=_data_home)
    redis_url: str = ""
    workers: int = Field(min(os.cpu_count() or 1, 4), ge=1)
    api_keys: _List = Field([], repr=False)
    cors_origins: _List = []
    job_memory_mb: int = Field(2048, ge=64)
    time_limit: float = Field(3600, gt=0, allow_inf_nan=False)
    max_upload_mb: int = Field(512, ge=1, le=2047)
    cache_mb: int = Field(256, ge=0)

    def jobs(self) -> Jobs:
        return Jobs(self.data_dir, self.redis_url, self.cache_mb * 2**20)

    def environment(self) -> dict[str, str]:
        """What gives a child process these settings."""
        texts = {name: ",".join(value) if isinstance(value, list) else str(value) for name, value in self}
        return os.environ | {f"PATTERNWELL_{name.upper()}": text for name, text in texts.items()}
