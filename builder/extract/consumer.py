"""What the makers of rows share: the video being read, and one protocol."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from reelset.builder.extract.borders import Borders
from reelset.builder.extract.given import Given
from reelset.builder.extract.parts import Media, PartWriter
from reelset.builder.extract.settings import ExtractSettings
from reelset.builder.media.clock import SECOND
from reelset.builder.media.picture import Picture
from reelset.builder.media.sound import Sound
from reelset.builder.media.source import Source
from reelset.loaders.columns import Config

NEVER = 2**62
MAX_ROW_BYTES = 1_500_000_000  # an Arrow or Parquet cell holds under 2 GiB
_TIMES = ("start", "end", "time")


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
    sound: Sound | None
    borders: Borders
    parts: PartWriter
    given: Given
    consumers: list[Consumer] = field(default_factory=list)
    dropped: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))

    def keep(self, config: Config, name: str = "", listed: tuple[float, float] | None = None, **cells: Any) -> None:
        """Write a row. Times are given in ticks, and the id ends in `name` or else in the row's first time."""
        if any(isinstance(cell, Media) and len(cell.data) > MAX_ROW_BYTES for cell in cells.values()):
            return self.drop(config, "over 1.5 GB")
        start, end = (cells[edge if edge in cells else "time"] for edge in ("start", "end"))
        cells.update({column: cells[column] / SECOND for column in _TIMES if column in cells})
        extra = self.given.cells(*(listed or (start / SECOND, end / SECOND)))
        self.parts.add(config, {"id": f"{self.id}-{name or f'{start:011d}'}", "video_id": self.id, **cells, **extra})

    def drop(self, config: Config, reason: str) -> None:
        if config in self.settings.configs:
            self.dropped[config][reason] += 1

    def forget_sound(self) -> None:
        """Free the sound that every consumer has passed."""
        if self.sound:
            for consumer in self.consumers:
                consumer.hear()
            self.sound.release(min(consumer.sound_from for consumer in self.consumers))
