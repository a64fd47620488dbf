"""The `motion` and `brightness` of a span, from a small picture twice a second."""

from statistics import fmean
from typing import Any

import cv2
import numpy as np

from reelset.builder.extract.consumer import NEVER, Video
from reelset.builder.media.clock import SECOND
from reelset.builder.media.picture import Picture

_SIZE = 64, 36


class Activity:
    def __init__(self, video: Video, start: int, length: int = NEVER) -> None:
        """A span known to be under a second long is still sampled twice."""
        self.changes: list[float] = []
        self.levels: list[float] = []
        self._borders, self._step = video.borders, min(length, SECOND) // 2
        self._due, self._end = start + self._step // 2, start + length
        self._previous: np.ndarray | None = None

    def feed(self, picture: Picture) -> None:
        while self._due < picture.end and self._due < self._end:
            sample = cv2.resize(self._borders.inside(picture), _SIZE)
            self.levels.append(cv2.mean(cv2.cvtColor(sample, cv2.COLOR_BGR2GRAY))[0])
            if self._previous is not None:
                self.changes.append(cv2.norm(sample, self._previous, cv2.NORM_L1) / sample.size)
            self._previous, self._due = sample, self._due + self._step


def activity_scores(*spans: Activity) -> dict[str, Any]:
    """Of spans that follow each other. A score is None if they are too short to have it."""
    values = {
        "motion": [change for span in spans for change in span.changes],
        "brightness": [level for span in spans for level in span.levels],
    }
    return {name: round(fmean(found) / 255, 4) if found else None for name, found in values.items()}
