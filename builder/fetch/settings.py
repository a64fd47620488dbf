"""The recipe's `download` section, and what a run is allowed that a published recipe must not say."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, field_validator

from reelset.builder.settings import Settings

Positive = Annotated[float, Field(gt=0)]


class DownloadSettings(Settings):
    """docs/sources.md explains each key."""

    short_side: Annotated[int, Field(ge=16)] | None = None  # None: what the `extract` section needs
    licenses: tuple[str, ...] = ()
    subtitles: tuple[str, ...] = ()
    robots: bool = True
    connections: Annotated[int, Field(ge=1, le=512)] = 16
    per_host: Annotated[int, Field(ge=1, le=4096)] = 12
    per_host_per_minute: Positive | None = None
    attempts: Annotated[int, Field(ge=1, le=20)] = 3
    max_wait_seconds: Annotated[float, Field(ge=0)] = 300
    timeout_seconds: Positive = 30
    min_kb_per_second: Annotated[float, Field(ge=0)] = 4
    max_mb: Positive = 4000
    waiting_mb: Positive = 4000
    stop_after: Annotated[int, Field(ge=2)] | None = 50

    @field_validator("licenses", "subtitles", mode="before")
    @classmethod
    def _listed(cls, value: object) -> object:
        return [name.strip() for name in value.split(",") if name.strip()] if isinstance(value, str) else value


@dataclass(frozen=True)
class Access:
    allow_private_hosts: bool = False
    yt_dlp: tuple[str, ...] = ()  # its command-line options
