"""A clip's uniform frames, from only the packets that they depend on."""

from collections.abc import Collection, Iterable, Sequence
from io import BytesIO

import av
import numpy as np
from av.stream import Discard

# An MP4's header says all that is needed. Where FFmpeg may open a decoder, it decodes frames to learn the same.
NO_PROBING = {"codec_whitelist": "none"}
MAX_REORDERED = 16  # H.264's limit


def uniform_frames(data: bytes, count: int) -> list[av.VideoFrame]:
    """The middle frames of `count` equal stretches."""
    with av.open(BytesIO(data), "r", format="mp4", container_options=NO_PROBING) as container:
        stream = container.streams.video[0]
        for sound in container.streams.audio:
            sound.discard = Discard.all
        packets = [packet for packet in container.demux(stream) if packet.size]
        shown = sorted(packet.pts or 0 for packet in packets if not packet.is_discard)
        times = [shown[(2 * number + 1) * len(shown) // (2 * count)] for number in range(count)]
        wanted = set(times)
        decoder = stream.codec_context
        decoder.thread_count = 1
        if decoder.name == "h264":
            decoder.reorder_depth = _reorder_depth(packets)
        found = _decode(decoder, (packets[start:stop] for start, stop in _runs(packets, wanted)), wanted)
        if len(found) < len(wanted):  # with intra refresh, the picture is whole only some frames after a "keyframe"
            found = _decode(decoder, [packets], wanted)
    if len(found) < len(wanted):
        raise ValueError("some of its frames are missing")
    return [found[time] for time in times]


def _reorder_depth(packets: Sequence[av.Packet]) -> int:
    """How many frames must be held back. H.264 need not say, and a decoder that finds out too late drops a frame."""
    times = np.array([packet.pts for packet in packets])
    overtaken = np.zeros(len(times), int)
    for distance in range(1, MAX_REORDERED + 1):
        overtaken[distance:] += times[:-distance] > times[distance:]
    return int(overtaken.max())


def _runs(packets: Sequence[av.Packet], wanted: Collection[int]) -> list[tuple[int, int]]:
    """Each wanted frame needs the packets from the last keyframe that is shown no later, up to its own."""
    keyframes = [number for number, packet in enumerate(packets) if packet.is_keyframe]
    runs: list[tuple[int, int]] = []
    for number, packet in enumerate(packets):
        if (time := packet.pts) is not None and time in wanted:
            start = max((key for key in keyframes if key <= number and (packets[key].pts or 0) <= time), default=0)
            while runs and start <= runs[-1][1]:
                start = min(start, runs.pop()[0])
            runs.append((start, number + 1))
    return runs


def _decode(
    decoder: av.VideoCodecContext, runs: Iterable[Sequence[av.Packet]], wanted: Collection[int]
) -> dict[int | None, av.VideoFrame]:
    found = {}
    for run in runs:
        for packet in (*run, None):
            # Only in H.264 is this safe: HEVC's higher layers refer to "non-reference" frames, and dav1d asks once.
            if packet is not None and decoder.name == "h264":
                decoder.skip_frame = "DEFAULT" if packet.pts in wanted else "NONREF"
            found.update({frame.pts: frame for frame in decoder.decode(packet) if frame.pts in wanted})
        decoder.flush_buffers()  # or the frames after an open keyframe would be placed among those of this run
    return found
