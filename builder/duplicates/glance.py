"""A glance at the seconds around suggested matches, which spares most chance hits the whole comparison."""

from collections.abc import Sequence

import numpy as np

from reelset.builder.duplicates.comparison import MAX_CHANGE
from reelset.builder.duplicates.signature import Signature
from reelset.builder.duplicates.tracks import centred, difference, picture_track, sound_track

_SEEN = 14  # steps
_FEWEST = 3  # changes that are judged
_OVERLAP = 6  # steps. Fewer prove nothing, unless they are a whole video


def plausible(ours: Signature, matches: Sequence[tuple[Signature, int, int]]) -> list[int]:
    """The places of those matches that may be copies. Each is a video, its offset and one of our steps."""
    left, steps = [], ours.steps
    for place, (theirs, offset, step) in enumerate(matches):
        first, last = max(0, -offset), min(steps, theirs.steps - offset)
        if last - first >= min(_OVERLAP, steps - 3, theirs.steps - 3):
            left.append((place, max(first, min(step - _SEEN // 2, last - _SEEN))))
    for make, name in ((sound_track, "sound"), (picture_track, "picture")):
        if not (left and len(own := getattr(ours, name))):
            continue
        windows = np.zeros((2, len(left), _SEEN + 2, own.shape[1]), np.uint8)  # unseen, where a video has ended
        for row, (place, start) in enumerate(left):
            theirs, offset, _ = matches[place]
            _fill(windows[0, row], own, start - 1)
            _fill(windows[1, row], getattr(theirs, name), start + offset - 1)
        values, known, noise = make(windows)
        (x, y), (a, b) = centred(values[:, :, 2:] - values[:, :, :-2]), known[:, :, 2:] & known[:, :, :-2]
        lags = np.arange(3)[:, None] + np.arange(_SEEN - 2)
        judged = a[:, None, 1:-1] & b[:, lags]
        excess = (difference(x[:, None, 1:-1], y[:, lags], 2 * noise) - 1.75 * MAX_CHANGE) * judged
        fails = (excess.sum(axis=2) > 0).all(axis=1) & (judged[:, 1].sum(axis=1) >= _FEWEST)
        left = [each for each, failed in zip(left, fails.tolist(), strict=True) if not failed]
    return [place for place, _ in left]


def _fill(window: np.ndarray, track: np.ndarray, start: int) -> None:
    skipped = max(0, -start)
    part = track[start + skipped : start + len(window)]
    window[skipped : skipped + len(part)] = part
