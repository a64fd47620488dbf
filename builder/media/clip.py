"""A clip's picture, built as its frames go by: the source's packets where they can stand, encoded frames elsewhere."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import av
from av.video.frame import PictureType

from reelset.builder.extract.settings import Video
from reelset.builder.media.bitstream import Bitstream, Codec, for_codec
from reelset.builder.media.encoders import open_encoder
from reelset.builder.media.look import LIMITED, WHOLE, Box, Look, Turn, render
from reelset.builder.media.picture import Picture

# Frames wait for the encoder until the clip is known to be kept, or until they take this much memory.
_BACKLOG_PIXELS = 32_000_000


class Sample(NamedTuple):
    """One frame of a clip, in decode order."""

    packet: av.Packet
    time: int
    bitstream: Bitstream
    headers: bytes | None
    opens: bool


@dataclass(frozen=True)
class Target:
    """What a clip's frames are stored as."""

    codec: Codec
    look: Look
    crop: Box
    source: Bitstream | None  # set if its packets can be kept

    @classmethod
    def choose(cls, look: Look, box: Box, bitstream: Bitstream | None, settings: Video) -> Target:
        if settings.codec == "copy" and bitstream and bitstream.can_keep(look):
            return cls(bitstream.codec, look, WHOLE, bitstream)
        crop = {"none": WHOLE, "borders": box, "square": box.square(*look.size)}[settings.crop]
        left, top, width, height = crop.pixels(*look.size)
        codec = "h264" if settings.codec == "copy" else settings.codec
        side = settings.short_side or max(min(width, height), 64 if codec in ("hevc", "av1") else 2)
        if side != min(width, height):
            size = [2 * round(length * side / min(width, height) / 2) for length in (width, height)]
        else:  # 4:2:0 needs even sides, and losing a line blurs less than scaling does
            size = [width // 2 * 2, height // 2 * 2]
            across, down = look.size
            crop = Box(left / across, top / down, (left + size[0]) / across, (top + size[1]) / down)
        return cls(codec, look.plain(*size), crop, None)

    def frame(self, picture: Picture) -> av.VideoFrame:
        look = picture.look._replace(declared_shape=self.look.declared_shape)
        if self.crop == WHOLE and look._replace(range=look.range or LIMITED) == self.look._replace(
            range=self.look.range or LIMITED
        ):
            return picture.frame
        if self.source:  # the clip is turned by its display matrix
            look = look._replace(turn=Turn())
        return render(picture.frame, look, self.crop, self.look[:2], self.look)


class _Encoded:
    """A run of frames that starts with a keyframe of its own."""

    def __init__(self, target: Target, settings: Video) -> None:
        self.samples: list[Sample] = []
        self.backlog: list[Picture] = []
        self._target, self._settings = target, None if target.source else settings
        self._bitstream = for_codec(target.codec)
        self._headers = self._bitstream.headers()
        self._encoder: Any = None

    def encode(self, to_the_end: bool) -> None:
        packets = []
        for picture in self.backlog:
            target = self._target
            if self._encoder is None:
                self._encoder = open_encoder(target.codec, target.look, picture.end - picture.time, self._settings)
            frame = target.frame(picture)
            frame.pts, frame.time_base, frame.pict_type = picture.time, self._encoder.time_base, PictureType.NONE
            frame.duration = picture.end - picture.time
            packets += self._encoder.encode(frame)
        self.backlog = []
        if to_the_end and self._encoder:
            packets += self._encoder.encode(None)
            self._encoder = None
        for packet in packets:
            headers = self._headers(packet) if packet.is_keyframe else None
            self.samples.append(Sample(packet, packet.pts, self._bitstream, headers, False))


class Clip:
    def __init__(self, target: Target, settings: Video) -> None:
        self.target = target
        self._settings = settings
        self._runs: list[_Encoded | list[Sample]] = []
        self._pending: list[Picture] = []  # copied only if the clip lasts until one of them closes
        self._next_serial: int | None = None  # set while copying

    def add(self, picture: Picture, wanted: bool) -> None:
        """Append a picture. Until the clip is `wanted`, encoding is put off."""
        source = self.target.source if picture.look == self.target.look else None
        if self._next_serial is not None:
            self._pending.append(picture)
            if source is None:
                self._stop_copying()
            elif picture.closes is not None:
                self._copy(source, self._next_serial, picture.closes)
        elif source and picture.key and picture.closes is not None and picture.coded.headers is not None:
            self._runs.append([Sample(picture.coded.packet, picture.time, source, picture.coded.headers, True)])
            self._next_serial = picture.closes + 1
        else:
            self._to_encode().append(picture)
        if len(self._runs) > 1 or self._next_serial is None:
            waiting = sum(len(run.backlog) for run in self._runs if isinstance(run, _Encoded))
            if wanted or waiting * picture.look.width * picture.look.height > _BACKLOG_PIXELS:
                self._encode(last_too=False)

    def samples(self) -> list[Sample]:
        """Finish the clip."""
        self._stop_copying()
        self._encode(last_too=True)
        return [sample for run in self._runs for sample in (run.samples if isinstance(run, _Encoded) else run)]

    def _copy(self, source: Bitstream, first: int, last: int) -> None:
        packets = sorted((picture.coded for picture in self._pending), key=lambda coded: coded.serial)
        run = self._runs[-1]
        if isinstance(run, list) and [coded.serial for coded in packets] == list(range(first, last + 1)):
            run += (Sample(coded.packet, coded.time, source, coded.headers, False) for coded in packets)
            self._pending, self._next_serial = [], last + 1
        else:  # a packet in between shows no picture of this clip
            self._stop_copying()

    def _stop_copying(self) -> None:
        if self._pending:
            self._to_encode().extend(self._pending)
        self._pending, self._next_serial = [], None

    def _to_encode(self) -> list[Picture]:
        if not (self._runs and isinstance(run := self._runs[-1], _Encoded)):
            self._runs.append(run := _Encoded(self.target, self._settings))
        return run.backlog

    def _encode(self, last_too: bool) -> None:
        for run in self._runs:
            if isinstance(run, _Encoded):
                run.encode(to_the_end=last_too or run is not self._runs[-1])
