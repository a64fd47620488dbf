"""A video's signature: a coarse track of its picture and one of its sound, a few hundred bytes a second."""

import struct
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

RATE = 4  # steps a second
GRID = 8  # the picture is GRID x GRID mean brightnesses
BANDS = 32  # the sound is the level of each band, in half decibels
UNSEEN = 0  # fills a step that was not decoded or not recorded; every true value is higher

# Parts hold a video's signature beside its rows, under this name in place of a config's.
SIGNATURE: Any = "signature"

_HEADER = struct.Struct("<III")
NOTHING = bytes(_HEADER.size)  # the signature of a video without rows


@dataclass(frozen=True, slots=True)
class Signature:
    picture: np.ndarray  # steps by GRID * GRID, uint8
    sound: np.ndarray  # steps by BANDS, uint8; no steps if the video has no sound or is silent throughout
    pixels: int  # inside the borders

    @property
    def steps(self) -> int:
        return max(len(self.picture), len(self.sound))

    def to_bytes(self) -> bytes:
        header = _HEADER.pack(len(self.picture), len(self.sound), self.pixels)
        return header + self.picture.tobytes() + self.sound.tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        seen, heard, pixels = _HEADER.unpack_from(data)
        values = np.frombuffer(data, np.uint8, offset=_HEADER.size)
        picture, sound = values[: seen * GRID**2], values[seen * GRID**2 :]
        return cls(picture.reshape(seen, GRID**2), sound.reshape(heard, BANDS), pixels)
