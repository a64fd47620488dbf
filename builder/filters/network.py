"""A small network that sees blur and writing. `training/train.py` makes its weights."""

from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

SIDE = 160  # pixels: the short side of what it sees
WEIGHTS = Path(__file__).with_name("stills.onnx")
_STEP = 32  # pixels
_DIRECTIONS = (0, 1), (1, 0), (1, 1), (1, -1)


def seen_size(width: int, height: int, source_side: int | None = None) -> tuple[int, int]:
    """A picture that was small in its source is not magnified, as small is not soft."""
    scale = min(SIDE, source_side or SIDE, width, height) / min(width, height)
    across, down = (min(max(round(side * scale / _STEP), 2) * _STEP, 2 * SIDE) for side in (width, height))
    return across, down


def resized(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Halving first is as good as averaging areas, and several times as fast."""
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        height, width = image.shape[0] // 2, image.shape[1] // 2
        image = cv2.resize(image[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
    return cv2.resize(image, size)


def inputs(image: np.ndarray) -> dict[str, np.ndarray]:
    """Of a BGR picture: its RGB planes, with a night scene's contrast raised, and its edges."""
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    mean, spread = (each.item() for each in cv2.meanStdDev(grey))
    colours = cv2.dnn.blobFromImage(image, 1 / (spread + 10), mean=(mean,) * 3, swapRB=True)
    return {"colours": colours, "edges": _edges(grey)[None]}


def _edges(grey: np.ndarray) -> np.ndarray:
    """By direction and cell, the mean and the peak of how the brightness bends and slopes.

    Blur takes the bends away and leaves the slopes, and motion does so in one direction.
    """
    height, width = grey.shape
    levels = cv2.copyMakeBorder(grey, 2, 2, 2, 2, cv2.BORDER_REPLICATE).astype(np.float32)

    def shifted(y: int, x: int) -> np.ndarray:
        return levels[2 + y : 2 + y + height, 2 + x : 2 + x + width]

    twice, energies = 2 * shifted(0, 0), []
    for y, x in _DIRECTIONS:
        before, after = shifted(-2 * y, -2 * x), shifted(2 * y, 2 * x)
        for change in (shifted(y, x) + shifted(-y, -x) - twice, before + after - twice, before - after):
            energies.append(cv2.resize(change * change, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    energy = cv2.resize(np.vstack(energies), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    mean = cv2.resize(energy, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    peak = cv2.dilate(energy, np.ones((4, 4), np.uint8), anchor=(0, 0))[::4, ::4]
    return np.log1p([mean, peak]).reshape(-1, height // 16, width // 16)


@cache
def cell_weights(down: int, across: int) -> np.ndarray:
    """With a mean of 1. Subjects and titles lie in the middle, and subtitles and channel logos near the edges."""
    weights = np.outer(
        *(np.exp(-(np.linspace(-1, 1, count) ** 2) * fall) for count, fall in ((down, 2.3), (across, 1)))
    )
    return (weights / weights.mean()).astype(np.float32)


def pooled(maps: Any, weights: Any) -> tuple[Any, Any]:
    """The logarithm of the subject's blur in pixels, and the share of writing. For arrays, and for batches of tensors.

    The maps say for each cell of 16 x 16 pixels how blurred it is, how far it belongs to the subject, and how much of
    it is writing.
    """
    blur, subject, writing = (maps[..., plane, :, :] for plane in range(3))
    subject = (subject + 1e-4) * weights
    writing = (2.5 * (writing - 0.3)).clip(0, 1)  # faint doubts about many cells add up to no writing
    return (subject * blur).sum((-2, -1)) / subject.sum((-2, -1)), (writing * weights).mean((-2, -1))


@cache
def _network() -> Any:
    return cv2.dnn.readNetFromONNX(np.fromfile(WEIGHTS, np.uint8))


def maps_of(image: np.ndarray) -> np.ndarray:
    network = _network()
    for name, planes in inputs(image).items():
        network.setInput(planes, name)
    return network.forward()[0]
