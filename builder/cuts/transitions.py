"""The default detector: cuts, fades and dissolves end a scene, and flashes and fast pans do not.

Whether a picture starts a scene depends only on the last cut, and on glances from `HISTORY` before it to a moment
after it. So a run that resumes need only be fed from `HISTORY` earlier.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from reelset.builder.cuts.abrupt import LEAST_CHANGE, NEIGHBOURS, is_cut
from reelset.builder.cuts.glance import HISTORY, Glance
from reelset.builder.cuts.gradual import is_gradual
from reelset.builder.media.clock import SECOND
from reelset.builder.media.look import Look
from reelset.builder.media.picture import Picture

_AHEAD = SECOND * 4 // 10
_BATCH, _BATCH_PIXELS = 15, 4_000_000
_HELD_PIXELS = 21_000_000  # full frames wait for that moment to pass, but not more than these
_STEP = SECOND // 12  # between searches for a gradual transition
_SETTLING = SECOND * 6 // 10  # after a cut, before the next search


def mark_transitions(
    pictures: Iterable[Picture], thumbnail: Callable[[Picture], np.ndarray], resume: tuple[int, Any] | None
) -> Iterator[Picture]:
    window = _Window(resume)
    look: Look | None = None
    for batch in _batches(pictures):
        decided: list[Picture] = []
        for picture, small in zip(batch, list(map(thumbnail, batch)), strict=True):
            if picture.after_gap or (look and look is not picture.look and not look.same_shape(picture.look)):
                decided += window.decide(to_the_end=True)
            look = picture.look
            window.add(picture, small)
            decided += window.decide()
        yield from decided
    yield from window.decide(to_the_end=True)


def _batches(pictures: Iterable[Picture]) -> Iterator[list[Picture]]:
    """Decoding empties the processor's caches, so each step is a good deal faster on several pictures in a row."""
    rest = iter(pictures)
    for first in rest:
        yield [first, *islice(rest, min(_BATCH, _BATCH_PIXELS // (first.look.width * first.look.height)))]


class _Window:
    def __init__(self, resume: tuple[int, Any] | None) -> None:
        self._from = resume[0] if resume else -SECOND
        self._last_cut: int | None = resume[1] if resume else None  # it may lie ahead, on a keyframe
        self._held: deque[Picture] = deque()
        self._glances: list[Glance] = []  # the last of them are of the held pictures

    def add(self, picture: Picture, thumbnail: np.ndarray) -> None:
        glances = self._glances
        glances.append(Glance(picture.time, thumbnail, glances[-1] if glances else None))
        self._held.append(picture)

    def decide(self, to_the_end: bool = False) -> Iterator[Picture]:
        """Mark and let go of the pictures that enough others have followed. Those before `resume` are only history."""
        glances, held = self._glances, self._held
        while held and (to_the_end or self._is_full()):
            picture = held[0]
            while len(glances) - len(held) > 1 and glances[0].time < picture.time - HISTORY:
                del glances[0]
            if picture.time >= self._from:
                picture.detector = self._last_cut
                self._look_at(len(glances) - len(held))
                picture.cut = picture.time == self._last_cut
                yield picture
            held.popleft()
        if to_the_end:
            glances.clear()

    def _is_full(self) -> bool:
        held = self._held
        if len(held) <= NEIGHBOURS:
            return False
        look = held[0].look
        return held[-1].time - held[0].time >= _AHEAD or len(held) * look.width * look.height > _HELD_PIXELS

    def _look_at(self, at: int) -> None:
        glances = self._glances
        now = glances[at]
        if not at or self._last_cut is None or (now.change >= LEAST_CHANGE and is_cut(glances, at)):
            self._last_cut = now.time
        elif now.time // _STEP != glances[at - 1].time // _STEP and now.time - self._last_cut >= _SETTLING:
            start = 0
            while glances[start].time < self._last_cut:
                start += 1
            if is_gradual(glances[start:], at - start):
                # A clip that starts on a keyframe needs no encoding.
                near = (each.time for each in self._held if each.key and each.time - now.time <= _AHEAD // 2)
                self._last_cut = next(near, now.time)
