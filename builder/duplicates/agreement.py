"""Whether two videos agree over time, once an index has suggested how they line up."""

from typing import NamedTuple

import numpy as np

from reelset.builder.duplicates.signature import RATE, Signature
from reelset.builder.duplicates.tracks import Track, centred, difference, dots, picture_track, sound_track

MAX_LOOK = 0.2  # the `difference` of two steps of a copy
MAX_CHANGE = 0.4  # and that of how they change
_WINDOW = 7  # steps that are judged together
_LAPSE = 6  # steps
_FEWEST = 4  # steps that can be compared
# Steps of clearly equal change, in picture and sound together, that make a copy. A nodding head repeats a second or
# two by chance, so it takes more unless one video lies in the other from end to end.
_PROOF, _PROOF_OF_WHOLE = 12, 6
_PROVEN_SHARE = 0.1  # of a stretch. Where nothing changes, different moments look alike


class Stretch(NamedTuple):
    """Seconds of one video that repeat another, where they come `offset` seconds later."""

    start: float
    end: float
    offset: float
    picture: bool  # whether both have one, and so it was compared
    sound: bool


class Verdict(NamedTuple):
    """On one track, by step of the first video."""

    known: np.ndarray
    differs: np.ndarray
    proof: np.ndarray


def is_plausible(ours: Signature, theirs: Signature, offset: int, step: int) -> bool:
    """A glance at the seconds around one step, which spares most chance hits the whole comparison."""
    low = max(step - _WINDOW, 0, 1 - offset)
    for make, name in ((sound_track, "sound"), (picture_track, "picture")):
        high = min(step + _WINDOW, len(getattr(ours, name)), len(getattr(theirs, name)) - offset - 1)
        if high - low < _WINDOW:
            continue
        a, b = make(ours.part(low, high)), make(theirs.part(low + offset - 1, high + offset + 1))
        x, y = (centred(each.values[2:] - each.values[:-2]) for each in (a, b))
        unlike = difference(x, np.stack([y[:-2], y[1:-1], y[2:]]), 2 * a.noise)
        if a.known.all() and b.known.all() and unlike.sum(axis=1).min() > 1.75 * MAX_CHANGE * len(x):
            return False
    return True


def agreement(ours: Signature, theirs: Signature, offset: int) -> list[Stretch]:
    """The stretches in which every track that both have agrees, about `offset` steps apart."""
    picture, other = picture_track(ours), picture_track(theirs)
    sound = compare(sound_track(ours), sound_track(theirs), offset, ours.steps)
    if picture.is_sparse or other.is_sparse:
        heard = stretches(None, sound, offset, theirs.steps)
        return heard + (_same_stills(picture, other, offset) if heard or not sound else [])
    return stretches(compare(picture, other, offset, ours.steps), sound, offset, theirs.steps)


def stretches(picture: Verdict | None, sound: Verdict | None, offset: int, their_steps: int) -> list[Stretch]:
    if not (verdicts := [each for each in (picture, sound) if each]):
        return []
    agrees = np.any([each.known for each in verdicts], axis=0) & ~np.any([each.differs for each in verdicts], axis=0)
    found = []
    first, last = max(0, -offset), min(len(agrees), their_steps - offset)
    for start, stop in _runs(agrees, first, last):
        proof = sum(max(0, each.proof[start:stop].sum()) for each in verdicts)
        is_whole = stop - start >= min(len(agrees), their_steps) - 3
        if proof >= max(_PROOF_OF_WHOLE if is_whole else _PROOF, _PROVEN_SHARE * (stop - start)):
            # Lining steps up costs one at either end, and a video ends within a step that is not recorded.
            low, high = first if start <= first + 1 else start, last + 1 if stop >= last - 2 else stop
            has_picture, has_sound = (bool(each and each.known[start:stop].any()) for each in (picture, sound))
            found.append(Stretch(low / RATE, high / RATE, offset / RATE, has_picture, has_sound))
    return found


