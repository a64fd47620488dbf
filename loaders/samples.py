"""The samples of a row's sound, without torch."""

import math
import wave
from io import BytesIO

import av
import numpy as np


def decode(data: bytes, seconds: float = math.inf) -> tuple[np.ndarray, int]:
    """Mono samples (16-bit, or floats for Opus) and their rate. Decoding may stop once it has `seconds` of them."""
    if data.startswith(b"RIFF"):
        with wave.open(BytesIO(data)) as file:
            return np.frombuffer(bytearray(file.readframes(file.getnframes())), "<i2"), file.getframerate()
    if data.startswith(b"fLaC") and _flac_seconds(data) <= seconds:
        return _whole_flac(data)
    pieces, count = [], 0
    with av.open(BytesIO(data), "r") as container:
        stream = container.streams.audio[0]
        stream.codec_context.thread_count = 1
        for frame in container.decode(stream):
            pieces.append(frame.to_ndarray()[0])
            if (count := count + frame.samples) >= seconds * frame.sample_rate:
                break
        return np.concatenate(pieces), frame.sample_rate


def _flac_seconds(data: bytes) -> float:
    fields = int.from_bytes(data[18:26])  # of STREAMINFO: the rate in the first 20 bits, the samples in the last 36
    return fields % 2**36 / (fields >> 44) or math.inf


def _whole_flac(data: bytes) -> tuple[np.ndarray, int]:
    """FFmpeg's decoder takes all frames as one packet. That spares the demuxer's search for each frame's end."""
    start, last = 4, 0
    while not last:  # metadata blocks
        last, start = data[start] >> 7, start + 4 + int.from_bytes(data[start + 1 : start + 4])
    decoder = av.CodecContext.create("flac", "r")
    decoder.extradata, decoder.thread_count = data[8:42], 1
    frames = decoder.decode(av.Packet(data[start:]))
    return np.concatenate([frame.to_ndarray()[0] for frame in frames]), frames[0].sample_rate
