"""A surveyed file, and its packets on the clock of playback."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Self

import av

from reelset.builder.extract.outcome import SourceError
from reelset.builder.extract.settings import Limits
from reelset.builder.media.clock import ticks
from reelset.builder.media.container import demux, may_be_joined, open_input
from reelset.builder.media.survey import Stamps, Track, survey


@dataclass(slots=True)
class Coded:
    """A packet with its place in its stream and its time."""

    packet: av.Packet
    serial: int
    time: int
    duration: int
    headers: Any = None  # on keyframes that a clip may start with: what the decoder must be told first


class Source:
    """Picture and sound each get a demuxer of their own, so neither is buffered while the other is read."""

    def __init__(self, path: str, limits: Limits, pulse: Callable[[], None], threads: int = 1) -> None:
        self.max_pixels, self.threads = limits.max_pixels, threads
        self.path, self._pulse = path, pulse
        with ExitStack() as self._open:
            container, said = open_input(path, limits.max_pixels)
            self._open.enter_context(container)
            for stream in container.streams.video:
                if (codec := stream.codec_context) and codec.width * codec.height > limits.max_pixels:
                    raise SourceError("too large", f"{codec.width}x{codec.height} is past limits.max_pixels")
            self._format = container.format.name
            self.may_be_joined = may_be_joined(container)
            found = survey(container, said, ticks(limits.max_hours * 3600), pulse)
            self._open = self._open.pop_all()
        self.picture, self.sound = found.picture, found.sound
        self.origin, self.duration = found.origin, found.duration
        self.damage, self.has_holes = found.damage, found.has_holes

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def reopen(self, track: Track) -> Any:
        """The track's stream in a new container, with a fresh decoder. The caller closes `stream.container`."""
        stream = open_input(self.path, self.max_pixels)[0].streams[track.stream.index]
        stream.codec_context.thread_count = 1
        return stream

    def packets(self, track: Track, stream: Any) -> Iterator[Coded]:
        stamps, offsets, offset = Stamps(stream, self._format), track.offsets, 0
        for serial, packet in enumerate(demux(stream.container, [stream])):
            if serial >= track.count:  # the file has grown since the survey
                return
            if not serial % 8:
                self._pulse()
            time, _, duration = stamps(packet)
            offset = offsets.get(serial, offset)
            yield Coded(packet, serial, time + offset - self.origin, duration)
