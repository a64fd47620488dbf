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


@dataclass(frozen=True)
class Pictures:
    size: int | None
    crop: bool
    frames: int
    transform: Callable[[torch.Tensor], Any] | None

    def still(self, data: bytes) -> Any:
        """Channels, height, width."""
        image = Image.open(BytesIO(data))
        width, height = self._scaled(*image.size)
        image.draft("RGB", (width, height))  # JPEG decodes at a half, a quarter or an eighth for much less work
        pixels = torch.from_numpy(np.array(image if image.mode == "RGB" else image.convert("RGB"))).permute(2, 0, 1)
        if self.size and self.crop:
            pixels, width, height = functional.center_crop(pixels, min(image.size)), self.size, self.size
        return self._transformed(functional.resize(pixels, [height, width]))

    def clip(self, data: bytes) -> Any:
        """Frames, channels, height, width. The frames are the middles of equal stretches of the clip's frames."""
        scaler = VideoReformatter()
        arrays = []
        for frame in _uniform_frames(data, self.frames):
            width, height = self._scaled(frame.width, frame.height)
            scaled = scaler.reformat(frame, width, height, "rgb24", interpolation="BILINEAR", threads=1)
            arrays.append(np.rot90(scaled.to_ndarray(), round(frame.rotation / 90)))
        pixels = torch.from_numpy(np.stack(arrays)).permute(0, 3, 1, 2)
        return self._transformed(functional.center_crop(pixels, self.size) if self.size and self.crop else pixels)

    def _scaled(self, width: int, height: int) -> tuple[int, int]:
        short = min(width, height)
        return width * (self.size or short) // short, height * (self.size or short) // short

    def _transformed(self, pixels: torch.Tensor) -> Any:
        return self.transform(pixels) if self.transform else pixels


def _uniform_frames(data: bytes, count: int) -> list[av.VideoFrame]:
    with av.open(BytesIO(data), format="mp4") as container:
        stream = container.streams.video[0]
        stream.codec_context.thread_count = 1
        packets = [packet for packet in container.demux(stream) if packet.size]
        shown = sorted(packet.pts or 0 for packet in packets if not packet.is_discard)
        times = [shown[(2 * number + 1) * len(shown) // (2 * count)] for number in range(count)]
        found = {}
        for packet in (*_needed(packets, times), None):
            # A frame that is not wanted matters only if others refer to it.
            stream.codec_context.skip_frame = "DEFAULT" if packet is None or packet.pts in times else "NONREF"
            found.update({frame.pts: frame for frame in stream.codec_context.decode(packet) if frame.pts in times})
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
