"""Telling a cut from a flash, a jolt or fast motion."""

from collections.abc import Sequence
from itertools import product

import cv2

from reelset.builder.cuts.glance import HISTORY, Glance
from reelset.builder.media.clock import SECOND

NEIGHBOURS = 3  # pictures to each side; animation may hold each drawing this long
LEAST_CHANGE = 4
FLASH = SECOND * 3 // 10  # the longest
_FLASH_PICTURES = 18
_SHIFT = 12, 6  # the furthest that a picture is moved to match another, in a glance's pixels


def is_cut(glances: Sequence[Glance], at: int) -> bool:
    """Whether the picture at this place starts another shot."""
    now, before = glances[at], glances[at - 1]
    around = (*glances[max(0, at - NEIGHBOURS) : at], *glances[at + 1 : at + 1 + NEIGHBOURS])
    usual = sorted([0.0, *(each.change for each in around if now.time - each.time <= HISTORY)])[
        -2
    ]  # the largest may be another cut
    if now.change < 1.2 * usual + 2:
        return False
    beside = [each.change for each in (before, *glances[at + 1 : at + 2]) if abs(each.time - now.time) <= FLASH]
    if len(beside) == 2 and min(beside) > 0.55 * now.change:
        return False  # the peak of a swing
    earlier = [each for each in glances[max(0, at - _FLASH_PICTURES) : at - 1] if now.time - each.time <= FLASH]
    later = [each for each in glances[at : at + _FLASH_PICTURES] if each.time - now.time <= FLASH]
    first, last = min(product([before, *earlier], later), key=lambda pair: pair[0].distance(pair[1]))
    across = first.distance(last)
    if across < 0.6 * now.change and (
        across < max(10 + min(usual, 15), now.change / 4) or _aligned(first, last)[0] > 0.5
    ):
        return False  # the picture comes back, or has just come back
    likeness, left = _aligned(before, now)
    if likeness > 0.6:  # the same layout: only a wholly other colour is another shot
        return min(now.change, 2 * left) > max(25, 3 * usual) and left > 0.5 * now.change
    return now.change > (2.5 * usual + 4 if likeness > 0.35 else usual + 8)


def _aligned(one: Glance, other: Glance) -> tuple[float, float]:
    """The correlation and the distance of two pictures, once one is moved to where it fits the other best."""
    x, y = _SHIFT
    fits = cv2.matchTemplate(one.detail, other.detail[y:-y, x:-x], cv2.TM_CCOEFF_NORMED)
    _, likeness, _, (left, top) = cv2.minMaxLoc(fits)
    middle = other.image[y:-y, x:-x]
    moved = one.image[top : top + middle.shape[0], left : left + middle.shape[1]]
    is_flat = min(one.tone[1], other.tone[1]) < 1
    return 0.5 if is_flat else likeness, cv2.norm(moved, middle, cv2.NORM_L1) / middle.size
