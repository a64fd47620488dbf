"""Decoding a row's media for a model, with PyAV and Pillow alone."""

import io
from contextlib import suppress
from dataclasses import dataclass

import av
import numpy as np
from PIL import Image

from reelset.builder.captions.model import RowError
from reelset.builder.media.look import Turn

SAMPLE_RATE = 16_000


@dataclass
class Clip:
    frames: list[Image.Image]
    indices: list[int]
    total: int  # frames in the whole clip
    seconds: float


def jpeg(data: bytes, longer_side: int | None) -> bytes:
    """A still for a server. One that is small enough goes as it is."""
    with suppress(OSError):
        if (image := Image.open(io.BytesIO(data))).format == "JPEG" and max(image.size) <= (longer_side or 1e9):
            return data
    return as_jpeg(still(data, longer_side))


def as_jpeg(image: Image.Image) -> bytes:
    image.save(file := io.BytesIO(), "JPEG", quality=92)
    return file.getvalue()


def still(data: bytes, longer_side: int | None) -> Image.Image:
    try:
        image = Image.open(io.BytesIO(data)).convert("RGB")
    except OSError:
        raise RowError("the image cannot be decoded") from None
    if longer_side:
        image.thumbnail((longer_side, longer_side))
    return image


def clip(data: bytes, count: int, longer_side: int | None) -> Clip:
    """Up to `count` upright frames, each from the middle of an equal part of the clip."""
    try:
        with av.open(io.BytesIO(data), "r") as container:
            stream = container.streams.video[0]
            total, seconds = stream.frames, float((stream.duration or 0) * (stream.time_base or 0))
            count = min(count, total)
            indices = [(2 * part + 1) * total // (2 * count) for part in range(count)]
            frames, turn = [], Turn.of(stream)
            for index, frame in enumerate(container.decode(stream)):
                if index in indices:
                    scale = min(1, (longer_side or 1e9) / max(frame.width, frame.height))
                    width, height = (max(1, round(side * scale)) for side in (frame.width, frame.height))
                    pixels = frame.to_ndarray(format="rgb24", width=width, height=height, interpolation="AREA")
                    frames.append(Image.fromarray(turn.apply(pixels)))
                    if len(frames) == count:
                        return Clip(frames, indices, total, seconds)
    except av.FFmpegError, IndexError:
        pass
    raise RowError("the clip cannot be decoded")


def sound(data: bytes, rate: int = SAMPLE_RATE) -> np.ndarray:
    """Mono float samples of a sound or a clip. A clip without sound has none."""
    resampler = av.AudioResampler("s16", "mono", rate, threads=1)  # FFmpeg normalises a downmix only to integers
    parts = [np.zeros(0, np.int16)]
    try:
        with av.open(io.BytesIO(data), "r") as container:
            if container.streams.audio:
                for frame in container.decode(audio=0):
                    parts += [part.to_ndarray()[0] for part in resampler.resample(frame)]
                parts += [part.to_ndarray()[0] for part in resampler.resample(None)]
    except av.FFmpegError:
        raise RowError("the sound cannot be decoded") from None
    return np.concatenate(parts).astype(np.float32) / 32768
