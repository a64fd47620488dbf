"""How stored pixels must be treated to look right, and the filters that do it."""

import math
import struct
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

import av
import numpy as np
from av.filter import Graph
from av.video.reformatter import ColorTrc

from reelset.loaders.graphs import filter_chain

BT709, UNSPECIFIED, BT470BG, SMPTE170M = 1, 2, 5, 6  # FFmpeg's numbers for colour matrices
LIMITED, FULL = 1, 2
_MATRIX_NAMES = {BT709: "bt709", BT470BG: "bt470bg", SMPTE170M: "smpte170m", UNSPECIFIED: "bt470bg"}


class Turn(NamedTuple):
    """What makes a picture upright: first a transposition, then flips."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    @classmethod
    def of(cls, stream: Any) -> Turn:
        if not (matrix := stream.codec_context.coded_side_data.get("display_matrix")):
            return cls()
        a, b, _, c, d, *_ = struct.unpack("9i", matrix)
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    @property
    def mirrors(self) -> bool:
        return sum(self) % 2 == 1

    @property
    def matrix(self) -> list[int]:
        x, y = (-65536 if flip else 65536 for flip in (self.flip_x, self.flip_y))
        return [0, y, 0, x, 0, 0, 0, 0, 1 << 30] if self.transpose else [x, 0, 0, 0, y, 0, 0, 0, 1 << 30]

    def undo(self, image: np.ndarray) -> np.ndarray:
        image = image[:: -1 if self.flip_y else 1, :: -1 if self.flip_x else 1]
        return image.swapaxes(0, 1) if self.transpose else image

    def apply(self, image: np.ndarray) -> np.ndarray:
        image = image.swapaxes(0, 1) if self.transpose else image
        return image[:: -1 if self.flip_y else 1, :: -1 if self.flip_x else 1]


class Look(NamedTuple):
    width: int
    height: int
    format: str
    matrix: int
    range: int
    transfer: int
    primaries: int
    interlaced: bool = False
    declared_shape: Fraction = Fraction(0)  # of a pixel, in the bitstream; 0 if it gives none
    pixel_shape: float = 1
    turn: Turn = Turn()

    @property
    def is_hdr(self) -> bool:
        return self.transfer in _TO_LIGHT

    @property
    def grid(self) -> tuple[int, int]:
        """Stored pixels across and down, once upright."""
        return (self.height, self.width) if self.turn.transpose else (self.width, self.height)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height as shown."""
        width = max(1, round(self.width * self.pixel_shape))
        return (self.height, width) if self.turn.transpose else (width, self.height)

    def same_shape(self, other: Look) -> bool:
        return math.isclose(self.size[0] * other.size[1], self.size[1] * other.size[0], rel_tol=0.02)

    def plain(self, width: int, height: int) -> Look:
        """The nearest look that every player shows right: upright, square pixels, 8-bit 4:2:0, SDR."""
        if self.format.startswith("yuv") and self.matrix in _MATRIX_NAMES and not self.is_hdr:
            return Look(width, height, "yuv420p", self.matrix, LIMITED, self.transfer, self.primaries)
        return Look(width, height, "yuv420p", BT709, LIMITED, BT709, BT709)


class Box(NamedTuple):
    """A part of the upright picture, in shares of its width and height."""

    left: float = 0
    top: float = 0
    right: float = 1
    bottom: float = 1

    def pixels(self, width: int, height: int) -> tuple[int, int, int, int]:
        """Left, top, width and height."""
        left, top = min(round(self.left * width), width - 1), min(round(self.top * height), height - 1)
        return left, top, max(1, round(self.right * width) - left), max(1, round(self.bottom * height) - top)

    def crop(self, image: np.ndarray) -> np.ndarray:
        left, top, width, height = self.pixels(image.shape[1], image.shape[0])
        return image[top : top + height, left : left + width]

    def union(self, other: Box) -> Box:
        return Box(*map(min, self[:2], other[:2], strict=False), *map(max, self[2:], other[2:], strict=False))

    def square(self, width: int, height: int) -> Box:
        """The centre square of this box, in a picture of that size."""
        left, top, across, down = self.pixels(width, height)
        side = min(across, down)
        left, top = left + (across - side) // 2, top + (down - side) // 2
        return Box(left / width, top / height, (left + side) / width, (top + side) / height)


