"""The consumer that takes a video's signature while it is decoded."""

from base64 import b64decode, b64encode
from functools import cache
from typing import Any

import cv2
import numpy as np

from reelset.builder.duplicates.signature import BANDS, GRID, RATE, UNSEEN, Signature
from reelset.builder.extract.consumer import NEVER, Consumer, Video, sound_style
from reelset.builder.extract.parts import Media
from reelset.builder.media.clock import SECOND
from reelset.builder.media.look import Look
from reelset.builder.media.picture import Picture
from reelset.loaders.columns import Row

_LOOKS = 2  # moments averaged into one step, so that it changes little if a copy's steps fall elsewhere
_STEP = SECOND // RATE
_MOMENT = _STEP // _LOOKS
_BLOCK = 8 * RATE  # steps of sound analysed at once
_SILENT = 40  # half decibels; a tone of amplitude 10 in 32,768
_FINE = 6 * GRID  # pixels across and down that a grid is averaged from
_MARGIN = 0.07  # left out at each side: a codec smears the picture into its bars, so their edge is never sure
_BLANK = np.zeros((_FINE, _FINE, 3), np.uint8)


class Signer(Consumer):
    """Must be the last consumer. With `sparse` it is fed only keyframes, and what lies between them stays unseen."""

    def __init__(self, video: Video, sparse: bool = False) -> None:
        self._video, self._sparse = video, sparse
        self._look: Look | None = None
        self._inside: tuple[slice, ...] = ()
        self._waiting: list[tuple[np.ndarray | None, int]] = []  # small pictures, and the moments that each is shown
        self._looks = bytearray()  # the grids of a step that is not yet whole
        self._picture, self._sound = bytearray(), bytearray()
        self._moment = self._pixels = 0
        self.sound_from = -_STEP if video.sound else NEVER

    def feed(self, picture: Picture) -> None:
        self.bookmark = picture
        if picture.end <= self._moment * _MOMENT + _MOMENT // 2:  # most pictures are not shown at any moment
            return
        first = picture.time // _STEP * _LOOKS if self._sparse else _moments_before(picture.time)
        stop = first + _LOOKS if self._sparse else _moments_before(picture.end)
        if stop <= max(first, self._moment):
            return
        if first > self._moment:
            self._waiting.append((None, first - self._moment))
        thumbnail = picture.thumbnail(self._video.settings.scenes.analysis_width)
        if picture.look is not self._look:
            self._adapt(picture, thumbnail)
        self._waiting.append((cv2.resize(thumbnail[self._inside], (_FINE, _FINE)), stop - max(first, self._moment)))
        self._moment = stop
        if len(self._waiting) >= 64:
            self._fold()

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
        self._fold()
        tracks = [b64encode(track).decode() for track in (self._looks, self._picture, self._sound)]
        return self._moment, self._pixels, self.sound_from, tracks

    def restore(self, state: Any) -> None:
        self._moment, self._pixels, self.sound_from, tracks = state
        self._looks, self._picture, self._sound = (bytearray(b64decode(track)) for track in tracks)

    def _adapt(self, picture: Picture, thumbnail: np.ndarray) -> None:
        """Find the borders in the picture as it is stored."""
        self._fold()
        self._look, box = picture.look, self._video.borders.of_video(picture)
        _, _, width, height = box.pixels(*picture.look.size)
        self._pixels = self._pixels or width * height
        rows, columns = np.mgrid[: thumbnail.shape[0], : thumbnail.shape[1]]
        places = (box.crop(picture.look.turn.apply(each)) for each in (rows, columns))
        edges = [(int(each.min()), int(each.max()) + 1) for each in places]
        margins = [round((high - low) * _MARGIN) for low, high in edges]
        self._inside = tuple(
            slice(low + margin, high - margin) for (low, high), margin in zip(edges, margins, strict=True)
        )

    def _fold(self) -> None:
        """Average what waits into grids, and grids into steps. Doing many at once costs far less."""
        if not (self._waiting and self._look):
            return
        images, moments = zip(*self._waiting, strict=True)
        tall = cv2.cvtColor(np.vstack([_BLANK if each is None else each for each in images]), cv2.COLOR_BGR2GRAY)
        grids = cv2.resize(tall, (GRID, GRID * len(images)), interpolation=cv2.INTER_AREA).reshape(-1, GRID, GRID)
        grids = np.moveaxis(self._look.turn.apply(np.moveaxis(grids, 0, 2)), 2, 0).reshape(len(images), -1)
        grids = np.where([[each is None] for each in images], UNSEEN, np.maximum(grids, UNSEEN + 1)).astype(np.uint8)
        looks = bytes(self._looks) + np.repeat(grids, moments, axis=0).tobytes()
        whole = len(looks) - len(looks) % (_LOOKS * GRID**2)
        steps = np.frombuffer(looks, np.uint8, whole).reshape(-1, _LOOKS, GRID**2)
        means = (steps.sum(axis=1, dtype=np.uint16) + _LOOKS // 2) // _LOOKS * (steps != UNSEEN).all(axis=1)
        self._picture += means.astype(np.uint8).tobytes()
        self._waiting, self._looks = [], bytearray(looks[whole:])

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
    return max(0, -((_MOMENT // 2 - time) // _MOMENT))


@cache
def _analysis(hop: int) -> tuple[np.ndarray, np.ndarray]:
    """A window under which a tone's power is its amplitude squared, and where each band starts in a spectrum."""
    bins = np.geomspace(100, 3000, BANDS + 1) * 2 / RATE
    return (np.hanning(2 * hop) * 2 / hop).astype(np.float32), 2 * bins.round().astype(int) - 1  # real, imaginary
