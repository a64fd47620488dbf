"""All that the `transitions` detector remembers of a picture."""

from functools import cached_property

import cv2
import numpy as np

from reelset.builder.media.clock import SECOND

SIZE = 64, 36
HISTORY = 2 * SECOND  # how long a glance is kept


class Glance:
    """Only the change from the picture before is worked out for every picture; the rest on demand."""

    def __init__(self, time: int, thumbnail: np.ndarray, before: Glance | None) -> None:
        self.time, self.image = time, cv2.resize(thumbnail, SIZE)
        self.change = self.distance(before) if before else 0.0

    def distance(self, other: Glance) -> float:
        """The mean difference of the colour channels, in levels."""
        return cv2.norm(self.image, other.image, cv2.NORM_L1) / self.image.size

    @cached_property
    def grey(self) -> np.ndarray:
        return cv2.cvtColor(self.image, cv2.COLOR_BGR2GRAY)

    @cached_property
    def tone(self) -> tuple[float, float]:
        """Brightness and contrast: the mean and the standard deviation."""
        mean, deviation = cv2.meanStdDev(self.grey)
        return mean.item(), deviation.item()

    @cached_property
    def detail(self) -> np.ndarray:
        """The picture without its broad shades. Lighting changes it little, and motion a lot."""
        return cv2.subtract(cv2.blur(self.grey, (2, 2)), cv2.blur(self.grey, (10, 10)), dtype=cv2.CV_32F)

    @cached_property
    def energy(self) -> float:
        return self.dot(self) + 0.25 * self.detail.size  # with the noise of a flat picture

    def dot(self, other: Glance) -> float:
        return float(np.vdot(self.detail, other.detail))
