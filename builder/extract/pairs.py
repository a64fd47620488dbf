"""`audio-image-text` rows by the AVT method: a second of sound with the frame nearest its middle."""

from collections import deque
from typing import Any

import cv2
import numpy as np

from reelset.builder.extract.activity import Activity, activity_scores
from reelset.builder.extract.consumer import NEVER, Consumer, Video
from reelset.builder.filters.sound import sound_scores
from reelset.builder.filters.stills import still_scores
from reelset.builder.filters.verdict import Heard
from reelset.builder.media.clock import SLACK, rescale, ticks
from reelset.builder.media.encode import jpeg, wav
from reelset.builder.media.picture import Picture
from reelset.builder.media.sound import Style
from reelset.loaders.columns import Config

CONFIG: Config = "audio-image-text"


def pair_image(video: Video, picture: Picture) -> tuple[np.ndarray, int]:
    """The centre square at the recipe's size, and its side in the source."""
    size, square = video.settings.pairs.size, video.borders.of_still(picture).square(*picture.look.size)
    return picture.image(square, (size, size)), square.pixels(*picture.look.size)[2]


class Pairs(Consumer):
    def __init__(self, video: Video) -> None:
        self._video, self._settings = video, video.settings.pairs
        self._length = ticks(self._settings.seconds)
        self._start = 0  # of the next pair
        self._passed = 0  # pairs of this fragment that passed the filters
        self._seen = self._shown_until = -NEVER
        self._first: Picture | None = None  # the first picture of the next pair
        self._nearest: Picture
        self._activity: Activity
        self._recent: deque[Picture] = deque(maxlen=self._settings.fragment_distance)
        self.sound_from = 0

    def feed(self, picture: Picture) -> None:
        breaks = self._starts_fragment(picture) if self._settings.within == "fragments" else picture.cut
        if picture.time > self._seen:
            if breaks or picture.time > self._shown_until:
                self._start, self._passed, self._first = picture.time, 0, None
            self._seen, self._shown_until = picture.time, picture.end
        while picture.end > self._start:
            middle = self._start + self._length // 2
            if self._first is None:
                self._first = self._nearest = picture
                self._activity = Activity(self._video, self._start, self._length)
            elif abs(picture.time - middle) < abs(self._nearest.time - middle) - SLACK:
                self._nearest = picture
            self._activity.feed(picture)
            if picture.end < self._start + self._length - SLACK:
                break
            self._decide(self._nearest)
            self._start, self._first = self._start + self._length, None
        self.sound_from = self._start - SLACK
        self.bookmark = self._first or picture
        if self._recent and self._recent[0].time < self.bookmark.time:
            self.bookmark = self._recent[0]

    def finish(self) -> None:
        self.sound_from = NEVER

    def state(self) -> Any:
        return self._start, self._passed, self._seen, self._shown_until

    def restore(self, state: Any) -> None:
        self._start, self._passed, self._seen, self._shown_until = state
        self.sound_from = self._start - SLACK

    def _starts_fragment(self, picture: Picture) -> bool:
        recent = self._recent
        earlier = dict.fromkeys([recent[-1], recent[0]] if recent else [])
        breaks = picture.after_gap or not earlier or any(self._differ(picture, other) for other in earlier)
        recent.append(picture)
        return breaks

    def _differ(self, picture: Picture, other: Picture) -> bool:
        """Thumbnails are a point sample, and settle it unless they come near the threshold."""
        borders, threshold = self._video.borders, self._settings.fragment_threshold
        if picture.look[:2] != other.look[:2]:
            return True
        if not 0.67 < (rough := _mean_square(borders.inside(picture), borders.inside(other)) / threshold) < 1.5:
            return rough > 1
        turn, box = picture.look.turn, borders.of_video(picture)
        return _mean_square(*(turn.undo(box.crop(turn.apply(each.stored()))) for each in (picture, other))) > threshold

    def _decide(self, picture: Picture) -> None:
        video, settings, start = self._video, self._settings, self._start
        end = start + self._length
        if video.sound is None or not video.sound.reaches(end - SLACK):
            return video.drop(CONFIG, "no sound")
        rate = settings.sample_rate
        samples = video.sound.read(Style(rate), start, rescale(self._length, rate))[:, 0]
        sound = Heard(samples, rate)
        cells: dict[str, Any] = {"start": start, "end": end, "time": picture.time}
        if _longest_quiet(samples, settings.silence_level) >= min(len(samples), settings.silence_seconds * rate):
            return video.drop(CONFIG, "silent", picture, sound, **cells)
        if video.borders.inside(picture).mean() <= settings.dark_level:
            return video.drop(CONFIG, "dark", picture, sound, **cells)
        self._passed += 1
        if (self._passed - 1) % settings.keep_one_in:
            return video.drop(CONFIG, "spacing")
        image, side = pair_image(video, picture)
        cells |= still_scores(image, side) | sound_scores(samples, rate, settings.silence_level)
        cells["motion"] = activity_scores(self._activity)["motion"]
        video.keep(CONFIG, sound=sound, audio=wav(samples, rate), image=jpeg(image, settings.quality), **cells)


def _mean_square(image: np.ndarray, other: np.ndarray) -> float:
    return cv2.norm(image, other, cv2.NORM_L2SQR) / image.size


def _longest_quiet(samples: np.ndarray, level: int) -> int:
    loud = np.flatnonzero((samples > level) | (samples < -level))
    return int(np.diff(loud, prepend=-1, append=len(samples)).max()) - 1
