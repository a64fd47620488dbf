"""A signature's tracks in the form that is compared: each step's shape, whatever its brightness or volume."""

from typing import NamedTuple

import numpy as np

from reelset.builder.duplicates.signature import BANDS, GRID, UNSEEN

_DEPTH = 60  # half decibels below a step's loudest band; further down lies what codecs discard
_QUIET = 30


class Track(NamedTuple):
    values: np.ndarray  # steps by features, in whole numbers
    known: np.ndarray  # by step
    noise: float  # the squared change that a codec alone may cause in a step


def is_sparse(known: np.ndarray) -> bool:
    """Whether a picture track holds only keyframes."""
    return bool(2 * np.count_nonzero(known[1:] & known[:-1]) < np.count_nonzero(known))


def picture_track(picture: np.ndarray) -> Track:
    return Track(picture.astype(np.float32), picture[..., 0] != UNSEEN, 0.75 * GRID**2)


def sound_track(sound: np.ndarray) -> Track:
    floor = np.maximum(sound.max(axis=-1, keepdims=True), _QUIET + _DEPTH) - _DEPTH
    return Track(np.maximum(sound, floor).astype(np.float32), sound[..., 0] != UNSEEN, 3.0 * BANDS)


def centred(values: np.ndarray) -> np.ndarray:
    return values - values.sum(axis=-1, keepdims=True) / values.shape[-1]


def dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.vecdot(a, b)


def difference(a: np.ndarray, b: np.ndarray, noise: float) -> np.ndarray:
    """By step: 0 for equal vectors and for two that are mere noise, about 1 for unrelated ones."""
    apart = a - b
    return dots(apart, apart) / (dots(a, a) + dots(b, b) + noise)
