"""One quick pass over a file's packets, without decoding. Headers lie about duration and tracks; packets do not."""

import re
from array import array
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import av
from av.container import InputContainer

from reelset.builder.extract.outcome import SourceError
from reelset.builder.media.clock import SECOND
from reelset.builder.media.container import complaints, demux, detached, may_be_joined
from reelset.builder.media.packets import Packets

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


class Track:
    """What the survey found in one stream. A packet's serial is its place in the stream."""

    def __init__(self, stream: Any, format_name: str, packets: Packets) -> None:
        self.stream, self.stamps, self.packets = detached(stream), Stamps(stream, format_name), packets
        self.is_picture = stream.type == "video"
        self.pixel_shape = float(stream.sample_aspect_ratio or 1) if self.is_picture else 1
        self.delay = stream.video_delay if self.is_picture else 0  # in frames, by reordering
        self.start, self.end = 2**62, -(2**62)
        self.in_order = True  # presentation times never step back
        self.key_serials, self.key_times = array("q"), array("q")
        self._offset = 0  # what is added to its times since the last splice
        self._last_time = -(2**62)
        self._last_dts: int | None = None


@dataclass
class Survey:
    picture: Track | None
    sound: Track | None
    origin: int  # the start of playback on the file's own clock
    duration: int
    damage: str | None
    has_holes: bool  # packets may be missing before the end, so a gap in time is no pause


def survey(
    container: InputContainer,
    said: list[str],
    max_ticks: int,
    pulse: Callable[[], None],
    new_packets: Callable[[], Packets],
) -> Survey:
    streams = [stream for stream in (*container.streams.video, *container.streams.audio) if not _is_cover(stream)]
    if not streams:
        raise SourceError("no picture or sound", "the file has neither a video nor a sound track")
    if not (streams := [stream for stream in streams if stream.codec_context]):
        raise SourceError("unsupported codec", "no decoder reads its tracks")
    tracks = {stream.index: Track(stream, container.format.name, new_packets()) for stream in streams}
    splices = _Splices(container)
    corrupt = has_holes = False
    with av.logging.Capture() as log:
        for packet in demux(container, streams):
            track = tracks[packet.stream_index]
            time, dts, duration = track.stamps(packet)
            has_holes, corrupt = corrupt, corrupt or packet.is_corrupt
            if packet.is_discard:
                time += track._offset
            else:
                time += splices.offset(track, dts, time + duration)
                track.in_order = track.in_order and time >= track._last_time
                track._last_time = time
                if time < track.start:
                    track.start = time
                if time + duration > track.end:
                    track.end = time + duration
            if packet.is_keyframe and track.is_picture:
                track.key_serials.append(track.packets.count)
                track.key_times.append(time)
            track.packets.add(packet, time, duration)
            if not track.packets.count % 256:
                pulse()
                _check_length(track.end - track.start, max_ticks)
        said = [*said, *complaints(log)]
    has_holes = has_holes or any(not _CUT_SHORT.search(message) for message in said)

    ranked = sorted(streams, key=lambda stream: _merit(stream, tracks[stream.index]), reverse=True)
    shown = {track: stream for stream in ranked if (track := tracks[stream.index]).end >= track.start}
    picture = next((track for track in shown if track.is_picture), None)
    sound = next((track for track in shown if not track.is_picture), None)
    if not (chosen := [track for track in (picture, sound) if track]):
        raise SourceError("no picture or sound", "its tracks are empty")
    if sound:  # an encoder's warm-up, before zero or before the declared start, is not played
        declared = round((shown[sound].start_time or 0) * float(sound.stream.time_base) * SECOND)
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
                track._offset = self._latest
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


def _merit(stream: Any, track: Track) -> tuple[bool, bool, int, int]:
    """The track that a player would choose: a moving one, the default one, the largest, the first."""
    pixels = stream.codec_context.width * stream.codec_context.height if stream.type == "video" else 0
    return track.packets.count > 1, bool(stream.disposition & av.stream.Disposition.default), pixels, -stream.index
