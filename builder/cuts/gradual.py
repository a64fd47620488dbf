"""Finding fades and dissolves. Each test gets the glances since the last cut, and a little way ahead."""

from bisect import bisect_left
from collections.abc import Sequence
from operator import attrgetter

import cv2

from reelset.builder.cuts.glance import HISTORY, Glance
from reelset.builder.media.clock import SECOND

_DISSOLVES = [SECOND * length // 12 for length in (4, 8, 14, 24)]
_TIME = attrgetter("time")
_BLANK = 2  # contrast
_PAUSE = SECOND * 3 // 2  # a shorter blank stays with the next scene, as a cut between keyframes costs encoding


def is_gradual(glances: Sequence[Glance], at: int) -> bool:
    return _ends_fade(glances, at) or _leaves_blank(glances, at) or _is_dissolving(glances, at)


def _place(glances: Sequence[Glance], time: int) -> int:
    return min(len(glances) - 1, bisect_left(glances, time, key=_TIME))


def _ends_fade(glances: Sequence[Glance], at: int) -> bool:
    """The picture has lost its contrast step by step, to black, white or one colour, and loses no more."""
    now = glances[at]
    brightness, contrast = now.tone
    if contrast > (12 if brightness < 24 or brightness > 230 else 4):
        return False
    if contrast > _BLANK and any(each.tone[1] < 0.7 * contrast for each in glances[at + 2 :: 2]):
        return False
    start = _place(glances, now.time - HISTORY)
    peak = max(range(at, start - 1, -3), key=lambda place: glances[place].tone[1])
    if glances[peak].tone[1] < 4 * max(contrast, _BLANK):
        return False
    return max(each.change for each in glances[peak + 1 : at + 1]) < 0.4 * now.distance(glances[peak])


def _leaves_blank(glances: Sequence[Glance], at: int) -> bool:
    """A picture fades in after a long pause, which is then a scene of its own."""
    now = glances[at]
    if now.time - glances[0].time < _PAUSE or not _BLANK < now.tone[1] < glances[-1].tone[1] / 1.5:
        return False
    pause = glances[_place(glances, now.time - _PAUSE) : _place(glances, now.time - SECOND // 8)]
    return bool(pause) and all(each.tone[1] <= _BLANK for each in pause)


def _is_dissolving(glances: Sequence[Glance], at: int) -> bool:
    """Over some span around this picture, with no jump in it, the middle is a mix of the two ends."""
    for length in _DISSOLVES:
        end = _place(glances, glances[at].time + length // 2)
        last = glances[end]
        if last.time - length < glances[0].time:
            break
        first = glances[start := _place(glances, last.time - length)]
        apart = first.distance(last)
        if (
            apart > 15
            and _is_mix(first, glances[_place(glances, last.time - length // 2)], last, apart)
            and all(each.change < 0.6 * apart for each in glances[start + 1 : end + 1])
        ):
            return True
    return False


def _is_mix(first: Glance, middle: Glance, last: Glance, apart: float) -> bool:
    """Close to the ends' mean, with less detail than they have, and they share neither detail nor layout."""
    mix = cv2.addWeighted(first.image, 0.5, last.image, 0.5, 0)
    if cv2.norm(middle.image, mix, cv2.NORM_L1) / mix.size > 0.38 * apart:
        return False
    if first.dot(last) > 0.3 * (first.energy * last.energy) ** 0.5:
        return False
    if not 1 / 16 < first.energy / last.energy < 16:  # a fade, which is cut where it ends
        return False
    if middle.energy > 0.75 * (first.energy + last.energy) / 2:
        return False
    if ((cv2.absdiff(first.grey, last.grey) < 4) & (first.grey > 24)).mean() > 0.3:  # a title over a steady picture
        return False
    return bool(cv2.matchTemplate(first.grey, last.grey, cv2.TM_CCOEFF_NORMED).item() < 0.5)
