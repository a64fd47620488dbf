"""The recipe's `extract` section. The defaults are the `default` recipe; docs/recipes.md explains each key."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from reelset.builder.filters.settings import Filters, Share
from reelset.builder.settings import Settings
from reelset.loaders.columns import CONFIGS, Config

Level = Annotated[float, Field(ge=0, le=255)]
Seconds = Annotated[float, Field(ge=0, le=1e6)]
Side = Annotated[int, Field(ge=16, le=8192)]
Rate = Annotated[int, Field(ge=8000, le=192_000)]
Quality = Annotated[int, Field(ge=1, le=100)]
Amplitude = Annotated[int, Field(ge=0, le=32767)]


class Borders(Settings):
    frames: Literal["several", "middle"] = "several"
    level: Level = 15


class Scenes(Settings):
    detector: Literal["transitions", "content"] = "transitions"
    threshold: Level = 30  # of the content detector
    min_seconds: Seconds = 0.6
    max_seconds: Annotated[float, Field(ge=2, le=1800)] = 30
    analysis_width: Side = 96
    min_video_seconds: Seconds = 0
    max_video_seconds: Seconds | None = None


class Pairs(Settings):
    within: Literal["scenes", "fragments"] = "scenes"
    fragment_threshold: Annotated[float, Field(gt=0)] = 90
    fragment_distance: Annotated[int, Field(ge=1, le=30)] = 1
    seconds: Annotated[float, Field(ge=0.1, le=30)] = 1
    silence_level: Amplitude = 100
    silence_seconds: Annotated[float, Field(gt=0)] = 0.5
    dark_level: Level = 10
    keep_one_in: Annotated[int, Field(ge=1)] = 3
    size: Side = 512
    quality: Quality = 90
    sample_rate: Rate = 16_000


class Video(Settings):
    min_motion: Level = 2.0
    codec: Literal["copy", "h264", "hevc", "vp9", "av1"] = "copy"
    crf: Annotated[int, Field(ge=1, le=51)] = 22
    preset: Literal["ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow"] = "veryfast"
    short_side: Annotated[Side, Field(multiple_of=2)] | None = None
    crop: Literal["none", "borders", "square"] = "none"

    @model_validator(mode="after")
    def _copies_keep_their_size(self) -> Self:
        if self.codec == "copy" and (self.short_side or self.crop != "none"):
            raise ValueError("copied clips cannot be resized or cropped; also set extract.video.codec=h264")
        return self


class Audio(Settings):
    codec: Literal["flac", "opus"] = "flac"
    sample_rate: Rate = 48_000
    window_seconds: Annotated[float, Field(ge=0.1, le=1800)] | None = None
    needs_clip: bool = False
    silence_level: Amplitude = 100
    max_silence: Share | None = 0.9

    @model_validator(mode="after")
    def _opus_rate(self) -> Self:
        if self.codec == "opus" and self.sample_rate != 48_000:
            raise ValueError("Opus always decodes at 48000 Hz; leave extract.audio.sample_rate at that")
        return self


class Frames(Settings):
    min_scene_score: Share = 0.1
    black_level: Share = 0.1
    crop_borders: bool = True
    short_side: Side = 720
    quality: Quality = 90


class ExtractSettings(Settings):
    configs: Annotated[tuple[Config, ...], Field(min_length=1)] = CONFIGS
    borders: Borders = Borders()
    scenes: Scenes = Scenes()
    pairs: Pairs = Pairs()
    video: Video = Video()
    audio: Audio = Audio()
    frame: Frames = Frames()
    filters: Filters = Filters()

    @field_validator("configs", mode="before")
    @classmethod
    def _listed(cls, value: object) -> object:
        return value.replace(",", " ").split() if isinstance(value, str) else value

    @field_validator("configs")
    @classmethod
    def _in_standard_order(cls, value: tuple[Config, ...]) -> tuple[Config, ...]:
        return tuple(config for config in CONFIGS if config in value)


class Limits(Settings):
    """The recipe's `limits` section. These change no row, so they may change between runs."""

    max_pixels: Annotated[int, Field(gt=0)] = 8192 * 4352
    max_hours: Annotated[float, Field(gt=0)] = 24
    stall_seconds: Annotated[float, Field(gt=0)] = 120
    checkpoint_seconds: Seconds = 60
