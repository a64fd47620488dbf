"""A decoded frame with its time. Consumers take the cheapest view of it that answers their question."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import Interpolation, VideoReformatter

from reelset.builder.media.look import WHOLE, Box, Look, render
from reelset.builder.media.packets import Coded


@cache
def _scaler(_purpose: str) -> VideoReformatter:
    """One for each use, because a scaler is set up again whenever its sizes change."""
    return VideoReformatter()


def _pixels(plane: Any) -> np.ndarray:
    return np.frombuffer(plane, np.uint8).reshape(plane.height, -1)[:, : plane.width]


@dataclass(slots=True, eq=False)
class Picture:
    frame: av.VideoFrame
    look: Look
    coded: Coded
    time: int
    end: int  # when the next picture replaces it
    key: bool
    # Set where the pictures shown so far need no packet beyond this serial: a copied clip can stop here.
    closes: int | None = None
    after_gap: bool = False  # the first picture of the file, or the first after damage
    cut: bool = False  # the first picture of a scene
    detector: Any = None  # the cut detector's state before this picture
    _thumbnail: np.ndarray | None = None
    _stored: np.ndarray | None = None

    def image(self, box: Box = WHOLE, size: tuple[int, int] | None = None) -> np.ndarray:
        """Upright BGR in true shape and colours."""
        green, blue, red = map(
            _pixels, render(self.frame, self.look, box, size or box.pixels(*self.look.size)[2:]).planes
        )
        return cv2.merge([blue, green, red])

    def thumbnail(self, long_side: int) -> np.ndarray:
        """A point sample in BGR, as stored. It is kept, so all callers must ask for the same size."""
        if self._thumbnail is None:
            width, height = self.look.width, self.look.height
            scale = min(1, long_side / max(width, height))
            size = max(2, round(width * scale / 2) * 2), max(2, round(height * scale))
            self._thumbnail = self._convert("thumbnail", size, "bgr24", Interpolation.POINT)
        return self._thumbnail

    def averaged(self, size: tuple[int, int]) -> np.ndarray:
        """BGR as stored, scaled down so that noise averages out."""
        return self._convert("averaged", size, "bgr24", Interpolation.AREA)

    def stored(self) -> np.ndarray:
        """BGR as stored, at full size."""
        if self._stored is None:
            self._stored = self._convert("stored", self.look[:2], "bgr24", Interpolation.POINT)
        return self._stored

    def luma(self) -> np.ndarray:
        """The 8-bit Y plane as stored."""
        frame = self.frame
        if self.look.format not in ("yuv420p", "yuvj420p"):
            frame = _scaler("luma").reformat(frame, format="yuv420p", threads=1)
        return _pixels(frame.planes[0])

    def _convert(self, purpose: str, size: tuple[int, int], format: str, method: Interpolation) -> np.ndarray:
        return _scaler(purpose).reformat(self.frame, *size, format, interpolation=method, threads=1).to_ndarray()
