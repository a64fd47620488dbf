"""A surveyed file, and its packets on the clock of playback."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Self

from reelset.builder.extract.outcome import SourceError
from reelset.builder.extract.settings import Limits
from reelset.builder.media.clock import ticks
from reelset.builder.media.container import may_be_joined, open_input
from reelset.builder.media.packets import Coded, Packets
from reelset.builder.media.survey import Track, survey


class Source:
    """Any number of readers may be at any places in its tracks. `scratch` is a folder for nameless files."""

    def __init__(
        self, path: str, limits: Limits, pulse: Callable[[], None], threads: int = 1, scratch: Path | None = None
    ) -> None:
        self.max_pixels, self.threads = limits.max_pixels, threads
        self._pulse = pulse
        container, said = open_input(path, limits.max_pixels)
        with container, ExitStack() as stack:
            for stream in container.streams.video:
                if (codec := stream.codec_context) and codec.width * codec.height > limits.max_pixels:
                    raise SourceError("too large", f"{codec.width}x{codec.height} is past limits.max_pixels")
            self.may_be_joined = may_be_joined(container)
            file = stack.enter_context(open(path, "rb", buffering=0))

            def new_packets() -> Packets:
                return stack.enter_context(closing(Packets(file.fileno(), scratch)))

            found = survey(container, said, ticks(limits.max_hours * 3600), pulse, new_packets)
            self._open = stack.pop_all()
        self.picture, self.sound = found.picture, found.sound
        self.origin, self.duration = found.origin, found.duration
        self.damage, self.has_holes = found.damage, found.has_holes

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def packets(self, track: Track, start: int = 0) -> Iterator[Coded]:
        """From a serial on."""
        for coded in track.packets.read(start, track.packets.count, self.origin):
            if not coded.serial % 8:
                self._pulse()
            yield coded

    def keys(self, track: Track, which: slice) -> Iterator[Coded]:
        """Some of the track's keyframes."""
        for serial in track.key_serials[which]:
            self._pulse()
            yield from track.packets.read(serial, serial + 1, self.origin)
