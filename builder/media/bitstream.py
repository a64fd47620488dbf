"""What it takes to join a source's packets with newly encoded ones, for each codec that clips can keep."""

import re
from collections.abc import Callable, Iterable
from typing import Any, Literal

import av

from reelset.builder.media.look import Look

Codec = Literal["h264", "hevc", "vp9", "av1"]
_START = b"\0\0\0\1"


class Bitstream:
    """VP9 and AV1: a keyframe resets the decoder and carries all of its settings."""

    def __init__(self, codec: Codec) -> None:
        self.codec = codec
        self.hints: dict[str, int] = {}  # options for a decoder that does not start at the first packet
        self._is_standard = True

    @staticmethod
    def of(stream: Any, first: av.Packet) -> Bitstream | None:
        decoder = stream.codec_context
        if (codec := decoder.codec.canonical_name) not in ("h264", "hevc", "vp9", "av1"):
            return None
        found = for_codec(codec, extradata := decoder.extradata or b"")
        # Some releases of x264 broke the standard. Decoders make up for it if they see the version, which only the
        # first packet tells. A clip cannot repeat that: it would also apply to its newly encoded frames.
        if codec == "h264" and (version := re.search(rb"x264 - core 0*([1-9]\d{0,3})", extradata + bytes(first))):
            found.hints["x264_build"] = build = int(version[1])
            found._is_standard = build >= (151 if "4:4:4" in (decoder.profile or "") else 34)
        return found

    def can_keep(self, look: Look) -> bool:
        """Whether `datasets` would show copied packets right, and the edge encoder can match them."""
        if not self._is_standard or look.interlaced or look.is_hdr or look.pixel_shape != 1 or look.turn.mirrors:
            return False
        if self.codec != "vp9" and (look.width % 2 or look.height % 2):
            return False
        layouts = "420" if self.codec == "av1" else "420|422|444"
        smallest = 64 if self.codec in ("hevc", "av1") else 2
        return bool(re.fullmatch(f"yuvj?({layouts})p(10le)?", look.format)) and min(look[:2]) >= smallest

    def headers(self) -> Callable[[av.Packet], bytes | None]:
        """A function to call on each keyframe in turn. It gives the settings in force, or None if no clip can start."""
        return lambda _: b""

    def join(self, packet: av.Packet, headers: bytes | None, opens: bool) -> bytes:
        """A packet as the muxer wants it. `opens` means that the packets before it are left out."""
        return bytes(packet)


class _Nal(Bitstream):
    """H.264 and HEVC: every keyframe gets its parameter sets in band, so that a reader may seek to any of them."""

    def __init__(self, codec: Codec, extradata: bytes) -> None:
        super().__init__(codec)
        self._hevc = codec == "hevc"
        self._sets = (32, 33, 34) if self._hevc else (7, 8)
        self._entries = range(16, 22) if self._hevc else (5,)  # H.264's other keyframes lean on earlier ones
        self._extradata = extradata
        framed = extradata[:1] == b"\1" and len(extradata) > (22 if self._hevc else 6)
        self._length_size = (extradata[21 if self._hevc else 4] & 3) + 1 if framed else 0

    def headers(self) -> Callable[[av.Packet], bytes | None]:
        sets = self._by_kind(self._configured(self._extradata))

        def at_keyframe(packet: av.Packet) -> bytes | None:
            if packet.has_sidedata("new_extradata"):
                sets.update(self._by_kind(self._configured(bytes(packet.get_sidedata("new_extradata")))))
            units = self._units(bytes(packet))
            sets.update(self._by_kind(units))
            if len(sets) < len(self._sets) or not any(self._kind(unit) in self._entries for unit in units):
                return None
            return b"".join(sets[kind] for kind in self._sets)

        return at_keyframe

    def join(self, packet: av.Packet, headers: bytes | None, opens: bool) -> bytes:
        pieces = [headers or b""]
        for unit in self._units(bytes(packet)):
            kind = self._kind(unit)
            if (headers and kind in self._sets) or self._is_extra(kind, unit):
                continue
            if opens and self._hevc and kind == 21:  # a CRA picture at a splice is, by the standard, a BLA picture
                unit = bytes([unit[0] & 0x81 | 16 << 1]) + unit[1:]
            pieces += _START, unit
        return b"".join(pieces)

    def _is_extra(self, kind: int, unit: bytes) -> bool:
        """Delimiters, filler, and user data, in which cameras store captions and positions."""
        if self._hevc:
            return kind in (35, 38) or kind >= 48 or (kind in (39, 40) and unit[2:3] in (b"\4", b"\5"))
        return kind in (9, 12) or kind >= 24 or (kind == 6 and unit[1:2] in (b"\4", b"\5"))

    def _kind(self, unit: bytes) -> int:
        return unit[0] >> 1 & 63 if self._hevc else unit[0] & 31

    def _by_kind(self, units: Iterable[bytes]) -> dict[int, bytes]:
        sets: dict[int, bytes] = {}
        for unit in units:
            if (kind := self._kind(unit)) in self._sets:
                sets[kind] = sets.get(kind, b"") + _START + unit
        return sets

    def _units(self, data: bytes) -> list[bytes]:
        if not self._length_size:
            return _delimited(data)
        return _counted(data, 0, self._length_size, len(data))[0]

    def _configured(self, record: bytes) -> list[bytes]:
        """The parameter sets of an avcC or hvcC record (ISO/IEC 14496-15)."""
        if record[:1] != b"\1":
            return _delimited(record)
        if not self._hevc:
            first, at = _counted(record, 6, 2, int.from_bytes(record[5:6]) & 31)
            return first + _counted(record, at + 1, 2, int.from_bytes(record[at : at + 1]))[0]
        units, at = [], 23
        for _ in range(int.from_bytes(record[22:23])):
            more, at = _counted(record, at + 3, 2, int.from_bytes(record[at + 1 : at + 3]))
            units += more
        return units


def for_codec(codec: Codec, extradata: bytes = b"") -> Bitstream:
    return _Nal(codec, extradata) if codec in ("h264", "hevc") else Bitstream(codec)


def _delimited(data: bytes) -> list[bytes]:
    return [unit for piece in data.split(_START[1:])[1:] if (unit := piece.rstrip(b"\0"))]


def _counted(data: bytes, at: int, length_size: int, most: int) -> tuple[list[bytes], int]:
    """Up to `most` units that each follow their length, and where they end."""
    units: list[bytes] = []
    while most and at + length_size < len(data):
        start = at + length_size
        at, most = start + int.from_bytes(data[at:start]), most - 1
        if at > start:
            units.append(data[start:at])
    return units, at
