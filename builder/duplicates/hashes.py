"""Perceptual hashes of 64 bits. They describe how a moment changes, so a fixed camera's moments get different ones."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from reelset.builder.duplicates.signature import BANDS, GRID, RATE, UNSEEN, Signature
from reelset.builder.duplicates.tracks import Track, centred, dots, is_sparse, picture_track, sound_track

SHORT = 6 * RATE  # steps
_HELD_EVERY = 7  # half steps, at most
_BLOCK = 512  # steps that are hashed at once: they fit the processor's cache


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


class Batch(NamedTuple):
    """The hashes that some videos are looked up by, video after video."""

    values: np.ndarray
    steps: np.ndarray
    videos: np.ndarray  # numbered from 0
    held: np.ndarray  # whether an index should hold it


def hashes_of(signatures: Sequence[Signature], stills: bool = False) -> Batch:
    """`stills` adds the hashes that match keyframes. Short videos cost far less together than one by one."""
    sparse = [is_sparse(each.picture[:, 0] != UNSEEN) for each in signatures]
    short = np.array([each.steps <= SHORT for each in signatures])
    moving = [each.picture[: 0 if skip else None] for each, skip in zip(signatures, sparse, strict=True)]
    parts = [
        _changes([each.sound for each in signatures], _smoothed, _SOUND, short),
        _changes(moving, lambda values, *_: picture_track(values), _COARSE, short),
        *(_stills(each.picture, at, sparse[at]) for at, each in enumerate(signatures) if stills or sparse[at]),
    ]
    values, steps, videos, held = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(videos, kind="stable")
    return Batch(values[order], steps[order].astype(np.int32), videos[order], held[order])


def _smoothed(values: np.ndarray, before: np.ndarray, after: np.ndarray) -> Track:
    """Brief dips of a band depend on where the steps fall."""
    sound = sound_track(values)
    levels = _AMPLITUDES.take(sound.values.astype(np.intp))
    return sound._replace(values=np.round(40 * np.log10(levels.take(before, 0) + 2 * levels + levels.take(after, 0))))


def _changes(tracks: list[np.ndarray], make: Callable[..., Track], basis: np.ndarray, short: np.ndarray) -> Batch:
    """A copy's steps may fall between the original's, so hashes are also taken between steps.

    A long video is found by a few of its hashes. A short one needs them all.
    """
    counts, values = np.array([len(each) for each in tracks]), np.concatenate(tracks)
    videos, rows = np.repeat(np.arange(len(tracks)), counts), np.arange(len(values))
    first, count = (np.cumsum(counts) - counts)[videos], counts[videos]
    bits, wanted = np.empty((len(rows), 2), "<u8"), np.empty((len(rows), 2), bool)
    for start in range(0, len(rows), _BLOCK):
        low, stop = max(0, start - _REACH - 1), min(len(rows), start + _BLOCK)
        span, inside = slice(low, stop + _REACH + 2), slice(start - low, stop - low)
        # For each distance, each step's neighbour within its own video.
        near = (rows[span] + np.arange(-_REACH, _REACH + 1)[:, None]).clip(first[span], first[span] + count[span] - 1)
        near = (near - low).clip(0, near.shape[1] - 1)
        hashes, telling = _hashed(make(values[span], near[_REACH - 1], near[_REACH + 1]), basis, near)
        bits[start:stop], wanted[start:stop] = hashes[inside], telling[inside, None]
    halves = 2 * (rows - first)[:, None] + (0, 1)
    held = halves % np.minimum(_HELD_EVERY, count // (4 * RATE) * 2 + 1)[:, None] == 0  # odd: both kinds are held
    wanted[:, 1] &= (short[videos] | held[:, 1]) & (rows - first < count - 1)
    return Batch(bits[wanted], halves[wanted] // 2, videos[wanted.nonzero()[0]], held[wanted])


def _hashed(track: Track, basis: np.ndarray, near: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The hashes at each step and half a step later, and whether enough changes there for them to tell anything."""
    waves = _projected(track.values, basis)
    slope, bend = np.zeros_like(waves), waves * _BEND[0]
    for apart in range(1, _REACH + 1):
        before, after = waves.take(near[_REACH - apart], 0), waves.take(near[_REACH + apart], 0)
        slope += (after - before) * _SLOPE[apart]
        bend += (after + before) * _BEND[apart]
    values = np.hstack([slope, bend])
    change = centred(track.values.take(near[_REACH + 2], 0) - track.values.take(near[_REACH - 2], 0))
    telling = track.known[near].all(axis=0) & (dots(change, change) > track.noise / 4)
    return np.column_stack([_signs(values), _signs(values + values.take(near[_REACH + 1], 0))]), telling


def _signs(values: np.ndarray) -> np.ndarray:
    return np.packbits(values > 0).view("<u8")


def _projected(values: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """In small blocks, for which BLAS starts no threads: they would cost many times the product."""
    blocks = np.resize(values, (-(-len(values) // 32), 32, len(basis)))
    return (blocks @ basis).reshape(-1, basis.shape[1])[: len(values)].astype(np.int32)


def _stills(picture: np.ndarray, video: int, held: bool) -> Batch:
    steps = np.flatnonzero(picture[:, 0] != UNSEEN)
    track = picture_track(picture[steps])
    shape = centred(track.values)
    steps = steps[telling := dots(shape, shape) > 10 * track.noise]
    values = _signs(_projected(track.values[telling], _PICTURE))
    return Batch(values, steps, np.full(len(steps), video), np.full(len(steps), held))
