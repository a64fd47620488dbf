"""The recipe's `caption` section. docs/captions.md explains each key.

A key that is None expresses no wish: the column keeps what the dataset already uses, or gets the profile's value.
"""

from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from reelset.builder.settings import Settings

LOCAL = "local:"  # how a dataset names a model that came from a folder

Precision = Literal["auto", "float32", "bfloat16"]


def is_path(model: str) -> bool:
    return model.startswith(("/", ".", "~")) or Path(model).is_dir()


def public_name(model: str) -> str:
    return LOCAL + Path(model).expanduser().resolve().name if is_path(model) else model


class Captioner(Settings):
    model: Annotated[str, Field(min_length=1, max_length=255)] | None = None
    server: str | None = None
    trust_remote_code: bool | None = None
    license: str | None = None
    prompt: Annotated[str, Field(min_length=1)] | None = None
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    top_p: Annotated[float, Field(gt=0, le=1)] | None = None
    beams: Annotated[int, Field(ge=1, le=16)] | None = None
    min_tokens: Annotated[int, Field(ge=0, le=4096)] | None = None
    max_tokens: Annotated[int, Field(ge=1, le=4096)] | None = None
    frames: Annotated[int, Field(ge=1, le=256)] | None = None
    image_size: Annotated[int, Field(ge=32, le=8192)] | None = None
    clean: bool | None = None

    @field_validator("server")
    @classmethod
    def _api_root(cls, value: str | None) -> str | None:
        if value is None:
            return None
        url = urlsplit(value.strip())
        if url.scheme not in ("http", "https") or not url.hostname or url.port == 0:
            raise ValueError("a server is written like http://localhost:8000/v1")
        if url.username or url.password or url.query:
            raise ValueError("give the server's key in the environment variable OPENAI_API_KEY, not in its URL")
        return url._replace(path=url.path.rstrip("/").removesuffix("/chat/completions") or "/v1").geturl()

    def wishes(self) -> dict[str, Any]:
        return self.model_dump(include=set(Captioner.model_fields), exclude_none=True)

    def public(self) -> Self:
        model = self.model and public_name(self.model)
        return self.model_copy(update={"model": model, "server": None, "trust_remote_code": None})


class Extra(Captioner):
    """A column beyond the papers'. Any key that is set turns it on."""

    enabled: bool | None = None

    def is_wanted(self) -> bool:
        return bool(self.wishes()) if self.enabled is None else self.enabled


class CaptionSettings(Settings):
    profile: Literal["default", "cpu", "gpu", "avt", "bvd"] = "default"
    audio_image_text: Captioner = Captioner()
    video: Captioner = Captioner()
    audio: Captioner = Captioner()
    frame: Captioner = Captioner()
    sound_text: Extra = Extra()
    transcript: Extra = Extra()
    fused_text: Extra = Extra()
    precision: Precision = "auto"
    batch_size: Annotated[int, Field(ge=1, le=1024)] | None = None
    requests: Annotated[int, Field(ge=1, le=1024)] = 64
    retries: Annotated[int, Field(ge=0, le=1000)] = 10
    timeout_seconds: Annotated[float, Field(gt=0)] = 600

    def public(self) -> Self:
        """Without servers, paths and trust: a dataset gets published, and its readers run what it names."""
        return self.model_copy(update={name: value.public() for name, value in self if isinstance(value, Captioner)})
