"""LAION-BVD's test for static clips."""

import cv2
import numpy as np

from reelset.builder.media.clock import SECOND
from reelset.builder.media.picture import Picture

_SIZE = 160, 90
_STEP = SECOND // 2
_MOST_SAMPLES = 20
_MOVES_NEEDED = 2


class Motion:
    """Samples the middle of each half second of a clip, until two steps differ by more than the threshold."""

    def __init__(self, start: int, threshold: float) -> None:
        self._due, self._threshold = start + _STEP // 2, threshold
        self._samples = 0
        self._moves = 0 if threshold else _MOVES_NEEDED
        self._previous: np.ndarray | None = None

    @property
    def moves(self) -> bool:
        return self._moves >= _MOVES_NEEDED

    @property
    def is_static(self) -> bool:
        """For good: no later picture can change it."""
        return not self.moves and self._samples >= _MOST_SAMPLES

    @property
    def flaw(self) -> str | None:
        """Why a clip that ends here is dropped."""
        return None if self.moves else "static" if self._samples > _MOVES_NEEDED else "too short"

    def feed(self, picture: Picture) -> None:
        while self._due <= picture.end and not (self.moves or self.is_static):
            sample = picture.averaged(_SIZE)
            if self._previous is not None:
                self._moves += cv2.norm(sample, self._previous, cv2.NORM_L1) / sample.size > self._threshold
            self._previous, self._due, self._samples = sample, self._due + _STEP, self._samples + 1
