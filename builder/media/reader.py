"""The one decode of a video's picture: undamaged frames in order, each with its true time."""

from bisect import bisect_left
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from fractions import Fraction
from itertools import chain, groupby
from typing import Any

import av
from av.video.frame import PictureType

from reelset.builder.media.bitstream import Bitstream
from reelset.builder.media.clock import SECOND, SLACK
from reelset.builder.media.container import check_size, complaints, detached
from reelset.builder.media.look import Look, Turn, filter_graph
from reelset.builder.media.packets import Coded
from reelset.builder.media.picture import Picture
from reelset.builder.media.source import Source
from reelset.builder.media.survey import Track

_LONGEST_REORDER = 32  # packets; H.264 and HEVC allow 16 frames, each of up to two fields
_KEY_SAMPLES = 8
_SHORTEST_FRAME = 100  # ticks
_BLANK = bytes(500)  # as a lost sector or an unfinished download leaves; decoders often make a picture of it


class _Damage(Exception):
    """Packets from this serial up to the next keyframe cannot be trusted."""

    def __init__(self, serial: int, reason: str) -> None:
        self.serial, self.reason = serial, reason


class NeedsOneThread(Exception):
    """A threaded decoder met damage. It cannot say exactly where, so the video must be read again without threads."""


class Reader:
    def __init__(self, source: Source, track: Track) -> None:
        self._source, self._track = source, track
        stream = track.stream
        self.bitstream = Bitstream.of(stream, next(source.packets(track)).packet)
        self.damage: str | None = None  # the first sign of it
        self._turn = Turn.of(stream)
        self._container_sets_shape = track.pixel_shape != float(stream.codec_context.sample_aspect_ratio or 1)
        self._stored: tuple[Any, ...] = ()
        self._look: Look
        # Frames are reordered but their packets' times are not (AVI, raw streams): times go by place in the output.
        self._delay = track.delay if track.in_order else 0
        self._can_skip = not self._delay or track.stamps.has_times

    def pictures(self, needed_from: int = 0, spare_groups: int = 1) -> Iterator[Picture]:
        """All pictures from one before `needed_from` on. A spare group gives filters their history."""
        track = self._track
        key = bisect_left(track.key_times, needed_from + self._source.origin) - 1 - spare_groups
        packets = self._packets(key if key > 0 and self._can_skip else 0)
        read = self._threaded if self._source.threads > 1 and not self._source.has_holes else self._survive
        with closing(read(self._decoder(), packets)) as pictures:
            yield from _deinterlaced(pictures)

    def keyframes(self, needed_from: int = 0) -> Iterator[Picture]:
        """The key pictures that `pictures` gives, decoding no others unless they are needed."""
        interlaced = next((picture.look.interlaced for picture in self.samples()), True)
        if interlaced or not self._can_skip or self._source.has_holes:
            yield from (picture for picture in self.pictures(needed_from) if picture.key)
            return
        keys = self._source.keys(self._track, slice(None))
        yield from self._alone(coded for coded in keys if coded.time >= needed_from)

    def samples(self) -> Iterator[Picture]:
        """A few keyframes from all over the video, spread out from the first on."""
        stride = 2 ** (max(0, len(self._track.key_serials) - 1) // _KEY_SAMPLES).bit_length()
        halves = (self._source.keys(self._track, slice(first, None, 2 * stride)) for first in (stride, 0))
        return self._alone(chain(*halves))

    def picture_at(self, time: int) -> Picture | None:
        """The picture on show at a time, or failing that the nearest that can be decoded."""
        found = None
        for spare_groups in (0, 1):
            for found in self.pictures(time, spare_groups):
                if found.end > time:
                    break
            if found:
                break
        return found

    def _packets(self, keys_skipped: int) -> Iterator[Coded]:
        source, track = self._source, self._track
        if headers := self.bitstream.headers() if self.bitstream else None:
            for coded in source.keys(track, slice(keys_skipped)):
                headers(coded.packet)
        for coded in source.packets(track, track.key_serials[keys_skipped] if keys_skipped else 0):
            if headers and coded.packet.is_keyframe:
                coded.headers = headers(coded.packet)
            yield coded

    def _decoder(self) -> Any:
        decoder = detached(self._track.stream).codec_context
        decoder.options = {"max_pixels": self._source.max_pixels, "err_detect": "crccheck+bitstream+buffer"}
        decoder.options |= self.bitstream.hints if self.bitstream else {}
        return decoder

    def _alone(self, keys: Iterable[Coded]) -> Iterator[Picture]:
        decoder = self._decoder()
        for coded in keys:
            try:
                frames = [*self._decode(decoder, coded), *self._decode(decoder, None)]
            except _Damage as damage:
                frames, self.damage = [], self.damage or damage.reason
            decoder.flush_buffers()
            if frames and (picture := self._picture(decoder, frames[0], coded)).key:
                yield picture

    def _threaded(self, decoder: Any, packets: Iterator[Coded]) -> Generator[Picture]:
        """The same pictures as `_survive` gives, for as long as there is no damage."""
        decoder.thread_type, decoder.thread_count = "AUTO", self._source.threads
        try:
            with av.logging.Capture(local=False) as log:
                for picture in self._run(decoder, self._from_keyframe(packets, deque(maxlen=0)), -SECOND):
                    if log and complaints([entry for entry in log if entry[1] == decoder.name]):
                        raise NeedsOneThread
                    yield picture
        except _Damage:
            raise NeedsOneThread from None
        finally:
            decoder.flush_buffers()  # parks its threads: one that logs while the decoder is freed would deadlock

    def _survive(self, decoder: Any, packets: Iterator[Coded]) -> Generator[Picture]:
        """Decode, and after damage start afresh at the next keyframe."""
        again: list[Coded] = []
        shown_until = -SECOND
        while True:
            recent: deque[Coded] = deque(maxlen=_LONGEST_REORDER)
            replay = iter(again)
            try:
                for picture in self._run(decoder, self._from_keyframe(chain(replay, packets), recent), shown_until):
                    shown_until = picture.end
                    yield picture
                return
            except _Damage as damage:
                self.damage = self.damage or damage.reason
                again = [*(coded for coded in recent if coded.serial > damage.serial), *replay]
                decoder.flush_buffers()

    def _from_keyframe(self, packets: Iterator[Coded], recent: deque[Coded]) -> Iterator[Coded]:
        """Skip to a keyframe, and past the pictures after it that lean on the group before it."""
        first = next((coded for coded in packets if coded.packet.is_keyframe or not self._track.key_serials), None)
        if first is None:
            return
        yield first
        leading = True
        for coded in packets:
            leading = leading and coded.time < first.time and not coded.packet.is_keyframe
            if not leading:
                recent.append(coded)
                yield coded

    def _run(self, decoder: Any, packets: Iterator[Coded], not_before: int) -> Iterator[Picture]:
        """Pictures up to the end or to damage. Each is held until all that it may depend on has proved sound."""
        flight: dict[int, Coded] = {}  # sent to the decoder and not yet shown, in decode order
        slots: deque[tuple[int, int]] = deque()  # serials and times, where times go by place
        held: list[Picture] = []
        last: Picture | None = None
        newest = -1
        for coded in chain(packets, [None]):
            if coded and not coded.packet.is_discard:
                flight[coded.serial] = coded
                if self._delay:
                    slots.append((coded.serial, coded.time))
            for frame in self._decode(decoder, coded):
                if (
                    own := flight.pop(-1 if frame.pts is None else frame.pts, None)
                ) is None:  # a second frame from one packet
                    if last is None:
                        continue
                    own = Coded(av.Packet(), -2, last.end, last.coded.duration)
                elif self._delay:
                    # After damage, MPEG-2 and MPEG-4 decoders pass over the B-frames that are shown before a keyframe.
                    resumes = last is None and self.damage and not self.bitstream
                    place = coded.serial if coded and resumes else own.serial
                    while len(slots) > 1 and slots[0][0] < place - self._delay:
                        slots.popleft()
                    own.time = slots.popleft()[1] if slots else own.time
                picture = self._picture(decoder, frame, own)
                picture.time = own.time = max(own.time, last.time + _SHORTEST_FRAME if last else not_before)
                picture.end = picture.time + (own.duration or (picture.time - last.time if last else SECOND // 25))
                if last is None:
                    picture.after_gap = True
                elif self._source.has_holes and self._is_hole(last, picture):
                    raise _Damage(own.serial - picture.key, "packets are missing")
                else:
                    last.end = picture.time
                    if last.closes is not None:
                        yield from held
                        held = []
                newest = max(newest, own.serial)
                while flight and (oldest := next(iter(flight))) < newest and self._is_lost(flight[oldest], own):
                    del flight[oldest]
                if not flight or next(iter(flight)) > newest:
                    picture.closes = newest
                held.append(last := picture)
        yield from held

    def _is_hole(self, last: Picture, picture: Picture) -> bool:
        """Where files were joined, the sound often outlasts the picture, so the next keyframe comes a little late."""
        joined = picture.key and self._source.may_be_joined
        return picture.time - last.end > max(0.6 * (last.end - last.time) + SLACK, joined * SECOND // 4)

    def _is_lost(self, waiting: Coded, shown: Coded) -> bool:
        """Whether a packet holds no picture of its own: a second field, or a frame that is only a reference."""
        return waiting.serial < shown.serial - _LONGEST_REORDER or (not self._delay and waiting.time <= shown.time)

    def _ends_group(self, serial: int) -> bool:
        """Where transport streams were joined, the packets just before the seam are flagged though they are whole."""
        keys = self._track.key_serials
        following = bisect_left(keys, serial)
        return self._source.may_be_joined and following < len(keys) and keys[following] - serial <= 2

    def _decode(self, decoder: Any, coded: Coded | None) -> list[av.VideoFrame]:
        serial = coded.serial if coded else self._track.packets.count
        if coded:
            if coded.packet.is_corrupt and not self._ends_group(serial):
                raise _Damage(serial, "a packet is cut short or has lost data")
            if self.bitstream and _BLANK in bytes(coded.packet).rstrip(b"\0"):
                raise _Damage(serial, "a stretch of the file is zeros")
            coded.packet.pts = serial  # the decoder hands this back with the frame
        with av.logging.Capture() as log:
            try:
                frames = decoder.decode(coded.packet if coded else None)
            except av.FFmpegError as error:
                if isinstance(error, MemoryError):
                    raise
                check_size(said := complaints(log))
                raise _Damage(serial, said[0] if said else error.strerror or "") from None
        if log and (said := complaints(log)):
            raise _Damage(serial, said[0])
        for frame in frames:
            if frame.is_corrupt:
                raise _Damage(serial if frame.pts is None else frame.pts, "the decoder had to conceal errors")
        return frames

    def _picture(self, decoder: Any, frame: av.VideoFrame, coded: Coded) -> Picture:
        colours = frame.colorspace, frame.color_range, frame.color_trc, frame.color_primaries
        stored = (frame.width, frame.height, frame.format.name, *colours, frame.interlaced_frame)
        if stored != self._stored:
            ratio = decoder.sample_aspect_ratio
            declared = Fraction(ratio.numerator, ratio.denominator) if ratio else Fraction(0)
            shape = self._track.pixel_shape if self._container_sets_shape else float(declared or 1)
            # Scaling to even sides leaves shapes such as 399:400, which no eye tells from square.
            shape = shape if 0.1 < shape < 10 and abs(shape - 1) > 0.01 else 1
            self._stored, self._look = stored, Look(*stored, declared, shape, self._turn)
        key = coded.packet.is_keyframe and frame.pict_type in (PictureType.I, PictureType.NONE)
        return Picture(frame, self._look, coded, coded.time, coded.time + coded.duration, key)


def _deinterlaced(pictures: Iterator[Picture]) -> Iterator[Picture]:
    """Replace interlaced frames by their first field, filled in from its neighbours."""
    for look, run in groupby(pictures, lambda picture: picture.look):
        if not look.interlaced or min(look.width, look.height) < 8:
            yield from run
            continue
        graph = filter_graph(look, [("bwdif", "mode=send_frame"), ("format", look.format)])
        waiting: Picture | None = None
        for picture in chain(run, [None]):  # the filter is one frame behind
            if picture:
                picture.frame.pts = picture.time
            graph.vpush(picture.frame if picture else None)
            if waiting:
                waiting.frame = graph.vpull()
                yield waiting
            waiting = picture