WHOLE = Box()

# Tone mapping by two table look-ups around a change of primaries. swscale can do it, but takes seconds to start.
# Light is held as a share of 1000 cd/m², and 203 cd/m² is diffuse white (ITU-R BT.2408).
_TO_LIGHT = {
    int(ColorTrc.SMPTE2084): "st(0,pow(val/65535,1/78.84375));"
    "655350*pow(max(ld(0)-0.8359375,0)/(18.8515625-18.6875*ld(0)),1/0.1593017578125)",
    int(ColorTrc.ARIB_STD_B67): "st(0,val/65535);"
    "65535*pow(if(lte(ld(0),0.5),ld(0)*ld(0)/3,(exp((ld(0)-0.55991073)/0.17883277)+0.28466892)/12),1.2)",
}
_BT2020_TO_BT709 = "rr=1.6605:rg=-0.5876:rb=-0.0728:gr=-0.1246:gg=1.1329:gb=-0.0083:br=-0.0182:bg=-0.1006:bb=1.1187"
# Linear up to 0.7 of white, a soft shoulder above, then a display's gamma.
_TO_SDR = "st(0,val/65535/0.203);65535*pow(if(lt(ld(0),0.7),ld(0),0.7+0.3*(ld(0)-0.7)/(ld(0)-0.4)),1/2.4)"


def render(
    frame: av.VideoFrame, look: Look, box: Box, size: tuple[int, int], into: Look | None = None
) -> av.VideoFrame:
    """The box of a frame, upright and in true colours, at a size. It is planar RGB, or has the colours of `into`."""
    graph = _graph(look, box.pixels(*look.grid), size, into)
    graph.vpush(frame)
    return graph.vpull()


def filter_graph(look: Look, steps: list[tuple[str, str | None]]) -> Graph:
    return filter_chain(look.width, look.height, look.format, look.matrix, look.range, steps)


@lru_cache(maxsize=6)
def _graph(look: Look, crop: tuple[int, int, int, int], size: tuple[int, int], into: Look | None) -> Graph:
    steps: list[tuple[str, str | None]] = [("transpose", "cclock_flip")] if look.turn.transpose else []
    steps += [(name, None) for name, wanted in (("hflip", look.turn.flip_x), ("vflip", look.turn.flip_y)) if wanted]
    steps.append(("crop", "x={}:y={}:w={}:h={}:exact=1".format(*crop)))
    scale = "w={}:h={}:flags=bicubic:threads=1".format(*size)
    if look.is_hdr:
        steps += [("scale", scale), ("format", "gbrp16le"), _table(_TO_LIGHT[look.transfer])]
        steps += [("colorchannelmixer", _BT2020_TO_BT709)] if look.primaries != BT709 else []
        steps += [_table(_TO_SDR), ("setparams", "color_primaries=bt709:color_trc=bt709")]
    if into is None:
        # swscale's ways to packed RGB, and its shortcut for unscaled pictures, are either slow or too dark.
        unscaled = "+accurate_rnd" * (size == crop[2:])
        steps += [("scale", scale.replace("bicubic", f"bicubic{unscaled}")), ("format", "gbrp")]
    else:
        matrix = "" if into.matrix == look.matrix else f":out_color_matrix={_MATRIX_NAMES.get(into.matrix, 'bt2020nc')}"
        levels = "pc" if into.range == FULL else "tv"
        steps += [("scale", f"{scale}{matrix}:out_range={levels}"), ("format", into.format), ("setsar", "1")]
    return filter_graph(look, steps)


def _table(formula: str) -> tuple[str, str]:
    return "lutrgb", ":".join(f"{channel}='{formula}'" for channel in "rgb")
