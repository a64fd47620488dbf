"""`frame` rows by the LAION-BVD method: keyframes that differ from the one before and are not black."""

import random
from typing import Any

import cv2
import numpy as np

from reelset.builder.extract.consumer import NEVER, Consumer, Video
from reelset.builder.extract.listed import listed_spans
from reelset.builder.filters.stills import still_scores
from reelset.builder.media.encode import jpeg
from reelset.builder.media.look import FULL, WHOLE
from reelset.builder.media.picture import Picture

_BLACK_SHARE = 0.98  # of the pixels, as in FFmpeg's blackdetect


def frame_image(video: Video, picture: Picture) -> np.ndarray:
    settings = video.settings.frame
    box = video.borders.of_still(picture) if settings.crop_borders else WHOLE
    _, _, across, down = box.pixels(*picture.look.size)
    scale = min(1, settings.short_side / min(across, down))
    return picture.image(box, (round(across * scale), round(down * scale)))


def _random_time(video: Video) -> int | None:
    source, dice = video.source, random.Random(video.id)
    spans = [(span.start, span.end) for span in listed_spans(video) if span.start < span.end]
    if source.picture and not video.given.spans:
        spans = [(source.picture.start - source.origin, source.picture.end - source.origin)]
    return dice.randint(*dice.choice(spans)) if spans else None


class Keyframes(Consumer):
    def __init__(self, video: Video) -> None:
        self._video, self._settings = video, video.settings.frame
        self._luma: np.ndarray | None = None
        self._change = 0.0
        self._seen = -NEVER
        self._has_rows = False
        self._spare_time = _random_time(video)  # of the frame that a video with no other gives
        self._spare: Picture | None = None

    def feed(self, picture: Picture) -> None:
        if not self._has_rows and picture.time <= (self._spare_time or 0) < picture.end and not picture.look.interlaced:
            self._spare = picture
        if not picture.key:
            return
        previous, luma = self._luma, picture.luma()
        self._luma, self.bookmark = luma, picture
        if picture.time <= self._seen:
            return
        self._seen = picture.time
        if previous is not None and self._score(luma, previous) <= self._settings.min_scene_score:
            self._video.drop("frame", "like the keyframe before", picture, time=picture.time)
        elif self._is_black(picture, luma):
            self._video.drop("frame", "black", picture, time=picture.time)
        else:
            self._keep(picture)

    def finish(self) -> None:
        if (reader := self._video.reader) is None:
            return self._video.drop("frame", "no picture")
        if self._has_rows or self._spare_time is None:
            return
        if picture := self._spare or reader.picture_at(self._spare_time):
            self._keep(picture)

    def state(self) -> Any:
        return self._change, self._seen, self._has_rows

    def restore(self, state: Any) -> None:
        self._change, self._seen, self._has_rows = state

    def _score(self, luma: np.ndarray, previous: np.ndarray) -> float:
        """FFmpeg's scene score: the mean change of luma, less what the last step changed too."""
        if previous.shape != luma.shape:
            previous = cv2.resize(previous, luma.shape[::-1])
        before, self._change = self._change, cv2.norm(luma, previous, cv2.NORM_L1) / luma.size
        return min(self._change, abs(self._change - before)) / 100

    def _is_black(self, picture: Picture, luma: np.ndarray) -> bool:
        black, white = (0, 255) if picture.look.range == FULL else (16, 235)
        level = black + self._settings.black_level * (white - black)
        return bool((luma[::2, ::2] <= int(level)).mean() >= _BLACK_SHARE)

    def _keep(self, picture: Picture) -> None:
        image = frame_image(self._video, picture)
        cells: dict[str, Any] = {"width": image.shape[1], "height": image.shape[0], **still_scores(image)}
        self._video.keep("frame", image=jpeg(image, self._settings.quality), time=picture.time, **cells)
        self._has_rows = True  # even if a filter drops it: curation only ever takes rows away
