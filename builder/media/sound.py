"""The one decode of a sound track, laid out on the picture's clock. It advances only when asked."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import av
import numpy as np

from reelset.builder.media.clock import SECOND, rescale
from reelset.builder.media.container import detached
from reelset.builder.media.packets import Coded

_DRIFT = 4_000  # ticks that the samples may stray from their timestamps
_JITTER_FRAMES = 32  # a stray must last this long to count: browsers stamp loosely, and Matroska by blocks of 8
_BATCH = 96  # packets resampled at once; one at a time costs more than decoding them
_LEAD_IN = SECOND // 4  # packets kept before a span, for a decoder to settle on


_Decoded = tuple[int, av.AudioFrame, list[Coded]]  # a frame, its stamped time, and the packets that made it


class Style(NamedTuple):
    rate: int
    layout: str = "mono"


class _Tape:
    """16-bit samples in one style. Where nothing was recorded there is silence."""

    def __init__(self, style: Style) -> None:
        self.style = style
        self.channels = av.AudioLayout(style.layout).nb_channels
        self.chunks: deque[tuple[int, np.ndarray]] = deque()
        self.end = -(2**62)
        self._next = 0
        self._resampler: av.AudioResampler | None = None

    def begin(self, time: int) -> None:
        self.finish()
        # Mixing down to 16-bit is normalised. To float it is not, and clips.
        self._resampler = av.AudioResampler("s16", self.style.layout, self.style.rate, threads=1)
        self._next = rescale(time, self.style.rate)

    def record(self, frame: av.AudioFrame | None) -> None:
        for piece in self._resampler.resample(frame) if self._resampler else ():
            samples = piece.to_ndarray().reshape(-1, self.channels)
            overlap = max(0, self.end - self._next)
            if overlap < len(samples):
                self.chunks.append((self._next + overlap, samples[overlap:]))
                self.end = self._next + len(samples)
            self._next += len(samples)

    def finish(self) -> None:
        self.record(None)
        self._resampler = None


class Sound:
    def __init__(self, stream: Any, packets: Iterator[Coded], styles: Iterable[Style], keep_packets: bool) -> None:
        self.stream = detached(stream)
        self.end = 0  # of what has been decoded
        self._tapes = {style: _Tape(style) for style in styles}
        self._keeps_packets = keep_packets
        self._packets: deque[Coded] = deque()  # with the times at which they are played, not those they were stamped
        self._seams: deque[tuple[int, int]] = deque()  # stretches where the packets' flow is broken
        self._declared = stream.codec_context.sample_rate, stream.codec_context.layout.nb_channels
        self._keep_from = 0
        self._steps = self._record(self._decoded(packets))

    def read(self, style: Style, start: int, count: int) -> np.ndarray:
        """`count` samples from a time on, as samples by channels."""
        tape, first = self._tapes[style], rescale(start, style.rate)
        while tape.end < first + count and next(self._steps, False):
            pass
        samples = np.zeros((count, tape.channels), np.int16)
        for at, chunk in tape.chunks:
            low, high = max(at, first), min(at + len(chunk), first + count)
            if low < high:
                samples[low - first : high - first] = chunk[low - at : high - at]
        return samples

    def reaches(self, time: int) -> bool:
        while self.end < time and next(self._steps, False):
            pass
        return self.end >= time

    def packets(self, start: int, end: int) -> tuple[list[Coded], bool]:
        """The packets of a span with a lead-in, and whether playing them in a row keeps time."""
        self.reaches(end)
        packets = [
            coded for coded in self._packets if coded.time + coded.duration > start - _LEAD_IN and coded.time < end
        ]
        return packets, not any(low < end and high > start + _DRIFT for low, high in self._seams)

    def release(self, before: int) -> None:
        """Promise not to ask for anything earlier."""
        self._keep_from = before
        for tape in self._tapes.values():
            while tape.chunks and tape.chunks[0][0] + len(tape.chunks[0][1]) < rescale(before, tape.style.rate):
                tape.chunks.popleft()
        while self._packets and self._packets[0].time + self._packets[0].duration < before - _LEAD_IN:
            self._packets.popleft()
        while self._seams and self._seams[0][1] < before:
            self._seams.popleft()

    def _decoded(self, packets: Iterator[Coded]) -> Iterator[_Decoded]:
        """Frames with the times that the file gives them. A packet that fails leaves a hole."""
        decoder = self.stream.codec_context
        unit = float(self.stream.time_base) * SECOND
        used: list[Coded] = []
        for coded in packets:
            used.append(coded)
            try:
                frames = decoder.decode(coded.packet)
            except av.FFmpegError:
                self._seams.append((coded.time, coded.time + coded.duration))
                used.pop()
                continue
            time, stamp = coded.time, coded.packet.pts
            if frames and stamp is not None and frames[0].pts is not None:
                time += round((frames[0].pts - stamp) * unit)  # the decoder skipped a warm-up, or lags
            for frame in frames:
                yield time, frame, used
                used = []
                time += frame.samples * SECOND // frame.sample_rate

    def _record(self, frames: Iterator[_Decoded]) -> Iterator[bool]:
        """Lay frames end to end, and start anew at a hole, an overlap or a change of format. Yields by batch."""
        fifo = av.AudioFifo()
        kind: tuple[int, str, str] | None = None
        start = samples = 0
        window = list(islice(frames, _JITTER_FRAMES))
        while window:
            window += islice(frames, _BATCH)
            for place, (time, frame, packets) in enumerate(window[:_BATCH]):
                own = frame.sample_rate, frame.format.name, frame.layout.name
                stray = time - self.end
                if own == kind and abs(stray) > _DRIFT:
                    stray = _lasting(window[place : place + _JITTER_FRAMES], self.end)
                if own != kind or abs(stray) > _DRIFT:
                    self._spill(fifo)
                    fifo, start, samples = av.AudioFifo(), self.end + stray, 0
                    foreign = (frame.sample_rate, frame.layout.nb_channels) != self._declared
                    if kind or start > 0 or foreign:
                        self._seams.append((min(start, self.end), 2**62 if foreign else max(start, self.end)))
                    kind = own
                    for tape in self._tapes.values():
                        tape.begin(start)
                if self._keeps_packets:
                    late = start + samples * SECOND // own[0] - time
                    for coded in packets:
                        coded.time += late
                    if packets:
                        packets[-1].duration = time + late + frame.samples * SECOND // own[0] - packets[-1].time
                    self._packets += packets
                frame.pts = None
                fifo.write(frame)
                samples += frame.samples
                self.end = start + samples * SECOND // own[0]
            del window[:_BATCH]
            self._spill(fifo)
            self.release(self._keep_from)
            yield True
        for tape in self._tapes.values():
            tape.finish()

    def _spill(self, fifo: av.AudioFifo) -> None:
        if fifo.samples and (frame := fifo.read()):
            if frame.layout.name.endswith(" channels"):  # unnamed, as in plain WAV: the resampler fails on these
                named = av.AudioFrame(frame.format.name, f"{frame.layout.nb_channels}c", frame.samples)
                for ours, theirs in zip(named.planes, frame.planes, strict=True):
                    size = min(ours.buffer_size, theirs.buffer_size)
                    ours.update(bytes(theirs)[:size].ljust(ours.buffer_size, b"\0"))
                named.sample_rate, frame = frame.sample_rate, named
            for tape in self._tapes.values():
                tape.record(frame)


def _lasting(frames: list[_Decoded], expected: int) -> int:
    """The least by which all these frames lie to one side of where they would fall if laid end to end."""
    strays = []
    for time, frame, _ in frames:
        strays.append(time - expected)
        expected += frame.samples * SECOND // frame.sample_rate
    return min(strays, key=abs) if min(strays) * max(strays) > 0 else 0
