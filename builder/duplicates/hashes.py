"""Perceptual hashes of 64 bits. They describe how a moment changes, so a fixed camera's moments get different ones."""

from typing import NamedTuple

import numpy as np

from reelset.builder.duplicates.signature import BANDS, GRID, RATE, Signature
from reelset.builder.duplicates.tracks import Track, centred, dots, picture_track, sound_track

SHORT = 12 * RATE  # steps
_HELD_EVERY = 7  # half steps, at most


def _cosines(size: int) -> np.ndarray:
    return np.cos(np.outer(np.arange(size) + 0.5, np.arange(size + 1)) * np.pi / (size + 0.5))


# All factors are whole numbers, so that sums are exact and every machine gets the same bits.
def _whole(basis: np.ndarray) -> np.ndarray:
    return np.round((basis - basis.mean(axis=0)) * 64).astype(np.float32)


_waves = sorted(np.ndindex(GRID + 1, GRID + 1), key=lambda wave: (wave[0] ** 2 + wave[1] ** 2, wave))[1:65]
_PICTURE = _whole(np.stack([np.outer(_cosines(GRID)[:, y], _cosines(GRID)[:, x]).ravel() for y, x in _waves], axis=1))
_COARSE = _PICTURE[:, :32].copy()
_SOUND = _whole(_cosines(BANDS)[:, 1:])
# Slope and bend over two seconds: smooth, so that it matters little where a copy's steps fall.
_SLOPE, _BEND = (0, 5, 7, 4, 1), (10, 4, -3, -4, -2)  # by steps from the middle
_REACH = len(_SLOPE) - 1
_AMPLITUDES = np.round(10 ** (np.arange(256) / 40) * 64).astype(np.float32)


class Hashes(NamedTuple):
    values: np.ndarray  # uint64
    steps: np.ndarray  # int32

    def where(self, keep: np.ndarray) -> "Hashes":
        return Hashes(self.values[keep], self.steps[keep])


def hashes_of(signature: Signature, stills: bool = False) -> tuple[Hashes, np.ndarray]:
    """The hashes to look up, and which of them an index should hold. `stills` adds those that match keyframes."""
    picture, is_short = picture_track(signature), signature.steps <= SHORT
    parts = [_changes(_smoothed(sound_track(signature)), _SOUND, is_short)]
    parts += [] if picture.is_sparse else [_changes(picture, _COARSE, is_short)]
    parts += [_stills(picture)] if stills or picture.is_sparse else []
    values, steps, held = map(np.concatenate, zip(*parts, strict=True))
    return Hashes(np.packbits(values > 0, axis=1).view("<u8").ravel(), steps.astype(np.int32)), held


def _smoothed(sound: Track) -> Track:
    """Brief dips of a band depend on where the steps fall."""
    levels = _AMPLITUDES.take(np.concatenate([sound.values[:1], sound.values, sound.values[-1:]]).astype(np.intp))
    return sound._replace(values=np.round(40 * np.log10(levels[:-2] + 2 * levels[1:-1] + levels[2:])))


def _changes(track: Track, basis: np.ndarray, is_short: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A copy's steps may fall between the original's, so hashes are also taken between steps.

    A long video is found by a few of its hashes. A short one needs them all.
    """
    if not (count := len(track.values)):
        return np.empty((0, 64), np.int32), np.empty(0, int), np.empty(0, bool)
    padded = np.arange(-_REACH, count + _REACH).clip(0, count - 1)
    waves = _projected(track.values, basis)[padded]
    unknown = np.convolve(~track.known[padded], np.ones(2 * _REACH + 1, bool), "valid")
    change = centred(track.values[padded[_REACH + 2 :][:count]] - track.values[padded[_REACH - 2 :][:count]])
    telling = ~unknown & (dots(change, change) > track.noise / 4)
    slope, bend = np.zeros_like(waves[:count]), waves[_REACH:-_REACH] * _BEND[0]
    for apart in range(1, _REACH + 1):
        before, after = waves[_REACH - apart :][:count], waves[_REACH + apart :][:count]
        slope += (after - before) * _SLOPE[apart]
        bend += (after + before) * _BEND[apart]
    values, halves = np.hstack([slope, bend]), np.arange(2 * count - 1)
    held = halves % min(_HELD_EVERY, count // (4 * RATE) * 2 + 1) == 0  # odd, so that both kinds are held
    halves = halves[telling[halves // 2] & (is_short | held | (halves % 2 == 0))]
    return values[halves // 2] + values[(halves + 1) // 2], halves // 2, held[halves]


def _projected(values: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """In small blocks, for which BLAS starts no threads: they would cost many times the product."""
    blocks = np.resize(values, (-(-len(values) // 32), 32, len(basis)))
    return (blocks @ basis).reshape(-1, basis.shape[1])[: len(values)].astype(np.int32)


def _stills(track: Track) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    shape = centred(track.values)
    steps = np.flatnonzero(track.known & (dots(shape, shape) > 10 * track.noise))
    return _projected(track.values[steps], _PICTURE), steps, np.full(len(steps), track.is_sparse)
