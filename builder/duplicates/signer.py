"""The consumer that takes a video's signature while it is decoded."""

from base64 import b64decode, b64encode
from functools import cache
from typing import Any

import cv2
import numpy as np

from reelset.builder.duplicates.signature import BANDS, GRID, RATE, UNSEEN, Signature
from reelset.builder.extract.consumer import NEVER, Consumer, Video
from reelset.builder.extract.parts import Media
from reelset.builder.extract.settings import ExtractSettings
from reelset.builder.media.clock import SECOND
from reelset.builder.media.picture import Picture
from reelset.builder.media.sound import Style
from reelset.loaders.columns import Row

_LOOKS = 2  # moments averaged into one step, so that it changes little if a copy's steps fall elsewhere
_STEP = SECOND // RATE
_BLOCK = 8 * RATE  # steps of sound analysed at once
_SILENT = 40  # half decibels; a tone of amplitude 10 in 32,768
_GREY = np.array([0.114, 0.587, 0.299], np.float32)


def sound_style(settings: ExtractSettings) -> Style:
    """The cheapest sound to listen to: one that the rows need anyway."""
    only_sounds = "audio" in settings.configs and "audio-image-text" not in settings.configs
    return Style(settings.audio.sample_rate if only_sounds else settings.pairs.sample_rate)


class Signer(Consumer):
    """Must be the last consumer. With `sparse` it is fed only keyframes, and what lies between them stays unseen."""

    def __init__(self, video: Video, sparse: bool = False) -> None:
        self._video, self._sparse = video, sparse
        self._looks = bytearray()  # BGR grids that are not yet averaged into steps
        self._picture, self._sound = bytearray(), bytearray()
        self._moment = self._pixels = 0
        self.sound_from = -_STEP if video.sound else NEVER

    def feed(self, picture: Picture) -> None:
        self.bookmark = picture
        first = _moments_before(picture.time)
        if self._sparse:
            first = picture.time // _STEP * _LOOKS
        stop = first + _LOOKS if self._sparse else _moments_before(picture.end)
        if stop <= max(first, self._moment):
            return
        if first > self._moment:
            self._add(bytes(3 * GRID**2), first - self._moment)
        box = self._video.borders.of_video(picture)
        if not self._pixels:
            _, _, width, height = box.pixels(*picture.look.size)
            self._pixels = width * height
        turn = picture.look.turn
        inside = turn.undo(box.crop(turn.apply(picture.thumbnail(self._video.settings.scenes.analysis_width))))
        grid = cv2.resize(cv2.resize(inside, (6 * GRID, 6 * GRID)), (GRID, GRID), interpolation=cv2.INTER_AREA)
        self._add(np.maximum(turn.apply(grid), UNSEEN + 1).tobytes(), stop - self._moment)

    def hear(self) -> None:
        """Analyse the sound that others have had decoded, before it is freed."""
        while self._video.sound and self._video.sound.end > self.sound_from + (_BLOCK + 2) * _STEP:
            self._listen(_BLOCK)

    def finish(self) -> None:
        while (sound := self._video.sound) and sound.reaches(self.sound_from + (_BLOCK + 2) * _STEP):
            self._listen(_BLOCK)
            sound.release(self.sound_from)
        if sound and (left := sound.end // _STEP - len(self._sound) // BANDS) > 0:
            self._listen(left)
        self._fold()

    def row(self) -> Row:
        """What a part holds under `SIGNATURE`, once all consumers have finished."""
        picture, heard = (np.frombuffer(track, np.uint8) for track in (self._picture, self._sound))
        heard = heard if heard.max(initial=0) > _SILENT else heard[:0]
        signature = Signature(picture.reshape(-1, GRID**2), heard.reshape(-1, BANDS), self._pixels)
        return {"id": self._video.id, "data": Media(signature.to_bytes(), "bin")}

    def state(self) -> Any:
        tracks = [b64encode(track).decode() for track in (self._looks, self._picture, self._sound)]
        return self._moment, self._pixels, self.sound_from, tracks

    def restore(self, state: Any) -> None:
        self._moment, self._pixels, self.sound_from, tracks = state
        self._looks, self._picture, self._sound = (bytearray(b64decode(track)) for track in tracks)

    def _add(self, grid: bytes, moments: int) -> None:
        self._moment += moments
        for done in range(0, moments, 1024):  # one picture may be shown for hours
            self._looks += grid * min(1024, moments - done)
            if len(self._looks) >= 1024 * len(grid):
                self._fold()

    def _fold(self) -> None:
        size = len(self._looks) - len(self._looks) % (_LOOKS * GRID**2 * 3)
        looks = np.frombuffer(self._looks[:size], np.uint8).reshape(-1, _LOOKS, GRID**2, 3)
        grey = (looks.sum(axis=1, dtype=np.float32) * _GREY).sum(axis=2) / _LOOKS
        grey[(looks[:, :, 0, 0] == UNSEEN).any(axis=1)] = UNSEEN
        self._picture += grey.round().astype(np.uint8).tobytes()
        del self._looks[:size]

    def _listen(self, steps: int) -> None:
        """Each step's spectrum is taken over twice its length."""
        assert self._video.sound
        style = sound_style(self._video.settings)
        thinning = style.rate // 8000
        hop = round(style.rate / thinning / RATE)
        heard = self._video.sound.read(style, self.sound_from + _STEP // 2, (steps + 1) * hop * thinning)[:, 0]
        samples = sum((heard[phase::thinning] for phase in range(1, thinning)), heard[::thinning].astype(np.float32))
        window, edges = _analysis(hop)
        frames = np.lib.stride_tricks.sliding_window_view(samples, 2 * hop)[::hop] * (window / thinning)
        spectrum = cv2.dft(frames, flags=cv2.DFT_ROWS)[:, : edges[-1]]
        power = np.add.reduceat(spectrum * spectrum, edges[:-1], axis=1)
        self._sound += (20 * np.log10(power + 1.1)).round().clip(UNSEEN + 1, 255).astype(np.uint8).tobytes()
        self.sound_from += steps * _STEP


def _moments_before(time: int) -> int:
    """Moments lie in the middle of equal parts of a step."""
    return max(0, -((SECOND - 2 * time * RATE * _LOOKS) // (2 * SECOND)))


@cache
def _analysis(hop: int) -> tuple[np.ndarray, np.ndarray]:
    """A window under which a tone's power is its amplitude squared, and where each band starts in a spectrum."""
    bins = np.geomspace(100, 3000, BANDS + 1) * 2 / RATE
    return (np.hanning(2 * hop) * 2 / hop).astype(np.float32), 2 * bins.round().astype(int) - 1  # real, imaginary
