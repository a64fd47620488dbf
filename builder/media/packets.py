"""A track's packets, to be read again from any place once its demuxer is closed.

A demuxer cannot be trusted to seek, and that of an MP4 holds some 15 MB of index for each hour.
"""

import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any

import av

from reelset.builder.extract.outcome import OutputError, writing

_ENTRY = struct.Struct("qqqqi???")  # place, stamp, time, duration, size, and whether key, corrupt, spooled
_ENTRIES_AT_ONCE = 512
_NO_STAMP = -(2**63)
_FRAMING = 32  # bytes that a container may put between a packet's position and its data
_IN_MEMORY = 1 << 20
_KEPT_BYTES, _OBJECT_BYTES = 3_000_000, 600  # a short track is simply held
_FOR_DECODERS = frozenset({"palette", "new_extradata", "param_change", "skip_samples", "jp_dual_mono"})


@dataclass(slots=True)
class Coded:
    """A packet with its place in its stream and its time."""

    packet: av.Packet
    serial: int
    time: int
    duration: int
    headers: Any = None  # on keyframes that a clip may start with: what the decoder must be told first


class Packets:
    """Notes where each packet lies in the file. One that lies there in pieces, as in MPEG-TS, is copied to scratch."""

    def __init__(self, descriptor: int, scratch: Path | None) -> None:
        self.count = 0
        self._descriptor = descriptor
        folder = str(scratch) if scratch else None
        self._entries, self._spool = (SpooledTemporaryFile(_IN_MEMORY, dir=folder) for _ in range(2))  # noqa: SIM115
        self._side_data: dict[int, list[Any]] = {}
        self._kept: dict[int, av.Packet] = {}
        self._room = _KEPT_BYTES

    def add(self, packet: av.Packet, time: int, duration: int) -> None:
        size, stamp = packet.size, packet.pts
        self._room -= size + _OBJECT_BYTES
        place, is_spooled = 0, False
        if self._room > 0 or packet.is_discard:  # only a demuxer can flag what an edit list hides
            self._kept[self.count] = packet
        else:
            place, is_spooled = self._locate(packet)
        flags = packet.is_keyframe, packet.is_corrupt, is_spooled
        _append(self._entries, _ENTRY.pack(place, _NO_STAMP if stamp is None else stamp, time, duration, size, *flags))
        self.count += 1

    def _locate(self, packet: av.Packet) -> tuple[int, bool]:
        for side in packet.iter_sidedata():
            if side.data_type in _FOR_DECODERS:
                self._side_data.setdefault(self.count, []).append(side)
        start = packet.pos
        if start is not None and (shift := os.pread(self._descriptor, packet.size + _FRAMING, start).find(packet)) >= 0:
            return start + shift, False
        _append(self._spool, packet)
        return self._spool.tell() - packet.size, True

    def read(self, start: int, stop: int, origin: int) -> Iterator[Coded]:
        """The packets between two serials, with their times counted from `origin`."""
        for first in range(start, stop, _ENTRIES_AT_ONCE):
            entries = _read_back(self._entries, first * _ENTRY.size, min(stop - first, _ENTRIES_AT_ONCE) * _ENTRY.size)
            for serial, entry in enumerate(_ENTRY.iter_unpack(entries), first):
                place, stamp, time, duration, size, is_key, is_corrupt, is_spooled = entry
                if (packet := self._kept.get(serial)) is None:
                    packet = av.Packet(size)  # with the padding that decoders need
                    if is_spooled:
                        packet.update(_read_back(self._spool, place, size))
                    elif os.preadv(self._descriptor, [packet], place) < size:  # the file has shrunk since
                        return
                    packet.is_keyframe, packet.is_corrupt = is_key, is_corrupt
                    for side in self._side_data.get(serial, ()):
                        packet.set_sidedata(side)
                packet.pts = None if stamp == _NO_STAMP else stamp
                yield Coded(packet, serial, time - origin, duration)

    def close(self) -> None:
        for file in (self._entries, self._spool):
            with suppress(OSError):  # it could not write what nobody will read
                file.close()


def _append(file: Any, data: Any) -> None:
    """`writing`, without a context manager for each packet."""
    try:
        file.write(data)
    except OSError as error:
        raise OutputError(error) from error


@writing()
def _read_back(file: Any, place: int, size: int) -> bytes:
    file.seek(place)  # which first writes what is buffered
    return file.read(size)
