"""What the makers of rows share: the video being read, and one protocol."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any, Self

from reelset.builder.extract.borders import Borders
from reelset.builder.extract.given import Given
from reelset.builder.extract.outcome import writing
from reelset.builder.extract.parts import Media, PartWriter
from reelset.builder.extract.settings import ExtractSettings
from reelset.builder.filters.examples import Examples
from reelset.builder.filters.verdict import Heard, flaw_of
from reelset.builder.media.clock import SECOND
from reelset.builder.media.encode import jpeg, wav
from reelset.builder.media.picture import Picture
from reelset.builder.media.reader import Reader
from reelset.builder.media.sound import Sound, Style
from reelset.builder.media.source import Source
from reelset.loaders.columns import Config, Row

NEVER = 2**62
MAX_ROW_BYTES = 1_500_000_000  # an Arrow or Parquet cell holds under 2 GiB
_TIMES = ("start", "end", "time")
_EXAMPLE_SIDE, _EXAMPLE_SECONDS = 320, 3


def sound_style(settings: ExtractSettings) -> Style:
    """The cheapest sound for a signature to listen to: one that the rows need anyway."""
    only_sounds = "audio" in settings.configs and "audio-image-text" not in settings.configs
    return Style(settings.audio.sample_rate if only_sounds else settings.pairs.sample_rate)


class Consumer:
    """Is fed every picture in order, and makes the rows of a config or two.

    To resume a long video, a new consumer is given the old one's `state` and fed again from its `bookmark`, or from
    earlier. It must then make exactly the rows that the old one had not yet made.
    """

    bookmark: Picture | None = None
    sound_from = NEVER  # it will not read sound before this time

    def feed(self, picture: Picture) -> None:
        raise NotImplementedError

    def hear(self) -> None:
        """Sound is about to be freed."""

    def finish(self) -> None:
        raise NotImplementedError

    def state(self) -> Any:
        raise NotImplementedError

    def restore(self, state: Any) -> None:
        raise NotImplementedError


@dataclass
class Video:
    id: str
    settings: ExtractSettings
    source: Source
    reader: Reader | None
    sound: Sound | None
    borders: Borders
    parts: PartWriter
    given: Given
    origin: str = ""  # the `source` column
    examples: Examples | None = None
    consumers: list[Consumer] = field(default_factory=list)
    dropped: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))

    @classmethod
    def open(cls, id: str, settings: ExtractSettings, source: Source, parts: PartWriter, given: Given) -> Self:
        reader, sound, middle = None, None, 0
        if source.picture:
            reader = Reader(source, source.picture)
            middle = (source.picture.start + source.picture.end) // 2 - source.origin
        if source.sound and settings.configs != ("frame",):
            rates = {"audio-image-text": settings.pairs.sample_rate, "audio": settings.audio.sample_rate}
            styles = {Style(rate) for config, rate in rates.items() if config in settings.configs} | {
                sound_style(settings)
            }
            sound = Sound(source.sound.stream, source.packets(source.sound), styles, "video" in settings.configs)
        return cls(id, settings, source, reader, sound, Borders(reader, middle, settings), parts, given)

    def keep(
        self,
        config: Config,
        name: str = "",
        listed: tuple[float, float] | None = None,
        picture: Picture | None = None,
        sound: Heard | None = None,
        **cells: Any,
    ) -> None:
        """Write a row, unless a filter objects. Times are in ticks. The id ends in `name`, or in the first time."""
        if any(isinstance(cell, Media) and len(cell.data) > MAX_ROW_BYTES for cell in cells.values()):
            return self.drop(config, "over 1.5 GB")
        row = self._row(name, cells)
        row |= self.given.cells(*(listed or (row.get("start", row.get("time")), row.get("end", row.get("time")))))
        if flaw := flaw_of(config, row | {"source": self.origin}, sound, self.settings.filters):
            return self.drop(config, flaw, picture, sound, name, **cells)
        self.parts.add(config, row)

    def drop(
        self,
        config: Config,
        reason: str,
        picture: Picture | None = None,
        sound: Heard | None = None,
        name: str = "",
        **cells: Any,
    ) -> None:
        """Count a row as dropped. Given its times as `keep` takes them, it may also be kept as an example."""
        if config not in self.settings.configs:
            return
        self.dropped[config][reason] += 1
        if self.examples and cells:
            row = self._row(name, cells) | {"source": self.origin}
            with writing():
                self.examples.offer(config, reason, row["id"], lambda: _illustrated(row, picture, sound))

    def _row(self, name: str, cells: Row) -> Row:
        name = name or f"{cells['start' if 'start' in cells else 'time']:011d}"
        times = {column: cells[column] / SECOND for column in _TIMES if column in cells}
        return {"id": f"{self.id}-{name}", "video_id": self.id, **cells, **times}

    def forget_sound(self) -> None:
        """Free the sound that every consumer has passed."""
        if self.sound:
            for consumer in self.consumers:
                consumer.hear()
            self.sound.release(min(consumer.sound_from for consumer in self.consumers))


def _illustrated(row: Row, picture: Picture | None, sound: Heard | None) -> Row:
    """The row with a small picture if it has none of its own, and only the start of its sound."""
    if picture and "image" not in row:
        scale = min(1, _EXAMPLE_SIDE / max(picture.look.size))
        across, down = (max(2, round(side * scale)) for side in picture.look.size)
        turn = picture.look.turn
        small = turn.apply(picture.averaged((down, across) if turn.transpose else (across, down)))
        row["image"] = jpeg(small, 80)
    if sound:
        row["audio"] = wav(sound.samples[: _EXAMPLE_SECONDS * sound.rate], sound.rate)
    return row
