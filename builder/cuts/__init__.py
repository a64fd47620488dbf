"""Scene detectors. Each is handed pictures in order, and marks those that start a scene."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from reelset.builder.cuts.content import mark_content
from reelset.builder.cuts.glance import HISTORY
from reelset.builder.cuts.transitions import mark_transitions
from reelset.builder.extract.settings import Scenes
from reelset.builder.media.picture import Picture


def mark_cuts(
    pictures: Iterable[Picture],
    settings: Scenes,
    inside_borders: Callable[[Picture], np.ndarray],
    resume: tuple[int, Any] | None,
) -> Iterator[Picture]:
    """Set `cut` on each picture that starts a scene. `resume` is a picture's time and `detector`, to go on from."""
    if settings.detector == "content":
        return mark_content(pictures, settings, resume)
    return mark_transitions(pictures, inside_borders, resume)


def lead_in(settings: Scenes) -> int:
    """How long before the first picture that counts the detector must be fed."""
    return 0 if settings.detector == "content" else HISTORY
