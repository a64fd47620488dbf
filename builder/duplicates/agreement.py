"""Whether two videos agree over time, once an index has suggested how they line up."""

from typing import NamedTuple

import numpy as np

from reelset.builder.duplicates.comparison import MAX_LOOK, WINDOW, Verdict, compare
from reelset.builder.duplicates.signature import RATE, Signature
from reelset.builder.duplicates.tracks import Track, centred, difference, dots, is_sparse, picture_track, sound_track

_LAPSE = 6  # steps
# Steps of clearly equal change, in picture and sound together, that make a copy. A nodding head repeats a second or
# two by chance, so it takes more unless one video lies in the other from end to end.
_PROOF, _PROOF_OF_WHOLE = 12, 6
_PROVEN_SHARE = 0.1  # of a stretch. Where nothing changes, different moments look alike
_PROOF_OF_LOOK = 20  # in the picture alone, after which a spot that differs is taken for a logo on a copy
_SPOT, _SPOT_OVER_REST = 3, 6  # grey levels, and times the median difference
_SONG = 15  # seconds. So much shared sound under nearly the same picture is a copy of the sound, if of nothing else


class Stretch(NamedTuple):
    """Seconds of one video that repeat another, where they come `offset` seconds later."""

    start: float
    end: float
    offset: float
    picture: bool  # whether both have one, and so it was compared
    sound: bool

    def reversed(self) -> Stretch:
        """As seconds of the other video."""
        return self._replace(start=max(0, self.start + self.offset), end=self.end + self.offset, offset=0 - self.offset)


def agreement(ours: Signature, theirs: Signature, offset: int) -> list[Stretch]:
    """The stretches in which every track that both have agrees, about `offset` steps apart.

    Two videos are always compared the same way round, so it does not matter which came first.
    """
    if (ours.steps, ours.to_bytes()) > (theirs.steps, theirs.to_bytes()):
        return [each.reversed() for each in agreement(theirs, ours, -offset)]
    picture, other = picture_track(ours.picture), picture_track(theirs.picture)
    sound = compare(sound_track(ours.sound), sound_track(theirs.sound), offset, ours.steps)
    if is_sparse(picture.known) or is_sparse(other.known):
        heard = stretches(None, sound, theirs.steps)
        return heard + (_same_stills(picture, other, offset) if heard or not sound else [])
    seen = compare(picture, other, offset, ours.steps)
    found = []
    for each in stretches(seen, sound, theirs.steps):
        if not (seen and each.picture and _differs_in_a_spot(picture, other, seen, each)):
            found.append(each)
        elif each.sound and each.end - each.start >= _SONG:
            found.append(each._replace(picture=False))
    return found


def stretches(picture: Verdict | None, sound: Verdict | None, their_steps: int) -> list[Stretch]:
    if not (verdicts := [each for each in (picture, sound) if each]):
        return []
    one, other = verdicts[0], verdicts[-1]  # the same, if only one track is compared
    differs = one.differs | other.differs
    agrees = (one.known | other.known) & ~differs
    offset = max(verdicts, key=lambda each: each.proof.sum()).offset
    found = []
    first, last = max(0, -offset), min(len(agrees), their_steps - offset)
    for start, stop in _runs(agrees, first, last):
        # A song or a backdrop that goes on agreeing where the other track differs says nothing about this stretch.
        proving = [each for each in verdicts if not _goes_on(each, differs, start, stop)] or verdicts
        proof = sum(max(0, each.proof[start:stop].sum()) for each in proving)
        is_whole = stop - start >= min(len(agrees), their_steps) - 3
        if proof >= max(_PROOF_OF_WHOLE if is_whole else _PROOF, _PROVEN_SHARE * (stop - start)):
            # Lining steps up costs one at either end, and a video ends within a step that is not recorded.
            low, high = first if start <= first + 1 else start, last + 1 if stop >= last - 2 else stop
            has_picture, has_sound = (bool(each and each.known[start:stop].any()) for each in (picture, sound))
            found.append(Stretch(low / RATE, high / RATE, offset / RATE, has_picture, has_sound))
    return found


def _differs_in_a_spot(ours: Track, theirs: Track, verdict: Verdict, stretch: Stretch) -> bool:
    """Slides or title cards differ only in a few words. So where little moves, no part of the picture may stand out."""
    steps = np.arange(round(stretch.start * RATE), min(round(stretch.end * RATE), len(verdict.known)))
    steps = steps[verdict.known[steps]]
    if verdict.proof[steps].sum() >= max(_PROOF_OF_LOOK, _PROVEN_SHARE * len(steps)):
        return False
    a, b = centred(ours.values[steps]), centred(theirs.values.take(steps + verdict.offset, 0, mode="clip"))
    gain = ((dots(a, a).sum() + ours.noise) / (dots(b, b).sum() + ours.noise)) ** 0.25
    apart = (a / gain - b * gain).mean(axis=0)
    apart = abs(apart - np.median(apart))
    return bool(apart.max() > _SPOT + _SPOT_OVER_REST * np.median(apart))


def _goes_on(track: Verdict, differs: np.ndarray, start: int, stop: int) -> bool:
    sides = slice(max(0, start - WINDOW), start), slice(stop, stop + WINDOW)
    return any(track.proof[side] @ (differs[side] & ~track.differs[side]) > 2 for side in sides)


def _runs(agrees: np.ndarray, first: int, last: int) -> list[list[int]]:
    """The stretches of agreement. A long one takes in a brief lapse, as a starved codec causes."""
    runs: list[list[int]] = []
    padded = np.concatenate([[False], agrees, [False]])
    for start, stop in np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2).tolist():
        if runs and start - runs[-1][1] <= _LAPSE and min(runs[-1][1] - runs[-1][0], stop - start) >= 2 * _LAPSE:
            runs[-1][1] = stop
        else:
            runs.append([start, stop])
    for run in (run for run in runs if run[1] - run[0] >= 6 * _LAPSE):
        run[:] = first if run[0] - first <= _LAPSE else run[0], last if last - run[1] <= _LAPSE else run[1]
    return runs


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
