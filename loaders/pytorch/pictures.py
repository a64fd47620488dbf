"""Stills and clips as uint8 tensors, decoded no larger than they are needed."""

from dataclasses import dataclass
from io import BytesIO

import av
import numpy as np
import torch
from av.filter import Graph
from PIL import Image
from torchvision.transforms.v2 import functional

from reelset.loaders.graphs import filter_chain
from reelset.loaders.pytorch.frames import uniform_frames
from reelset.loaders.pytorch.store import Store


@dataclass(frozen=True)
class Pictures:
    size: int | None
    crop: bool
    frames: int
    store: Store

    def still(self, data: bytes) -> torch.Tensor:
        """Channels, height, width."""
        return _channels_first(self.store.decoded(data, (self.size, self.crop), self._still))

    def clip(self, data: bytes) -> torch.Tensor:
        """Frames, channels, height, width."""
        return _channels_first(self.store.decoded(data, ("clip", self.size, self.crop, self.frames), self._clip))

    def _still(self, data: bytes) -> np.ndarray:
        image: Image.Image = Image.open(BytesIO(data))
        width, height = self._scaled(*image.size)
        image.draft("RGB", (width, height))  # JPEG decodes at a half, a quarter or an eighth for much less work
        if self.size and self.crop:
            left, top, side = _square(*image.size)
            image, width, height = image.crop((left, top, left + side, top + side)), self.size, self.size
        array = np.array(image if image.mode == "RGB" else image.convert("RGB"))
        return functional.resize(_channels_first(array), [height, width]).movedim(-3, -1).numpy()

    def _clip(self, data: bytes) -> np.ndarray:
        frames = uniform_frames(data, self.frames)
        graph = self._scaler(frames[0])
        arrays = []
        for frame in frames:
            graph.vpush(frame)
            arrays.append(np.rot90(graph.vpull().to_ndarray(), round(frame.rotation / 90)))
        return np.stack(arrays)

    def _scaler(self, frame: av.VideoFrame) -> Graph:
        """Crops before it scales, and converts colours only at the final size."""
        width, height = self._scaled(frame.width, frame.height)
        steps = []
        if self.size and self.crop:
            steps.append(("crop", "x={0}:y={1}:w={2}:h={2}:exact=1".format(*_square(frame.width, frame.height))))
            width = height = self.size
        steps += [("scale", f"{width}:{height}:flags=bilinear:threads=1"), ("format", "rgb24")]
        return filter_chain(frame.width, frame.height, frame.format.name, frame.colorspace, frame.color_range, steps)

    def _scaled(self, width: int, height: int) -> tuple[int, int]:
        short = min(width, height)
        return width * (self.size or short) // short, height * (self.size or short) // short


def _channels_first(array: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(array).movedim(-1, -3)


def _square(width: int, height: int) -> tuple[int, int, int]:
    """The left, top and side of the centre square."""
    side = min(width, height)
    return round((width - side) / 2), round((height - side) / 2), side
