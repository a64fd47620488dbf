"""Stills and sounds as files. None of them carries a tag."""

import io
import wave
from typing import Any

import av
import cv2
import numpy as np

from reelset.builder.extract.parts import Media
from reelset.builder.media.sound import Style

cv2.setNumThreads(0)  # each worker has one core

BARE = {"fflags": "+bitexact"}  # no version tags, no random ids
_SOUND_FILES: dict[str, tuple[str, dict[str, Any]]] = {
    "flac": ("flac", {"compression_level": 1, "frame_size": 4608}),
    "opus": ("libopus", {"b": 64_000, "compression_level": 5}),
}


def jpeg(image: np.ndarray, quality: int) -> Media:
    return Media(cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, quality))[1].tobytes(), "jpg")


def wav(samples: np.ndarray, rate: int) -> Media:
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, rate, len(samples), "NONE", ""))
        writer.writeframes(samples.tobytes())
    return Media(file.getvalue(), "wav")


def compressed(samples: np.ndarray, style: Style, codec: str) -> Media:
    encoder, options = _SOUND_FILES[codec]
    file = io.BytesIO()
    with av.open(
        file, "w", codec, container_options=BARE | ({"metadata_header_padding": "0"} if codec == "flac" else {})
    ) as container:
        stream = add_sound_encoder(container, encoder, style, options)
        container.mux(encode_sound(stream, samples, style))
    return Media(file.getvalue(), codec)


def add_sound_encoder(container: Any, encoder: str, style: Style, options: dict[str, Any]) -> Any:
    format = "fltp" if encoder == "aac" else "s16"
    stream = container.add_stream(encoder, style.rate, options, layout=style.layout, format=format)
    stream.codec_context.thread_count = 1
    return stream


def encode_sound(stream: Any, samples: np.ndarray, style: Style) -> list[av.Packet]:
    frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "s16", style.layout)
    frame.sample_rate, frame.pts = style.rate, 0
    return [*stream.encode(frame), *stream.encode(None)]
