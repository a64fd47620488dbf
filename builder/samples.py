"""Sample videos for a first run: slow pans over scikit-image's photographs, with sounds from pygame's examples."""

from fractions import Fraction
from importlib.util import find_spec
from pathlib import Path

import av
import cv2
import numpy as np

from reelset.builder.extras import require
from reelset.builder.media.encode import BARE, add_sound_encoder, encode_sound
from reelset.builder.media.sound import Style
from reelset.builder.runner.files import replacing

# Each video's scenes: a photograph and a sound.
SAMPLES = {
    "launch.mp4": [("rocket.jpg", "boom.wav"), ("astronaut.png", "secosmic_lo.wav")],
    "cafe.mp4": [("coffee.png", "house_lo.wav")],
    "cat.mp4": [("chelsea.png", "car_door.wav")],
}
_SIZE = 480, 320
_FPS, _SECONDS = 24, 2
_STYLE = Style(48_000)


def render_samples(folder: str | Path) -> list[Path]:
    """Write the sample videos into a folder, unless they are there."""
    paths = [Path(folder, name) for name in SAMPLES]
    for path in paths:
        if not path.exists():
            require("demo")
            with replacing(path) as draft:
                _render(draft, SAMPLES[path.name])
    return paths


def _shipped(package: str, *parts: str) -> str:
    """A file inside a package, which is not imported."""
    return str(Path(find_spec(package).origin).parent.joinpath(*parts))  # type: ignore[arg-type, union-attr]


def _render(path: Path, scenes: list[tuple[str, str]]) -> None:
    with av.open(str(path.absolute()), "w", "mp4", container_options=BARE) as container:
        video = container.add_stream("libx264", _FPS, {"preset": "veryfast", "crf": 20})
        encoder = video.codec_context
        encoder.width, encoder.height, encoder.gop_size, encoder.thread_count = *_SIZE, _FPS * _SECONDS, 1
        audio = add_sound_encoder(container, "aac", _STYLE, {})
        count = _FPS * _SECONDS
        for number, (name, _) in enumerate(scenes):
            photograph = cv2.imread(_shipped("skimage", "data", name))
            for step in range(count):
                frame = av.VideoFrame.from_ndarray(_view(photograph, step / count), "bgr24")
                frame.pts, frame.time_base = number * count + step, Fraction(1, _FPS)
                container.mux(video.encode(frame))
        container.mux(video.encode(None))
        container.mux(encode_sound(audio, np.concatenate([_sound(name) for _, name in scenes]), _STYLE))


def _view(photograph: np.ndarray, share: float) -> np.ndarray:
    scale = 1.08 * max(_SIZE[0] / photograph.shape[1], _SIZE[1] / photograph.shape[0])
    left, top = (photograph.shape[1] * scale - _SIZE[0]) * share, (photograph.shape[0] * scale - _SIZE[1]) * 0.2
    return cv2.warpAffine(photograph, np.array([[scale, 0, -left], [0, scale, -top]]), _SIZE, flags=cv2.INTER_CUBIC)


def _sound(name: str) -> np.ndarray:
    """A recording, repeated or cut to the length of a scene."""
    resampler = av.AudioResampler("s16", _STYLE.layout, _STYLE.rate)
    with av.open(_shipped("pygame", "examples", "data", name)) as container:
        pieces = [piece.to_ndarray() for frame in container.decode(audio=0) for piece in resampler.resample(frame)]
    return np.resize(np.concatenate(pieces, axis=1), _STYLE.rate * _SECONDS)
