"""Sample videos for a first run: slow pans over scikit-image's photographs, with synthesised sounds."""

from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from skimage import data

from reelset.builder.media.encode import BARE, add_sound_encoder, encode_sound
from reelset.builder.media.sound import Style
from reelset.builder.runner.files import replacing

# Each video's scenes: a photograph and a sound.
SAMPLES = {
    "launch.mp4": [("rocket", "roar"), ("astronaut", "beeps")],
    "cafe.mp4": [("coffee", "tune")],
    "cat.mp4": [("chelsea", "chime")],
}
_SIZE = 480, 320
_FPS, _SECONDS = 24, 2
_STYLE = Style(48_000)


def render_samples(folder: str | Path) -> list[Path]:
    """Write the sample videos into a folder, unless they are there."""
    paths = [Path(folder, name) for name in SAMPLES]
    for path in paths:
        if not path.exists():
            with replacing(path) as draft:
                _render(draft, SAMPLES[path.name])
    return paths


def _render(path: Path, scenes: list[tuple[str, str]]) -> None:
    with av.open(str(path.absolute()), "w", "mp4", container_options=BARE) as container:
        video = container.add_stream("libx264", _FPS, {"preset": "veryfast", "crf": 20})
        encoder = video.codec_context
        encoder.width, encoder.height, encoder.gop_size, encoder.thread_count = *_SIZE, _FPS * _SECONDS, 1
        audio = add_sound_encoder(container, "aac", _STYLE, {})
        count = _FPS * _SECONDS
        for number, (name, _) in enumerate(scenes):
            photograph = getattr(data, name)()
            for step in range(count):
                frame = av.VideoFrame.from_ndarray(_view(photograph, step / count), "rgb24")
                frame.pts, frame.time_base = number * count + step, Fraction(1, _FPS)
                container.mux(video.encode(frame))
        container.mux(video.encode(None))
        container.mux(encode_sound(audio, np.concatenate([_sound(name) for _, name in scenes]), _STYLE))


def _view(photograph: np.ndarray, share: float) -> np.ndarray:
    scale = 1.08 * max(_SIZE[0] / photograph.shape[1], _SIZE[1] / photograph.shape[0])
    left, top = (photograph.shape[1] * scale - _SIZE[0]) * share, (photograph.shape[0] * scale - _SIZE[1]) * 0.2
    return cv2.warpAffine(photograph, np.array([[scale, 0, -left], [0, scale, -top]]), _SIZE, flags=cv2.INTER_CUBIC)


def _sound(name: str) -> np.ndarray:
    time = np.arange(_STYLE.rate * _SECONDS) / _STYLE.rate

    def tone(hertz: float, start: float, decay: float, partials: tuple[float, ...] = (1, 2, 3, 4)) -> np.ndarray:
        since = (time - start).clip(0)
        return sum(np.sin(2 * np.pi * hertz * each * since) / each for each in partials) * np.exp(-decay * since)

    if name == "roar":  # noise that is loudest at low pitch
        spectrum = np.fft.rfft(np.random.default_rng(0).normal(size=len(time)))
        wave = np.fft.irfft(spectrum / (200 + np.arange(len(spectrum)))) * np.exp(-0.7 * time)
    elif name == "beeps":
        wave = tone(1000, 0, 0, (1,)) * (time % 0.5 < 0.2) + 0.1 * tone(110, 0, 0)
    elif name == "tune":
        notes = (0, 4, 7, 12, 9, 7, 4, 7)  # semitones above middle C
        wave = np.sum([tone(262 * 2 ** (note / 12), step / 4, 4) for step, note in enumerate(notes)], axis=0)
    else:
        wave = tone(660, 0, 1.5, (1, 2.76, 5.4)) + tone(524, 0.7, 1.5, (1, 2.76, 5.4))
    return (wave / np.abs(wave).max() * 16_000).astype(np.int16)
