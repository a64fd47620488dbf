"""Small copies of a row's media, as data addresses, in the formats that every browser plays."""

import base64
import io
import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import av
import numpy as np
from PIL import Image

from reelset.loaders.columns import Row

SOUND_RATE = 24_000
MAX_FPS = 15


@dataclass(frozen=True)
class Size:
    pixels: int  # of the longer side
    seconds: float = math.inf


@dataclass
class Preview:
    image: str | None = None
    audio: str | None = None
    video: str | None = None
    is_damaged: bool = False


def preview(row: Row, size: Size) -> Preview:
    found = Preview()
    try:
        if "image" in row:
            found.image = _still(Image.open(io.BytesIO(row["image"]["bytes"])), size)
        if "audio" in row:
            found.audio = _sound(row["audio"]["bytes"], size)
        if "video" in row:
            found.video, found.image = _clip(row["video"]["bytes"], size)
    except av.FFmpegError, OSError, IndexError:
        found.is_damaged = True
    return found


def address(data: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def _still(image: Image.Image, size: Size) -> str:
    image.thumbnail((size.pixels, size.pixels))
    image.convert("RGB").save(file := io.BytesIO(), "JPEG", quality=75)
    return address(file.getvalue(), "image/jpeg")


def _sound(data: bytes, size: Size) -> str:
    with av.open(file := io.BytesIO(), "w", "mp3") as output:
        stream = output.add_stream("libmp3lame", SOUND_RATE, {"b": "48k", "compression_level": "7"}, layout="mono")
        _copy_sound(data, output, stream, size)
    return address(file.getvalue(), "audio/mpeg")


def _copy_sound(data: bytes, output: Any, stream: Any, size: Size) -> None:
    with av.open(io.BytesIO(data), "r") as source:
        for frame in source.decode(audio=0):
            if (frame.time or 0) >= size.seconds:
                break
            frame.pts = None
            output.mux(stream.encode(frame))
    output.mux(stream.encode(None))


def _clip(data: bytes, size: Size) -> tuple[str, str]:
    """The clip, and its middle frame."""
    with av.open(io.BytesIO(data), "r") as source, av.open(file := io.BytesIO(), "w", "mp4") as output:
        frames = list(_small_frames(source, size))
        video = output.add_stream("libx264", MAX_FPS, {"preset": "veryfast", "crf": "29", "threads": "1"})
        encoder = video.codec_context
        encoder.height, encoder.width = frames[0][1].shape[:2]
        encoder.colorspace = 6  # BT.601, which the conversion from RGB uses
        sound = source.streams.audio and output.add_stream(
            "aac", SOUND_RATE, {"b": "40k", "aac_coder": "fast"}, layout="mono"
        )
        for tick, pixels in frames:
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts, frame.time_base = tick, Fraction(1, MAX_FPS)
            output.mux(video.encode(frame))
        output.mux(video.encode(None))
        if sound:
            _copy_sound(data, output, sound, size)
    return address(file.getvalue(), "video/mp4"), _still(Image.fromarray(frames[len(frames) // 2][1]), size)


def _small_frames(source: Any, size: Size) -> Iterator[tuple[int, np.ndarray]]:
    """Upright RGB frames, each with its tick at MAX_FPS."""
    scaler, last = av.video.reformatter.VideoReformatter(), -1
    stream = source.streams.video[0]
    stream.codec_context.thread_count = 1
    for frame in source.decode(stream):
        if frame.time >= size.seconds and last >= 0:
            return
        if (tick := int(frame.time * MAX_FPS)) > last:
            sides = frame.width * float(stream.sample_aspect_ratio or 1), frame.height
            width, height = (max(2, round(side * min(1, size.pixels / max(sides)) / 2) * 2) for side in sides)
            pixels = scaler.reformat(frame, width, height, "rgb24", interpolation="BILINEAR", threads=1).to_ndarray()
            yield (last := tick), np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)))
