"""Scores of a still. Each is taken at a fixed size, so that it means the same at any resolution."""

import cv2
import numpy as np

from reelset.builder.filters.text import text_cover

_TEXT_PIXELS = 480 * 270
_TILE = 24  # pixels, in a picture of half that width and height
_REACH = 4  # pixels over which an edge's full height is taken
_DIRECTIONS = (0, 1), (1, 0), (1, 1), (1, -1)
_SHARPEST_TILES = 3


def still_scores(image: np.ndarray) -> dict[str, float]:
    """`image` is upright BGR."""
    image = _resized(image, _TEXT_PIXELS)
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    half = _halved(grey)
    scores = {
        "sharpness": _sharpness(half),
        "plain_colour": _plain_colour(_halved(_halved(image))),
        "text_cover": text_cover(grey),
        "brightness": cv2.mean(half)[0] / 255,
    }
    return {name: round(float(score), 4) for name, score in scores.items()}


def _halved(image: np.ndarray) -> np.ndarray:
    height, width = image.shape[0] // 2, image.shape[1] // 2
    return cv2.resize(image[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)


def _resized(image: np.ndarray, pixels: int) -> np.ndarray:
    """Halving first is as good as averaging areas, and several times as fast."""
    height, width = image.shape[:2]
    scale = (pixels / (width * height)) ** 0.5
    size = max(4 * _TILE, round(width * scale)), max(4 * _TILE, round(height * scale))
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        image = _halved(image)
    return cv2.resize(image, size)


def _sharpness(grey: np.ndarray) -> float:
    """How abrupt the edges are in the sharpest few tiles, along the direction in which that is least.

    Shallow focus leaves some tiles sharp, and a shaken camera blurs all of them in one direction. The largest step
    between neighbours is compared with the whole edge's height, so a dim picture scores like a bright one.
    """
    height, width = grey.shape
    down, across = (height - 2 * _REACH) // _TILE, (width - 2 * _REACH) // _TILE
    top, left = (height - down * _TILE) // 2, (width - across * _TILE) // 2

    def shifted(y: int, x: int) -> np.ndarray:
        return grey[top + y : top + y + down * _TILE, left + x : left + x + across * _TILE]

    def peaks(values: np.ndarray) -> np.ndarray:
        return values.reshape(down, _TILE, -1).max(axis=1).reshape(-1, _TILE).max(axis=1)

    noise = 3 + cv2.mean(grey)[0] / 12
    sharpness, contrast = [], []
    for y, x in _DIRECTIONS:
        steps = peaks(cv2.absdiff(shifted(y, x), shifted(0, 0)))
        heights = peaks(cv2.absdiff(shifted(y * _REACH, x * _REACH), shifted(-y * _REACH, -x * _REACH)))
        ratios = np.sort(steps / (np.maximum(heights, steps) + noise))
        sharpness.append(ratios[-_SHARPEST_TILES:].mean() / (1.2 if x and y else 1))
        contrast.append(np.sort(heights)[-_SHARPEST_TILES])
    # A horizon has no edges along it, and that is no blur.
    return min(each for each, height in zip(sharpness, contrast, strict=True) if height >= 0.4 * max(contrast))


def _plain_colour(image: np.ndarray) -> float:
    """The share of pixels close to the median colour. Close is narrower in the dark, where night scenes live."""
    colour = np.median(image[::3, ::3].reshape(-1, 3), axis=0)
    tolerance = min(12, 4 + colour.max() / 16)
    near = cv2.inRange(image, colour - tolerance, colour + tolerance)
    return cv2.countNonZero(near) / near.size
