"""`audio` rows: the sound of each scene, or fixed windows."""

from itertools import pairwise
from typing import Any

from reelset.builder.extract.consumer import Consumer, Video
from reelset.builder.filters.sound import sound_scores
from reelset.builder.filters.verdict import Heard
from reelset.builder.media.clock import SECOND, SLACK, rescale, ticks
from reelset.builder.media.encode import compressed
from reelset.builder.media.picture import Picture
from reelset.builder.media.sound import Style


def sound_rows(video: Video, start: int, end: int) -> None:
    """Keep or drop the sound of a span as one row, or as several if it is longer than a clip may be."""
    scenes = video.settings.scenes
    if video.sound and end - start < ticks(scenes.min_seconds) - SLACK:
        return video.drop("audio", "too short", start=start, end=end)
    count = max(1, -(-(end - start - SLACK) // ticks(scenes.max_seconds)))
    for low, high in pairwise(start + (end - start) * number // count for number in range(count + 1)):
        keep_sound(video, low, high)


def keep_sound(video: Video, start: int, end: int, name: str = "", listed: tuple[float, float] | None = None) -> None:
    """One row, unless it is silent and the user did not list it."""
    settings = video.settings.audio
    if video.sound is None or not video.sound.reaches(start + SLACK):
        return video.drop("audio", "no sound")
    style = Style(settings.sample_rate)
    samples = video.sound.read(style, start, max(1, rescale(end - start, style.rate)))
    sound = Heard(samples[:, 0], style.rate)
    cells: dict[str, Any] = {"start": start, "end": end, **sound_scores(*sound, settings.silence_level)}
    if settings.max_silence is not None and not listed and cells["silence"] >= settings.max_silence:
        return video.drop("audio", "silent", sound=sound, name=name, **cells)
    video.keep("audio", name, listed, sound=sound, audio=compressed(samples, style, settings.codec), **cells)


def sound_end(video: Video) -> int:
    return video.source.sound.end - video.source.origin if video.source.sound else 0


def unseen_sound(video: Video, consumer: Consumer, start: int, end: int) -> None:
    """Rows for sound that has no picture: a sound file, a song that outlasts its cover, a damaged stretch."""
    longest = ticks(video.settings.scenes.max_seconds)
    if video.source.picture and end - start < SECOND:
        return
    while end - start > SLACK:
        consumer.sound_from = start
        video.forget_sound()
        stop = end if end - start < 2 * longest else start + longest  # the last two rows share what is left
        sound_rows(video, start, stop)
        start = stop


class Windows(Consumer):
    """Consecutive windows of one length, whatever the picture does. A "w" keeps their ids apart from clips'."""

    def __init__(self, video: Video, seconds: float) -> None:
        self._video, self._length = video, ticks(seconds)
        self.sound_from = 0

    def feed(self, picture: Picture) -> None:
        self.bookmark = picture
        self._advance(min(picture.end, sound_end(self._video)))

    def finish(self) -> None:
        self._advance(sound_end(self._video))
        if self._video.sound is None:
            self._video.drop("audio", "no sound")
        elif sound_end(self._video) - self.sound_from > SECOND // 10:
            self._video.drop("audio", "shorter than a window")

    def state(self) -> Any:
        return self.sound_from

    def restore(self, state: Any) -> None:
        self.sound_from = state

    def _advance(self, until: int) -> None:
        while (end := self.sound_from + self._length) <= until + SLACK:
            keep_sound(self._video, self.sound_from, end, name=f"w{self.sound_from:011d}")
            self.sound_from = end
            self._video.forget_sound()
