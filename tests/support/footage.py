"""Seeded footage that can be rendered again as a copy: from any time, at any size, through any codec."""

from fractions import Fraction
from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np

SIZE = 192, 108
SHOT = 3.1  # seconds
_LONGEST = 200


def wander(seed, time, count, pace):
    """Values near -1 to 1 that drift smoothly and never repeat."""
    knots = _knots(seed, count)
    index, share = divmod(time * pace, 1)
    share = share * share * (3 - 2 * share)
    return knots[int(index)] * (1 - share) + knots[int(index) + 1] * share


@cache
def _knots(seed, count):
    return np.random.default_rng(seed).uniform(-1, 1, (_LONGEST * 8, count))


@cache
def _scenery(seed):
    random = np.random.default_rng(seed)
    image = cv2.resize(random.integers(30, 230, (5, 8, 3), np.uint8), (384, 216), interpolation=cv2.INTER_CUBIC)
    for _ in range(60):
        centre, axes = random.integers(0, (384, 216)).tolist(), random.integers(3, 30, 2).tolist()
        cv2.ellipse(image, centre, axes, random.uniform(0, 180), 0, 360, random.integers(20, 255, 3).tolist(), -1)
    return image


def film(seed, time):
    """Shots of a hand-held camera."""
    x, y = wander(seed, time, 2, 1.3)
    shift = np.float32([[1, 0, 40 * x - 96], [0, 1, 25 * y - 54]])
    return cv2.warpAffine(_scenery((seed, int(time / SHOT))), shift, SIZE)


def talking_head(seed, time):
    """One person before one fixed camera, whatever the seed."""
    image = _scenery(0)[: SIZE[1], : SIZE[0]].copy()
    (x, y), (mouth,) = wander(seed, time, 2, 1.3), wander(seed, time, 1, 5)
    centre = round(16 * (96 + 9 * x)), round(16 * (56 + 4 * y))
    cv2.ellipse(image, centre, (16 * 22, 16 * 30), 0, 0, 360, (225, 180, 150), -1, cv2.LINE_AA, 4)
    lips = centre[0], centre[1] + 16 * 14
    cv2.ellipse(image, lips, (16 * 8, round(16 * (3 + 2.5 * mouth))), 0, 0, 360, (90, 20, 20), -1, cv2.LINE_AA, 4)
    return image


def voice(seed, times):
    """Harmonics of one voice, whose pitch and loudness move as in speech."""
    knots = _knots(seed, 9)
    at = np.arange(len(knots)) / 6
    glide = np.concatenate([[0], np.cumsum(knots[:-1, 0]) / 6])
    phase = 2 * np.pi * (150 * times + 35 * np.interp(times, at, glide))
    return sum(
        np.sin(2 * n * phase - phase) * 0.1 * np.exp(1.5 * np.interp(times, at, knots[:, n]) - 1) for n in range(1, 9)
    )


def shoot(
    path,
    seed,
    seconds=8,
    *,
    start=0,
    scene=film,
    voice_seed=None,
    size=SIZE,
    bars=0,
    edit=lambda image: image,
    fps=15,
    crf=20,
    codec="libx264",
    sound="aac",
    volume=1,
    title=None,
):
    """Write `seconds` of a scene from `start` on. With `title`, the first 2 s are those of that seed's film."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", container_options={"fflags": "+bitexact"}) as container:
        if codec:
            options = {"crf": str(crf), "preset": "veryfast"} if codec == "libx264" else {"b": "400k"}
            video = container.add_stream(codec, fps, options)
            coder = video.codec_context
            coder.width, coder.height, coder.thread_count = size[0], size[1] + 2 * bars, 1
        if sound:
            audio = container.add_stream(sound, 16_000, layout="mono")
        for number in range(round(seconds * fps) if codec else 0):
            time = start + number / fps
            image = film(title, time) if title is not None and time < 2 else scene(seed, time)
            image = np.pad(cv2.resize(edit(image), size, interpolation=cv2.INTER_AREA), ((bars, bars), (0, 0), (0, 0)))
            container.mux(video.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        if codec:
            container.mux(video.encode(None))
        if sound:
            times = start + np.arange(round(seconds * 16_000)) / 16_000
            samples = voice(seed if voice_seed is None else voice_seed, times)
            samples = samples if title is None else np.where(times < 2, voice(title, times), samples)
            frame = av.AudioFrame.from_ndarray((samples * volume * 30_000).astype(np.int16)[None], "s16", "mono")
            frame.sample_rate, frame.time_base, frame.pts = 16_000, Fraction(1, 16_000), 0
            container.mux([*audio.encode(frame), *audio.encode(None)])
    return Path(path)