def _runs(agrees: np.ndarray, first: int, last: int) -> list[list[int]]:
    """The stretches of agreement. A long one takes in a brief lapse, as a starved codec causes."""
    runs: list[list[int]] = []
    for start, stop in np.flatnonzero(np.diff(agrees, prepend=False, append=False)).reshape(-1, 2).tolist():
        if runs and start - runs[-1][1] <= _LAPSE and min(runs[-1][1] - runs[-1][0], stop - start) >= 2 * _LAPSE:
            runs[-1][1] = stop
        else:
            runs.append([start, stop])
    for run in (run for run in runs if run[1] - run[0] >= 6 * _LAPSE):
        run[:] = first if run[0] - first <= _LAPSE else run[0], last if last - run[1] <= _LAPSE else run[1]
    return runs


def compare(ours: Track, theirs: Track, offset: int, steps: int) -> Verdict | None:
    if (aligned := align(ours, theirs, offset)) is None:
        return None
    start, a, b, known = aligned
    changes = change(a), change(b)
    energy = dots(changes[0], changes[0]) + dots(changes[1], changes[1])
    unlike = difference(*changes, 2 * ours.noise)
    known[1:-1] &= known[:-2] & known[2:]
    differs = mostly(known & ((unlike > MAX_CHANGE) | (difference(a, b, 16 * ours.noise) > MAX_LOOK)))
    proof = known * (energy / (energy + 2 * ours.noise) - 3 * unlike).clip(-0.25)
    return spread(Verdict(known, differs, proof), start, steps)


def align(ours: Track, theirs: Track, offset: int) -> tuple[int, np.ndarray, np.ndarray, np.ndarray] | None:
    """Our first step that both have, the values of both from there on, and where both are known.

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
    fits = [float(np.einsum("ij,ij->", x, y[lag : lag + len(x)])) for lag in range(5)]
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
    return low + skip, a[own] + (a[before] - a[own]) * share, b[other] + (b[after] - b[other]) * share, known


def change(values: np.ndarray) -> np.ndarray:
    padded = np.concatenate([values[:1], values, values[-1:]])
    return padded[2:] - padded[:-2]


def around(values: np.ndarray) -> np.ndarray:
    """The sum over each step's window."""
    return np.convolve(values, np.ones(_WINDOW))[_WINDOW // 2 :][: len(values)]


def mostly(flags: np.ndarray) -> np.ndarray:
    return around(flags) > 0.45 * around(np.ones(len(flags)))


def spread(verdict: Verdict, start: int, steps: int) -> Verdict:
    whole = Verdict(np.zeros(steps, bool), np.zeros(steps, bool), np.zeros(steps))
    for target, values in zip(whole, verdict, strict=True):
        target[start : start + len(values)] = values
    return whole


def _same_stills(ours: Track, theirs: Track, offset: int) -> list[Stretch]:
    """Where only keyframes were decoded: three different ones must be equal, and equally far apart in time."""
    if not len(theirs.values):
        return []
    steps = np.flatnonzero(ours.known)
    near = steps[:, None] + offset + np.arange(-1, 2)
    inside = near.clip(0, len(theirs.values) - 1)
    shapes = centred(ours.values[steps])
    unlike = difference(shapes[:, None], centred(theirs.values[inside]), ours.noise)
    best = np.where((near == inside) & theirs.known[inside], unlike, np.inf).min(axis=1)
    same = np.flatnonzero(best < MAX_LOOK / 8)
    distinct: list[np.ndarray] = []
    for shape in shapes[same]:
        if len(distinct) < 3 and all(difference(shape, other, 16 * ours.noise) > MAX_LOOK for other in distinct):
            distinct.append(shape)
    if len(distinct) < 3:
        return []
    between = best[same[0] : same[-1] + 1]
    if (between[np.isfinite(between)] > MAX_LOOK).mean() > 0.2:
        return []
    return [Stretch(int(steps[same[0]]) / RATE, int(steps[same[-1]] + 1) / RATE, offset / RATE, True, False)]
