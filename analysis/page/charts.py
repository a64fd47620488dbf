"""The geometry of a page's charts, and the amplitude picture."""

import io
import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from PIL import Image

from reelset.analysis.statistics.figures import Distribution

_SHADES = [(13, 17, 38), (49, 46, 129), (14, 132, 160), (94, 201, 140), (253, 240, 130)]


@dataclass
class Columns:
    bars: list[tuple[str, int]]
    ticks: list[tuple[float, str]]  # in percent of the width


def number(value: float) -> str:
    """Three significant digits, or all before the point."""
    return f"{value:,.0f}" if abs(value) >= 999.5 else f"{round(value, 12) + 0:.3g}"


def histogram(found: Distribution, whole: bool = False) -> Columns:
    """With `whole`, each bar stands over the whole numbers that it counts."""
    spans = list(zip(found.edges, found.edges[1:], strict=False))
    if found.min == found.max:
        return Columns([("", 0)] * 4 + [(number(found.min), found.count)] + [("", 0)] * 4, [(50, number(found.min))])
    if whole:
        labels = [f"{low:.0f}" if high - low == 1 else f"{low:.0f} to {high - 1:.0f}" for low, high in spans]
    else:
        labels = [f"{low:.4g} to {high:.4g}" for low, high in spans]
    left, right = found.edges[0] - whole / 2, found.edges[-1] - whole / 2
    rough = max((right - left) / 6, whole)
    step = min(size for factor in (1, 2, 5, 10) if (size := factor * 10 ** math.floor(math.log10(rough))) >= rough)
    ticks = [count * step for count in range(math.ceil(left / step), math.floor(right / step) + 1)]
    return Columns(
        list(zip(labels, found.counts, strict=True)),
        [(100 * (tick - left) / (right - left), f"{tick:,.7g}") for tick in ticks],
    )


def labelled(counts: Mapping[str, int]) -> Columns:
    names = list(counts)
    every = math.ceil(len(names) / (9 if max(map(len, names)) < 4 else 6))
    ticks = [(100 * (place + 0.5) / len(names), name.replace("(unknown)", "?")) for place, name in enumerate(names)]
    return Columns(list(counts.items()), ticks[::every])


def amplitude_picture(counts: np.ndarray) -> np.ndarray:
    """RGB, with the highest amplitude on top, brighter by the logarithm of the count."""
    heat = np.log1p(counts[::-1]) / np.log1p(counts.max())
    stops = np.linspace(0, 1, len(_SHADES))
    return np.stack([np.interp(heat, stops, shade) for shade in zip(*_SHADES, strict=True)], -1).astype(np.uint8)


def png(pixels: np.ndarray) -> bytes:
    Image.fromarray(pixels).quantize(128).save(file := io.BytesIO(), "PNG")
    return file.getvalue()
