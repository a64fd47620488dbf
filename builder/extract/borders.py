"""Finding the picture inside black bars."""

from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import islice

import cv2
import numpy as np

from reelset.builder.extract.settings import ExtractSettings
from reelset.builder.media.look import WHOLE, Box, Look
from reelset.builder.media.picture import Picture
from reelset.builder.media.reader import Reader

_SAMPLES = 4


def _is_doubtful(box: Box | None) -> bool:
    """Bars on all sides, or uneven ones, are rare. More likely the frames that were looked at are dark."""
    if box is None or (box.right - box.left < 1 and box.bottom - box.top < 1):
        return True
    return max(abs(box.left + box.right - 1), abs(box.top + box.bottom - 1)) > 0.02


class Borders:
    def __init__(self, reader: Reader | None, middle: int, settings: ExtractSettings) -> None:
        self._reader, self._middle = reader, middle
        self._settings, self._thumbnail = settings.borders, settings.scenes.analysis_width
        self._look: Look | None = None
        self._crop: tuple[Look | None, tuple[slice, ...]] = None, ()

    def of_video(self, picture: Picture) -> Box:
        """The video's box, or the whole of a picture that has another shape than those it was found in."""
        box = self._box
        return box if self._look and self._look.same_shape(picture.look) else WHOLE

    def inside(self, picture: Picture) -> np.ndarray:
        """The part of the picture's thumbnail that lies in the video's box, as stored."""
        thumbnail, turn = picture.thumbnail(self._thumbnail), picture.look.turn
        if self._crop[0] is not picture.look:
            left, top, across, down = self.of_video(picture).pixels(*turn.apply(thumbnail).shape[1::-1])
            self._crop = picture.look, np.s_[top : top + down, left : left + across]
        return turn.undo(turn.apply(thumbnail)[self._crop[1]]) if any(turn) else thumbnail[self._crop[1]]

    def of_still(self, picture: Picture) -> Box:
        """The video's box, grown where this picture shows more than the samples did."""
        box = self.of_video(picture)
        if box == WHOLE or self._settings.frames == "middle":
            return box
        small = picture.look.turn.apply(picture.thumbnail(self._thumbnail))
        rough, size = self._lit(np.ascontiguousarray(small)), small.shape[1::-1]
        if rough is None or all(
            abs(a - b) <= 2 for a, b in zip(box.union(rough).pixels(*size), box.pixels(*size), strict=True)
        ):
            return box
        return box.union(self._lit(picture.image()) or box)

    @cached_property
    def _box(self) -> Box:
        if self._reader is None:
            return WHOLE
        if self._settings.frames == "middle":
            return self._widen(None, filter(None, [self._reader.picture_at(self._middle)])) or WHOLE
        samples = self._reader.samples()
        box = self._widen(None, islice(samples, _SAMPLES))
        for more in (samples, islice(self._reader.pictures(self._middle), 10, 200, 20)):
            if _is_doubtful(box):  # try the other keyframes, then frames between them
                box = self._widen(box, more, until=lambda box: not _is_doubtful(box))
        return box or WHOLE

    def _widen(
        self, box: Box | None, pictures: Iterable[Picture], until: Callable[[Box], bool] = WHOLE.__eq__
    ) -> Box | None:
        for picture in pictures:
            self._look = self._look or picture.look
            if self._look.same_shape(picture.look) and (lit := self._lit(picture.image())):
                box = lit.union(box or lit)
                if until(box):
                    break
        return box

    def _lit(self, image: np.ndarray) -> Box | None:
        """The smallest box outside which no channel of any pixel exceeds the level."""
        height, width = image.shape[:2]
        lit = cv2.threshold(image.reshape(height, -1), self._settings.level, 1, cv2.THRESH_BINARY)[1]
        left, top, across, down = cv2.boundingRect(lit)
        if not across:
            return None
        return Box(left // 3 / width, top / height, -(-(left + across) // 3) / width, (top + down) / height)
