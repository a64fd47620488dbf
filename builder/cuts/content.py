"""Scene cuts by the content detector's rule: a jump in hue, saturation and value, with flashes merged."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import cv2

from reelset.builder.extract.settings import Scenes
from reelset.builder.media.clock import SLACK, ticks
from reelset.builder.media.picture import Picture

_HELD_PIXELS = 400_000_000  # so that a huge `min_seconds` cannot fill the memory


class _State(NamedTuple):
    last_jump: int
    has_cut: bool = False
    burst_start: int | None = None  # jumps in quick succession, which end in one cut at the last of them


def mark_content(pictures: Iterable[Picture], settings: Scenes, resume: tuple[int, Any] | None) -> Iterator[Picture]:
    shortest = ticks(settings.min_seconds) - SLACK
    state = _State(*resume[1]) if resume and resume[1] else None
    previous: Picture | None = None
    previous_colours = None
    held: list[Picture] = []  # from a jump that may yet prove to be the last of its burst
    for picture in pictures:
        colours = cv2.cvtColor(picture.thumbnail(settings.analysis_width), cv2.COLOR_BGR2HSV)
        before, previous, others, previous_colours = previous, picture, previous_colours, colours
        if resume and picture.time < resume[0]:
            continue
        picture.detector, now = state, picture.time
        reshaped = before and before.look is not picture.look and not before.look.same_shape(picture.look)
        if state is None or others is None or picture.after_gap or reshaped:
            picture.cut, state = True, _State(now)
            yield from (*held, picture)
            held = []
            continue
        if others.shape != colours.shape:
            others = cv2.resize(others, colours.shape[1::-1], interpolation=cv2.INTER_NEAREST)
        jumps = cv2.norm(colours, others, cv2.NORM_L1) / colours.size >= settings.threshold
        settled = now - state.last_jump >= shortest
        if jumps:
            yield from held
            held = []
            if state.burst_start is None and settled:
                picture.cut, state = True, _State(now, True)
            elif state.burst_start is None and state.has_cut:
                state = _State(now, True, now)
            else:
                state = state._replace(last_jump=now)
        if state.burst_start is None or state.last_jump - state.burst_start < shortest:
            yield picture
            continue
        held.append(picture)
        if (settled and not jumps) or len(held) * picture.look.width * picture.look.height > _HELD_PIXELS:
            held[0].cut, state = True, state._replace(burst_start=None)
            yield from held
            held = []
    yield from held
