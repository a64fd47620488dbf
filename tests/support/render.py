"""Videos whose right rows are known: each frame shows its number, and the sound tells the time."""

import io
import os
from fractions import Fraction
from itertools import accumulate
from pathlib import Path

import av
import cv2
import numpy as np

os.environ.setdefault("SVT_LOG", "1")

COLOURS = [(200, 40, 40), (70, 140, 200), (225, 225, 215), (30, 110, 40), (190, 170, 230), (110, 60, 30)]
BITS = 18
QUICK = {
    "libx264": {"preset": "veryfast", "crf": 18, "sc_threshold": 0},
    "libx265": {"preset": "ultrafast", "crf": 18, "x265-params": "log-level=none:scenecut=0:pools=none"},
    "libvpx-vp9": {"cpu-used": 5, "crf": 18, "b": 0, "auto-alt-ref": 1, "lag-in-frames": 16},
    "libvpx": {"cpu-used": 8, "b": 1_000_000},
    "libsvtav1": {"preset": 11, "crf": 20, "svtav1-params": "lp=1"},
}
MATRICES = {1: "ITU709", 2: "ITU601", 5: "ITU601", 6: "ITU601", 9: "BT2020"}


def draw(number, scene, time, size=(160, 96)):
    """RGB: the number in Gray code along the top, a moving ripple, and the scene's plain colour in the lowest third."""
    image = np.empty((96, 160, 3), np.float32)
    image[:] = COLOURS[scene % len(COLOURS)]
    image[:64] *= 1 + 0.12 * np.sin(np.arange(160) / 12 + time * np.pi)[:, None]
    image[12:20] = np.repeat([40, 220] * 10, 8)[:, None]  # something sharp
    code = number ^ number >> 1
    bits = [1, *(code >> bit & 1 for bit in range(BITS)), 0]
    image[:8] = np.repeat(np.where(bits, 180, 80), 8)[:, None]
    return cv2.resize(image.clip(0, 255).astype(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)


def number_of(image):
    """The number on an upright RGB frame of any size."""
    image = np.asarray(image)
    height, width = image.shape[:2]
    levels = [image[height // 24, int((block + 0.5) * width / 20)].mean() for block in range(20)]
    assert levels[0] > levels[-1] + 40, "the frame is not upright"
    code, number = sum(int(level > (levels[0] + levels[-1]) / 2) << bit for bit, level in enumerate(levels[1:-1])), 0
    while code:
        number, code = number ^ code, code >> 1
    return number


def colour_of(image):
    image = np.asarray(image)
    height, width = image.shape[:2]
    return image[height * 3 // 4 : height * 9 // 10, width // 4 : width * 3 // 4].mean(axis=(0, 1))


def signal(times):
    """Noise under 1 kHz that never repeats, as a function of time."""

    def knot(index):
        mixed = index.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        mixed = (mixed ^ mixed >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)
        return (mixed >> np.uint64(40)) / 2**23 - 1

    index, share = np.divmod((np.asarray(times) + 100) * 1000, 1)
    return 0.4 * (knot(index) * (1 - share) + knot(index + 1) * share)


def lateness(samples, rate, claimed):
    """Seconds by which mono samples lie after the time claimed for their first. Only the first half second counts."""
    heard = np.asarray(samples, np.float64).ravel()[: rate // 2 : rate // 4000]
    step = (rate // 4000) / rate
    truth = signal(claimed + np.arange(-1000, len(heard) + 1000) * step)
    match = np.correlate(truth, heard) / (np.linalg.norm(heard) * truth.std() * len(heard) ** 0.5 + 1e-9)
    assert match.max() > 0.6, "this is not the sound of that time"
    return (match.argmax() - 1000) * step


def render(
    path,
    scenes=(2, 2),
    *,
    fps=25,
    times=None,
    size=(160, 96),
    codec="libx264",
    options=None,
    gop=30,
    pix_fmt="yuv420p",
    colours=(2, 1, 2, 2),
    paint=draw,
    sound="aac",
    heard=None,
    rate=48_000,
    layout="stereo",
    start=0,
    first=0,
    prepare=lambda container: None,
    format=None,
):
    """Write a video whose scenes last the given seconds, and return its path.

    `times` are the frames' own, for a variable rate. `colours` are FFmpeg's numbers for matrix, range, transfer and
    primaries. `heard` lists the spans that have sound. `start` shifts the file's clock. `first` is the first frame's
    number, and changes the colours: it makes another video.
    """
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    ends = list(accumulate(scenes))
    fps = Fraction(fps)
    base = 1 / fps if times is None else Fraction(1, 1000)
    times = [number / fps for number in range(round(ends[-1] * fps))] if times is None else times
    with av.open(f"file:{path}", "w", format, container_options={"fflags": "+bitexact"}) as container:
        if codec:
            video = container.add_stream(codec, fps, {**QUICK.get(codec, {"b": 1_000_000}), **(options or {})})
            encoder = video.codec_context
            encoder.width, encoder.height, encoder.pix_fmt, encoder.gop_size = *size, pix_fmt, gop
            encoder.colorspace, encoder.color_range, encoder.color_trc, encoder.color_primaries = colours
            encoder.time_base, encoder.thread_count = base, 1
        if sound:
            audio = container.add_stream(sound, rate, {"aac_coder": "fast"} if sound == "aac" else {}, layout=layout)
        prepare(container)
        packets = []
        for number, time in enumerate(times if codec else ()):
            scene = sum(time >= end - 1e-6 for end in ends[:-1])
            image = paint(first + number, first + scene, float(time), size)
            frame = _frame(image, pix_fmt, colours)
            frame.pts, frame.time_base = round((time + start) / base), base
            packets += video.encode(frame)
        packets += video.encode(None) if codec else []
        if sound:
            packets += _sound(audio, [(0, ends[-1])] if heard is None else heard, rate, layout, start)
        container.start_encoding()
        container.mux(sorted(packets, key=lambda packet: packet.dts * float(packet.time_base)))
    return path


def _frame(image, pix_fmt, colours):
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24" if image.dtype == np.uint8 else "rgb48le")
    return frame.reformat(format=pix_fmt, dst_colorspace=MATRICES[colours[0]], dst_color_range=colours[1], threads=1)


def _sound(stream, spans, rate, layout, start):
    """All of the sound is encoded, and the packets outside the spans are left out, as a recorder drops them."""
    if not spans:
        return []
    channels = av.AudioLayout(layout).nb_channels
    samples = np.zeros((round(spans[-1][1] * rate), channels), np.int16)
    samples[:, slice(2, 3) if channels == 6 else slice(None)] = signal(np.arange(len(samples)) / rate)[:, None] * 32767
    frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "s16", layout)
    frame.sample_rate, frame.time_base, frame.pts = rate, Fraction(1, rate), round(start * rate)
    packets = [*stream.encode(frame), *stream.encode(None)]
    times = (max(0, packet.pts * float(packet.time_base) - start) for packet in packets)
    return [packet for packet, time in zip(packets, times, strict=True) if any(a <= time < b for a, b in spans)]


def frames_of(data, **options):
    """The times and RGB frames of a video file's bytes."""
    with av.open(io.BytesIO(data), container_options=options) as container:
        return [(frame.time, frame.to_ndarray(format="rgb24")) for frame in container.decode(video=0)]


def sound_of(data):
    """The mono samples of a file's bytes, their rate, and the time of the first."""
    with av.open(io.BytesIO(data)) as container:
        frames = list(container.decode(audio=0))
        resampler = av.AudioResampler("s16", "mono")
        pieces = [piece.to_ndarray()[0] for frame in (*frames, None) for piece in resampler.resample(frame)]
        return np.concatenate(pieces), frames[0].sample_rate, frames[0].time
