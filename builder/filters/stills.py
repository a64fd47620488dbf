"""Scores of a still. Each is taken at a fixed size, so that it means the same at any resolution."""

from functools import cache

import cv2
import numpy as np

from reelset.builder.filters.text import text_cover

_TEXT_PIXELS = 480 * 270
_SHARP_PIXELS, _SHARP_SIDE = 240 * 135, 120  # at most. The side keeps a centre square from being magnified
_TILE = 20  # pixels
_SMALLEST = 96  # pixels a side
_DIRECTIONS = (0, 1), (1, 0), (1, 1), (1, -1)
_SHARPEST_TILES = 4
_SHADING = 15, 15  # pixels, in a picture of about 120 x 67


def still_scores(image: np.ndarray, source_pixels: int | None = None) -> dict[str, float]:
    """`image` is upright BGR. Sharpness is judged at no more pixels than it had in the source, as small is not soft."""
    short, long = sorted(image.shape[:2])
    pixels = min(source_pixels or short * long, _SHARP_PIXELS, _SHARP_SIDE**2 * long // short)
    image = _resized(image, _TEXT_PIXELS)
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    half = _halved(grey)
    scores = {
        "sharpness": _sharpness(_resized(grey, pixels)),
        "plain_colour": _plain_colour(_halved(_halved(image))),
        "text_cover": text_cover(grey, half),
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
    size = max(_SMALLEST, round(width * scale)), max(_SMALLEST, round(height * scale))
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        image = _halved(image)
    return cv2.resize(image, size)


def _sharpness(grey: np.ndarray) -> float:
    """How much the brightness bends for how much it slopes, along the direction in which that is least.

    Blur takes the bends away and leaves the slopes, and a shaken camera does so in one direction. As a ratio it is the
    same for a dim picture, and fog, which has hardly any slopes, gets the benefit of the doubt. Shallow focus leaves
    some tiles sharp: a picture scores at least what they do. They count less towards the edges, where the sharp
    background of a blurred subject lies.
    """
    height, width = grey.shape
    tiles = (width - 4) // _TILE, (height - 4) // _TILE
    across, down = (count * _TILE for count in tiles)
    top, left = (height - down) // 2, (width - across) // 2
    levels = grey.astype(np.float32)

    def shifted(y: int, x: int) -> np.ndarray:
        return levels[top + y : top + y + down, left + x : left + x + across]

    changes, centre = np.empty((2, len(_DIRECTIONS), down, across), np.float32), 2 * shifted(0, 0)
    for bend, slope, (y, x) in zip(*changes, _DIRECTIONS, strict=True):
        np.subtract(shifted(y, x) + shifted(-y, -x), centre, out=bend)
        np.subtract(shifted(2 * y, 2 * x), shifted(-2 * y, -2 * x), out=slope)
    rows = np.square(changes, out=changes).reshape(-1, _TILE, across).sum(axis=1)
    bends, slopes = rows.reshape(2, len(_DIRECTIONS), -1, _TILE).sum(axis=3) / _TILE**2
    bends[2:] /= 1.6  # diagonal neighbours lie further apart
    noise, steep = (2 + cv2.mean(grey)[0] / 40) ** 2, slopes.mean(axis=1)
    whole = (bends.mean(axis=1) + noise / 16) / (steep + noise / 36)
    best = np.sort(_middle(*tiles) * bends / (slopes + 4 * noise))[:, -_SHARPEST_TILES:].mean(axis=1)
    # A horizon has no slopes along it, and that is no blur.
    return min(1, np.maximum(whole, best)[steep >= steep.max() / 10].min() ** 0.5)


@cache
def _middle(across: int, down: int) -> np.ndarray:
    """By tile: 1 in the middle, and less towards the edges."""
    return np.outer(*(np.exp(-(np.linspace(-1, 1, count) ** 2)) for count in (down, across))).ravel()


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
