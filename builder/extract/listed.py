"""`video` and `audio` rows for spans that the user listed: one each, whatever the scenes and filters say."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from reelset.builder.extract.activity import Activity, activity_scores
from reelset.builder.extract.clips import keep_clip, new_clip
from reelset.builder.extract.consumer import NEVER, Consumer, Video
from reelset.builder.extract.sounds import keep_sound
from reelset.builder.media.clip import Clip
from reelset.builder.media.clock import SECOND, SLACK, ticks
from reelset.builder.media.picture import Picture

LONGEST_SPAN = 1800 * SECOND


@dataclass
class Span:
    listed: tuple[float, float]
    start: int
    end: int
    name: str  # the end of its rows' id
    first: Picture | None = None
    clip: Clip | None = None
    activity: Activity | None = None
    clip_end: int = 0
    damaged: bool = False

    def shows(self, picture: Picture) -> bool:
        """Most of the picture's time lies in the span, or the span's middle does in the picture's."""
        middle = (self.start + self.end) // 2
        return self.start <= (picture.time + picture.end) // 2 < self.end or picture.time <= middle < picture.end


def listed_spans(video: Video) -> list[Span]:
    """In order. A span's end is part of its id only where another starts with it."""
    spans = {(ticks(start), ticks(min(end, NEVER / SECOND))): (start, end) for start, end in video.given.spans}
    starts = Counter(start for start, _ in spans)
    return [
        Span(listed, start, min(end, video.source.duration), f"{start:011d}" + f"-{end:011d}" * (starts[start] > 1))
        for (start, end), listed in sorted(spans.items())
    ]


def inside(pictures: Iterable[Picture], spans: list[Span]) -> Iterator[Picture]:
    """Only the pictures of the spans, with no decoding past the last."""
    ahead = spans[::-1]
    for picture in pictures:
        while ahead and ahead[-1].end <= picture.time:
            ahead.pop()
        if not ahead:
            return
        for span in reversed(ahead):
            if span.start >= picture.end:
                break
            if span.shows(picture):
                yield picture
                break


class Listed(Consumer):
    def __init__(self, video: Video) -> None:
        self._video = video
        self._spans = listed_spans(video)  # those not yet made
        self.sound_from = 0

    def feed(self, picture: Picture) -> None:
        while self._spans and self._spans[0].end <= picture.time:
            self._emit(self._spans.pop(0))
        for span in self._spans:
            if span.start >= picture.end:
                break
            if span.shows(picture) and span.end - span.start <= LONGEST_SPAN:
                span.damaged = span.damaged or (picture.after_gap and span.first is not None)
                if span.first is None and "video" in self._video.settings.configs:
                    span.clip = new_clip(self._video, picture)
                    span.activity = Activity(self._video, picture.time)
                span.first, span.clip_end = span.first or picture, picture.end
                if span.clip and span.activity:
                    span.clip.add(picture, wanted=True)
                    span.activity.feed(picture)
        self.bookmark = (self._spans and self._spans[0].first) or picture
        self.sound_from = min(self.bookmark.time, self._spans[0].start) if self._spans else NEVER

    def finish(self) -> None:
        while self._spans:
            span = self._spans.pop(0)
            self.sound_from = min(span.start, span.first.time if span.first else NEVER)
            self._video.forget_sound()
            self._emit(span)
        self.sound_from = NEVER

    def state(self) -> Any:
        return len(self._spans), self.sound_from

    def restore(self, state: Any) -> None:
        del self._spans[: len(self._spans) - state[0]]
        self.sound_from = state[1]

    def _emit(self, span: Span) -> None:
        video, length = self._video, span.end - span.start
        if length <= SLACK or length > LONGEST_SPAN:
            for config in ("video", "audio"):
                video.drop(config, "span past the video's end" if length <= SLACK else "span over 30 minutes")
            return
        if span.clip and span.first and span.activity and not span.damaged:
            scores = activity_scores(span.activity)
            keep_clip(video, span.first, [span.clip], span.clip_end, name=span.name, listed=span.listed, **scores)
        else:
            video.drop("video", "damaged" if span.damaged else "no picture")
        if "audio" in video.settings.configs:
            keep_sound(video, span.start, span.end, name=span.name, listed=span.listed)
