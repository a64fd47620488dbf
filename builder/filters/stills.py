"""Scores of a still. Each is taken at a fixed size, so that it means the same at any resolution."""

import math

import cv2
import numpy as np

from reelset.builder.filters.network import cell_weights, maps_of, pooled, resized, seen_size

_HALF_SHARP = 0.67  # pixels of blur. One pixel, where a viewer starts to mind, then scores 0.31
_SHADING = 17, 17  # pixels, in a picture that is 80 high


def still_scores(image: np.ndarray, source_side: int | None = None) -> dict[str, float]:
    """`image` is upright BGR. If it has been magnified, `source_side` is what its short side was."""
    height, width = image.shape[:2]
    image = resized(image, seen_size(width, height, source_side))
    maps = maps_of(image)
    blur, writing = pooled(maps, cell_weights(*maps.shape[1:]))
    small = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    scores = {
        "sharpness": 1 / (1 + (math.exp(blur) / _HALF_SHARP) ** 2),
        "plain_colour": _plain_colour(small),
        "text_cover": writing,
        "brightness": cv2.mean(cv2.cvtColor(small, cv2.COLOR_BGR2GRAY))[0] / 255,
    }
    return {name: round(float(score), 4) for name, score in scores.items()}


def _plain_colour(image: np.ndarray) -> float:
    """The share of pixels close to the median colour, or to a smooth shading of it.

    Close is narrower in the dark, where night scenes live.
    """
    colour = np.median(image[::3, ::3].reshape(-1, 3), axis=0)
    tolerance = min(12, 4 + colour.max() / 16)
    near = cv2.inRange(image, colour - tolerance, colour + tolerance)
    levels, (low, high) = image.astype(np.float32), np.array([colour - 3 * tolerance, colour + 3 * tolerance], "f4")
    shading = cv2.blur(levels.clip(low, high), _SHADING)
    shaded = cv2.inRange(cv2.absdiff(levels, shading), (0, 0, 0), (tolerance / 3,) * 3)
    return cv2.countNonZero(near | shaded) / near.size
