"""The media of exactly the listed rows of one video. No filter or cut detector has a say."""

from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reelset.builder.extract.clips import keep_clip, new_clip
from reelset.builder.extract.consumer import NEVER, Consumer, Video
from reelset.builder.extract.given import Given
from reelset.builder.extract.keyframes import frame_image
from reelset.builder.extract.listed import LONGEST_SPAN, Span
from reelset.builder.extract.outcome import Outcome, SourceError
from reelset.builder.extract.pairs import pair_image
from reelset.builder.extract.parts import Media, PartWriter
from reelset.builder.extract.settings import ExtractSettings, Limits
from reelset.builder.extract.sounds import keep_sound
from reelset.builder.extract.video import Pulse, check_file, fingerprint
from reelset.builder.media.clock import SECOND, SLACK, rescale, ticks
from reelset.builder.media.encode import jpeg, wav
from reelset.builder.media.picture import Picture
from reelset.builder.media.sound import Style
from reelset.builder.media.source import Source
from reelset.builder.sources.cells import Extras
from reelset.loaders.columns import Config

SAME_LENGTH_SECONDS = 1  # another encoding of a platform's video may be this much longer or shorter
_OF_THE_MEDIA = ("width", "height", "frames", "has_audio", "box_left", "box_top", "box_width", "box_height")


def rebuild_video(
    path: str, outcome: Outcome, folder: Path, settings: ExtractSettings, limits: Limits, pulse: Pulse, extras: Extras
) -> None:
    """The first of `extras.rows` describes the video, and the others are its rows."""
    check_file(path)
    known, *rows = extras.rows
    if (extras.facts.video_id or fingerprint(path, pulse)) != known["video_id"]:
        raise SourceError("changed", "it is no longer the video that the rows describe")
    with Source(path, limits, pulse, scratch=folder) as source, PartWriter(folder, str(outcome.index)) as parts:
        if abs((seconds := source.duration / SECOND) - (known["duration"] or 0)) > SAME_LENGTH_SECONDS:
            raise SourceError("changed", f"it lasts {seconds:.1f} s, and lasted {known['duration'] or 0:.1f} s")
        video = _Remade.open(known["video_id"], settings, source, parts, Given())
        video.consumers.append(maker := _Maker(video, [_Row.of(row) for row in rows]))
        due = 0
        for picture in video.reader.pictures(max(0, maker.sound_from)) if video.reader and maker.needs_pictures else ():
            maker.feed(picture)
            if maker.sound_from == NEVER:
                break
            if picture.time >= due:
                due, pulse.share = picture.time + SECOND, picture.time / max(1, source.duration)
                video.forget_sound()
        maker.finish()
        outcome.parts += parts.close()
    outcome.video_id, outcome.duration = video.id, seconds


class _Remade(Video):
    """Keeps the media and their measures. All other cells are the twin's."""

    def keep(self, config: Config, name: str = "", *_: Any, **cells: Any) -> None:
        kept = {key: cell for key, cell in cells.items() if isinstance(cell, Media) or key in _OF_THE_MEDIA}
        self.parts.add(config, {"id": name, **kept})


@dataclass
class _Row:
    config: Config
    span: Span
    time: int | None  # of its still
    image: dict[str, Any] | None = None

    @classmethod
    def of(cls, row: dict[str, Any]) -> _Row:
        time = None if row.get("time") is None else ticks(row["time"])
        start, end = (ticks(row[edge]) if row.get(edge) is not None else time or 0 for edge in ("start", "end"))
        return cls(row["config"], Span((0, 0), start, end, row["id"]), time)

    @property
    def first(self) -> int:
        return self.span.start if self.time is None else min(self.time, self.span.start)


class _Maker(Consumer):
    def __init__(self, video: Video, rows: list[_Row]) -> None:
        self._video = video
        possible = (row for row in rows if 0 <= row.span.end - row.span.start <= LONGEST_SPAN + SECOND)
        self._ahead = deque(sorted(possible, key=lambda row: row.first))
        self._open: list[_Row] = []
        self.needs_pictures = any(row.config != "audio" for row in rows)
        self._look_ahead()

    def feed(self, picture: Picture) -> None:
        while self._ahead and self._ahead[0].first < picture.end:
            self._open.append(self._ahead.popleft())
        for row in self._open:
            span = row.span
            if row.config == "video" and span.shows(picture):
                span.damaged = span.damaged or (picture.after_gap and span.first is not None)
                span.clip = span.clip or new_clip(self._video, picture)
                span.first, span.clip_end = span.first or picture, picture.end
                span.clip.add(picture, wanted=True)
            elif row.time is not None and not row.image and picture.time - SECOND <= row.time < picture.end - SLACK:
                row.image = self._still(row.config, picture)
        for row in [each for each in self._open if each.span.end <= picture.time - SLACK]:
            self._open.remove(row)
            self._emit(row)
        self._look_ahead()

    def finish(self) -> None:
        self._ahead.extendleft(reversed(self._open))
        self._open = []
        while self._ahead:
            self._look_ahead()
            self._video.forget_sound()
            self._emit(self._ahead.popleft())

    def _look_ahead(self) -> None:
        first = self._open[0] if self._open else self._ahead[0] if self._ahead else None
        self.sound_from = first.first - SECOND if first else NEVER

    def _still(self, config: Config, picture: Picture) -> dict[str, Any]:
        video = self._video
        if config != "frame":
            return {"image": jpeg(pair_image(video, picture)[0], video.settings.pairs.quality)}
        image = frame_image(video, picture)
        return {"image": jpeg(image, video.settings.frame.quality), "width": image.shape[1], "height": image.shape[0]}

    def _emit(self, row: _Row) -> None:
        video, span, rate = self._video, row.span, self._video.settings.pairs.sample_rate
        if row.config == "audio":
            keep_sound(video, span.start, span.end, name=span.name, listed=span.listed)
        elif span.clip and span.first and not span.damaged:
            keep_clip(video, span.first, [span.clip], span.clip_end, name=span.name)
        elif row.config == "frame" and row.image:
            video.keep("frame", span.name, **row.image)
        elif row.image and video.sound and video.sound.reaches(span.end - SLACK):
            samples = video.sound.read(Style(rate), span.start, rescale(span.end - span.start, rate))[:, 0]
            video.keep(row.config, span.name, audio=wav(samples, rate), **row.image)
