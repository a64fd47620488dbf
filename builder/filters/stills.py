"""Scores of a still. Each is taken at a fixed size, so that it means the same at any resolution."""

import cv2
import numpy as np

from reelset.builder.filters.text import text_cover

_TEXT_PIXELS = 480 * 270
_TILE = 24  # pixels, in a picture of half that width and height
_DIRECTIONS = (0, 1), (1, 0), (1, 1), (1, -1)
_SHARPEST_TILES, _TILES_SHARE = 3, 0.7


def still_scores(image: np.ndarray, source_pixels: int | None = None) -> dict[str, float]:
    """`image` is upright BGR. Sharpness is judged at no more pixels than it had in the source, as small is not soft."""
    pixels = source_pixels or image.shape[0] * image.shape[1]
    image = _resized(image, _TEXT_PIXELS)
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    half = _halved(grey)
    scores = {
        "sharpness": _sharpness(half if pixels >= half.size else _resized(grey, pixels)),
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
    size = max(4 * _TILE, round(width * scale)), max(4 * _TILE, round(height * scale))
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        image = _halved(image)
    return cv2.resize(image, size)


def _sharpness(grey: np.ndarray) -> float:
    """How much the brightness bends for how much it slopes, along the direction in which that is least.

    Blur takes the bends away and leaves the slopes, and a shaken camera does so in one direction. As a ratio it is the
    same for a dim picture. Shallow focus leaves some tiles sharp: a picture scores at least a share of what they do.
    """
    height, width = grey.shape
    tiles = (width - 4) // _TILE, (height - 4) // _TILE
    across, down = (count * _TILE for count in tiles)
    top, left = (height - down) // 2, (width - across) // 2
    levels = grey.astype(np.float32)

    def shifted(y: int, x: int) -> np.ndarray:
        return levels[top + y : top + y + down, left + x : left + x + across]

    def power(values: np.ndarray) -> np.ndarray:
        return cv2.resize(values * values, tiles, interpolation=cv2.INTER_AREA).ravel()

    noise, centre = (2 + cv2.mean(grey)[0] / 40) ** 2, 2 * shifted(0, 0)
    found = []
    for y, x in _DIRECTIONS:
        bends = power(shifted(y, x) + shifted(-y, -x) - centre) / (1.6 if x and y else 1)
        slopes = power(shifted(2 * y, 2 * x) - shifted(-2 * y, -2 * x))
        whole = (bends.mean() / (slopes.mean() + noise / 36)) ** 0.5
        best = np.sort(bends / (slopes + noise))[-_SHARPEST_TILES:].mean() ** 0.5
        found.append((max(whole, _TILES_SHARE * best), slopes.mean()))
    # A horizon has no slopes along it, and that is no blur.
    steepest = max(slope for _, slope in found)
    return min(1, *(sharpness for sharpness, slope in found if slope >= steepest / 10))


def _plain_colour(image: np.ndarray) -> float:
    """The share of pixels close to the median colour. Close is narrower in the dark, where night scenes live."""
    colour = np.median(image[::3, ::3].reshape(-1, 3), axis=0)
    tolerance = min(12, 4 + colour.max() / 16)
    near = cv2.inRange(image, colour - tolerance, colour + tolerance)
    return cv2.countNonZero(near) / near.size
