"""One quick pass over a file's packets, without decoding. Headers lie about duration and tracks; packets do not."""

import re
from array import array
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import av
from av.container import InputContainer

from reelset.builder.extract.outcome import SourceError
from reelset.builder.media.clock import SECOND
from reelset.builder.media.container import complaints, demux, may_be_joined

KEY_SAMPLES = 8
_SAMPLE_BYTES = 32_000_000
_SHORTEST, _GUESS = SECOND // 500, SECOND // 25  # of a frame whose file does not say how long it lasts
_CUT_SHORT = re.compile("ended prematurely|partial file|End of file")


class Stamps:
    """Gives each packet of a stream its times in ticks, also where the file has none."""

    def __init__(self, stream: Any, format_name: str) -> None:
        self._scale, self._base = stream.time_base.numerator * SECOND, stream.time_base.denominator
        self._trust_pts = format_name != "avi"  # AVI stores none, and FFmpeg's guesses are off with B-frames
        rate = stream.guessed_rate if stream.type == "video" else None
        self._usual = round(SECOND / float(rate)) if rate and float(rate) < 500 else 0
        self.has_times = self._trust_pts
        self._first: int | None = None
        self._stuck = stream.type == "video"
        self._last = self._next = 0
        self._counted = 0  # in the stream's own units, so that a file without times does not drift

    def __call__(self, packet: av.Packet) -> tuple[int, int | None, int]:
        """Presentation time, decode time and duration."""
        scale, base, half = self._scale, self._base, self._base // 2
        dts, length = packet.dts, packet.duration or 0
        pts = packet.pts if self._trust_pts else None
        if pts is None:
            pts, self.has_times = dts, False
        if pts is None and length:
            pts = self._counted
        time = self._next if pts is None else (pts * scale + half) // base
        duration = (length * scale + half) // base if length > 0 else self._usual
        if self._first is None:
            self._first = pts
        elif self._stuck and pts == self._first:  # every packet has one stamp, which is as good as none
            duration = duration if duration > _SHORTEST else _GUESS
            time, dts = self._last + duration, None
        else:
            self._stuck = False
        self._last, self._next, self._counted = time, time + duration, (pts or 0) + length
        return time, None if dts is None else (dts * scale + half) // base, duration


@dataclass
class Track:
    """What the survey found in one stream. A packet's serial is its place in the stream."""

    stream: Any
    stamps: Stamps
    count: int = 0
    start: int = 2**62
    end: int = -(2**62)
    in_order: bool = True  # presentation times never step back
    offsets: dict[int, int] = field(default_factory=dict)  # what to add to times from a serial on, after a splice
    key_serials: "array[int]" = field(default_factory=lambda: array("q"))
    key_times: "array[int]" = field(default_factory=lambda: array("q"))
    key_samples: list[av.Packet] = field(default_factory=list)  # a few, evenly spread
    _stride: int = 1
    _offset: int = 0
    _last_time: int = -(2**62)
    _last_dts: int | None = None

    def sample(self, packet: av.Packet, time: int) -> None:
        if len(self.key_times) % self._stride == 0:
            self.key_samples.append(packet)
            if len(self.key_samples) > KEY_SAMPLES or sum(each.size for each in self.key_samples) > _SAMPLE_BYTES:
                self.key_samples, self._stride = self.key_samples[::2], self._stride * 2
        self.key_serials.append(self.count)
        self.key_times.append(time)


@dataclass
class Survey:
    picture: Track | None
    sound: Track | None
    origin: int  # the start of playback on the file's own clock
    duration: int
    damage: str | None
    has_holes: bool  # packets may be missing before the end, so a gap in time is no pause


def survey(container: InputContainer, said: list[str], max_ticks: int, pulse: Callable[[], None]) -> Survey:
    streams = [stream for stream in (*container.streams.video, *container.streams.audio) if not _is_cover(stream)]
    if not streams:
        raise SourceError("no picture or sound", "the file has neither a video nor a sound track")
    if not (streams := [stream for stream in streams if stream.codec_context]):
        raise SourceError("unsupported codec", "no decoder reads its tracks")
    tracks = {stream.index: Track(stream, Stamps(stream, container.format.name)) for stream in streams}
    splices = _Splices(container)
    corrupt = has_holes = False
    with av.logging.Capture() as log:
        for packet in demux(container, streams):
            track = tracks[packet.stream_index]
            time, dts, duration = track.stamps(packet)
            has_holes, corrupt = corrupt, corrupt or packet.is_corrupt
            if not packet.is_discard:
                time += splices.offset(track, dts, time + duration)
                track.in_order = track.in_order and time >= track._last_time
                track._last_time = time
                if time < track.start:
                    track.start = time
                if time + duration > track.end:
                    track.end = time + duration
            if packet.is_keyframe and track.stream.type == "video":
                track.sample(packet, time)
            track.count += 1
            if not track.count % 256:
                pulse()
                _check_length(track.end - track.start, max_ticks)
        said = [*said, *complaints(log)]
    has_holes = has_holes or any(not _CUT_SHORT.search(message) for message in said)

    shown = [track for track in tracks.values() if track.end >= track.start]
    picture = max((track for track in shown if track.stream.type == "video"), key=_merit, default=None)
    sound = max((track for track in shown if track.stream.type == "audio"), key=_merit, default=None)
    if not (chosen := [track for track in (picture, sound) if track]):
        raise SourceError("no picture or sound", "its tracks are empty")
    if sound:  # an encoder's warm-up, before zero or before the declared start, is not played
        declared = round((sound.stream.start_time or 0) * float(sound.stream.time_base) * SECOND)
        if 0 < declared - sound.start < SECOND // 4:
            sound.start = declared
        if -SECOND // 4 < sound.start < 0:
            sound.start = 0
    origin = min(track.start for track in chosen)
    duration = max(track.end for track in chosen) - origin
    _check_length(duration, max_ticks)
    return Survey(picture, sound, origin, duration, said[0] if said else None, has_holes)


class _Splices:
    """Closes jumps of the clock, as in joined broadcast files, by one offset for all streams so they stay in step."""

    def __init__(self, container: InputContainer) -> None:
        self._longest_gap = (10 if may_be_joined(container) else 3 * 3600) * SECOND
        self._latest = 0
        self._horizon: int | None = None

    def offset(self, track: Track, dts: int | None, end: int) -> int:
        if dts is not None:
            if self._horizon is not None and not self._fits(track, dts + track._offset, self._horizon):
                if not self._fits(track, dts + self._latest, self._horizon):
                    self._latest = self._horizon - dts
                track._offset = track.offsets[track.count] = self._latest
            track._last_dts = dts + track._offset
        if self._horizon is None or end + track._offset > self._horizon:
            self._horizon = end + track._offset
        return track._offset

    def _fits(self, track: Track, dts: int, horizon: int) -> bool:
        return track._last_dts is None or track._last_dts - SECOND // 2 <= dts <= horizon + self._longest_gap


def _check_length(length: int, limit: int) -> None:
    if length > limit:
        raise SourceError("too long", f"it runs past limits.max_hours ({limit / SECOND / 3600:g})")


def _is_cover(stream: Any) -> bool:
    return bool(stream.disposition & (av.stream.Disposition.attached_pic | av.stream.Disposition.timed_thumbnails))


def _merit(track: Track) -> tuple[bool, bool, int, int]:
    """The track that a player would choose: a moving one, the default one, the largest, the first."""
    stream = track.stream
    pixels = stream.codec_context.width * stream.codec_context.height if stream.type == "video" else 0
    return track.count > 1, bool(stream.disposition & av.stream.Disposition.default), pixels, -stream.index
