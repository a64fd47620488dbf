"""Stills and clips as uint8 tensors, decoded no larger than they are needed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import av
import numpy as np
import torch
from av.video.reformatter import VideoReformatter
from PIL import Image
from torchvision.transforms.v2 import functional

from reelset.loaders.pytorch.store import Store


@dataclass(frozen=True)
class Pictures:
    size: int | None
    crop: bool
    frames: int
    transform: Callable[[torch.Tensor], Any] | None
    store: Store

    def still(self, data: bytes) -> Any:
        """Channels, height, width."""
        return self._transformed(self.store.decoded(data, (self.size, self.crop), self._still))

    def clip(self, data: bytes) -> Any:
        """Frames, channels, height, width. The frames are the middles of equal stretches of the clip's frames."""
        return self._transformed(self.store.decoded(data, (self.size, self.crop, self.frames), self._clip))

    def _transformed(self, array: np.ndarray) -> Any:
        pixels = torch.from_numpy(array).movedim(-1, -3)
        return self.transform(pixels) if self.transform else pixels

    def _still(self, data: bytes) -> np.ndarray:
        image = Image.open(BytesIO(data))
        width, height = self._scaled(*image.size)
        image.draft("RGB", (width, height))  # JPEG decodes at a half, a quarter or an eighth for much less work
        array = np.array(image if image.mode == "RGB" else image.convert("RGB"))
        if self.size and self.crop:
            array, width, height = _square(array), self.size, self.size
        return functional.resize(torch.from_numpy(array).movedim(-1, -3), [height, width]).movedim(-3, -1).numpy()

    def _clip(self, data: bytes) -> np.ndarray:
        scaler = VideoReformatter()
        arrays = []
        for frame in _uniform_frames(data, self.frames):
            width, height = self._scaled(frame.width, frame.height)
            scaled = scaler.reformat(frame, width, height, "rgb24", interpolation="BILINEAR", threads=1)
            array = np.rot90(scaled.to_ndarray(), round(frame.rotation / 90))
            arrays.append(_square(array) if self.size and self.crop else array)
        return np.stack(arrays)

    def _scaled(self, width: int, height: int) -> tuple[int, int]:
        short = min(width, height)
        return width * (self.size or short) // short, height * (self.size or short) // short


def _square(array: np.ndarray) -> np.ndarray:
    side = min(array.shape[:2])
    top, left = (round((length - side) / 2) for length in array.shape[:2])
    return np.ascontiguousarray(array[top : top + side, left : left + side])


def _uniform_frames(data: bytes, count: int) -> list[av.VideoFrame]:
    with av.open(BytesIO(data), "r", format="mp4") as container:
        stream = container.streams.video[0]
        decoder = stream.codec_context
        decoder.thread_count = 1
        packets = [packet for packet in container.demux(stream) if packet.size]
        shown = sorted(packet.pts or 0 for packet in packets if not packet.is_discard)
        times = [shown[(2 * number + 1) * len(shown) // (2 * count)] for number in range(count)]
        found = {}
        for packet in (*_needed(packets, times), None):
            # Only in H.264 is this safe: HEVC's higher layers refer to "non-reference" frames, and dav1d asks once.
            if packet is not None and decoder.name == "h264":
                decoder.skip_frame = "DEFAULT" if packet.pts in times else "NONREF"
            found.update({frame.pts: frame for frame in decoder.decode(packet) if frame.pts in times})
    return [found[time] for time in times]


def _needed(packets: Sequence[av.Packet], times: Sequence[int]) -> Iterator[av.Packet]:
    """For each wanted frame, the packets from the last keyframe that is shown no later, up to its own."""
    keyframes = [number for number, packet in enumerate(packets) if packet.is_keyframe]
    done = 0
    for number, packet in enumerate(packets):
        if (time := packet.pts) is not None and time in times:
            start = max((key for key in keyframes if key <= number and (packets[key].pts or 0) <= time), default=0)
            yield from packets[max(start, done) : number + 1]
            done = number + 1
