"""Scores of a still. Each is taken at a fixed size, so that it means the same at any resolution."""

import math
from functools import cache

import cv2
import numpy as np

from reelset.builder.filters.network import cell_weights, maps_of, pooled, resized, seen_size

_HALF_SHARP = 0.67  # pixels of blur. One pixel, where a viewer starts to mind, then scores 0.31
_UNSEEN, _CLEAR = 6, 32  # levels of contrast to the backdrop, at which a pixel starts to show and shows fully
_SAMPLED = 13  # one pixel in so many is enough to find the backdrop. A prime, so that they form no columns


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
    """The chance that two pixels both lie on the backdrop: one colour, with any smooth shading.

    A pixel counts as far as it fails to stand out, so that a faded scene is plain and a small clear subject is not.
    In the dark, where night scenes live, it takes as little as a quarter of the contrast to stand out.
    """
    levels, terms = image.reshape(-1, 3).T.astype(np.float32, order="C"), _shading_terms(*image.shape[:2])
    some_levels, some_terms = levels[:, ::_SAMPLED].copy(), terms[:, ::_SAMPLED].astype(np.float64)
    backdrop = np.median(some_levels, axis=1, keepdims=True)
    gain = max(1, 128 / (32 + backdrop.max()))
    for _ in range(3):  # least squares that heed a pixel less, the further it lay from the last fit
        weighted = some_terms / (1 + (abs(some_levels - backdrop).max(axis=0) / 10) ** 2)
        shading = np.linalg.solve(weighted @ some_terms.T, weighted @ some_levels.T).T
        backdrop = shading @ some_terms
    contrast = gain * abs(levels - shading.astype(np.float32) @ terms).max(axis=0)
    return (1 - ((contrast - _UNSEEN) / (_CLEAR - _UNSEEN)).clip(0, 1).mean()) ** 2


@cache
def _shading_terms(height: int, width: int) -> np.ndarray:
    """Of a cubic surface, for each pixel."""
    y, x = np.meshgrid(np.linspace(-1, 1, height), np.linspace(-1, 1, width), indexing="ij")
    return np.array([(x**i * y**j).ravel() for i in range(4) for j in range(4 - i)], np.float32)
