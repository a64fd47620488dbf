"""Lining up one track of two videos, and judging it step by step."""

from typing import NamedTuple

import numpy as np

from reelset.builder.duplicates.tracks import Track, centred, difference, dots

MAX_LOOK = 0.2  # the `difference` of two steps of a copy
MAX_CHANGE = 0.4  # and that of how they change
WINDOW = 7  # steps that are judged together
_FEWEST = 4  # steps that can be compared


class Verdict(NamedTuple):
    """On one track, by step of the first video."""

    known: np.ndarray
    differs: np.ndarray
    proof: np.ndarray
    offset: int  # steps, as the track itself lines up


def compare(ours: Track, theirs: Track, offset: int, steps: int) -> Verdict | None:
    if (aligned := _align(ours, theirs, offset)) is None:
        return None
    start, offset, a, b, known = aligned
    changes = change(a), change(b)
    energy = dots(changes[0], changes[0]) + dots(changes[1], changes[1])
    unlike = difference(*changes, 2 * ours.noise)
    known[1:-1] &= known[:-2] & known[2:]
    differs = _mostly(known & ((unlike > MAX_CHANGE) | (difference(a, b, 16 * ours.noise) > MAX_LOOK)))
    proof = known * (energy / (energy + 2 * ours.noise) - 3 * unlike).clip(-0.25)
    return Verdict(_spread(known, start, steps), _spread(differs, start, steps), _spread(proof, start, steps), offset)


def _align(ours: Track, theirs: Track, offset: int) -> tuple[int, int, np.ndarray, np.ndarray, np.ndarray] | None:
    """Our first step that both have, the nearest offset, the values of both from there on, and where both are known.

    A copy may be trimmed anywhere, so the offset is refined to a fraction of a step. Both tracks are moved by half
    of that fraction, which blurs them equally.
    """
    if min(len(ours.values), len(theirs.values)) < _FEWEST:
        return None
    low, high = max(0, -offset - 2), min(len(ours.values), len(theirs.values) - offset + 2)
    if high - low < _FEWEST + 4 and high - low < len(ours.values):
        return None
    near = np.arange(low + offset - 2, high + offset + 2).clip(0, len(theirs.values) - 1)
    a, b = centred(ours.values[low:high]), centred(theirs.values[near])
    x, y = (each / np.sqrt(dots(each, each) + ours.noise)[:, None] for each in (change(a), change(b)))
    fits = [float(dots(x, y[lag : lag + len(x)]).sum()) for lag in range(5)]
    lag = max((2, 1, 3), key=fits.__getitem__)
    bend = 2 * fits[lag] - fits[lag - 1] - fits[lag + 1]
    whole, fraction = divmod(
        lag + (max(-0.5, min(0.5, (fits[lag + 1] - fits[lag - 1]) / (2 * bend))) if bend > 0 else 0), 1
    )
    first = low + offset - 2 + int(whole)  # their step that lies `fraction` before our step `low`
    skip, stop = max(0, -first), min(len(a), len(theirs.values) - first)
    if stop - skip < _FEWEST:
        return None
    own, other = np.arange(skip, stop), np.arange(skip, stop) + int(whole)
    before, after = (own - 1).clip(0), other + 1
    known = ours.known[low + own] & ours.known[low + before] & theirs.known[near[other]] & theirs.known[near[after]]
    share = np.float32(fraction / 2)
    a, b = a[own] + (a[before] - a[own]) * share, b[other] + (b[after] - b[other]) * share
    return low + skip, first - low + round(fraction), a, b, known


def change(values: np.ndarray) -> np.ndarray:
    padded = np.concatenate([values[:1], values, values[-1:]])
    return padded[2:] - padded[:-2]


def _around(values: np.ndarray) -> np.ndarray:
    """The sum over each step's window."""
    return np.convolve(values, np.ones(WINDOW))[WINDOW // 2 :][: len(values)]


def _mostly(flags: np.ndarray) -> np.ndarray:
    return _around(flags) > 0.45 * _around(np.ones(len(flags)))


def _spread(values: np.ndarray, start: int, steps: int) -> np.ndarray:
    whole = np.zeros(steps, values.dtype)
    whole[start : start + len(values)] = values
    return whole
