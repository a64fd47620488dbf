"""A few rows of each config, as plain `load_dataset` gives them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

lazy import datasets

from reelset.builder.checkup import GET_FFMPEG, try_torchcodec
from reelset.loaders.columns import MEDIA_TYPES
from reelset.loaders.manifest import Manifest


def preview(folder: Path, rows: int = 4) -> Iterator[str]:
    datasets.disable_progress_bars()
    manifest = Manifest.read(folder)
    try:
        can_decode = bool(try_torchcodec())
    except RuntimeError, OSError:
        can_decode = False
    for config in manifest.configs_with_rows():
        yield f'\n>>> load_dataset("{folder}", "{config}", split="train")'
        loaded = datasets.load_dataset(str(folder), config, split="train")
        media = [name for name, kind in manifest.configs[config].columns.items() if kind in MEDIA_TYPES]
        for name in (name for name in media if name != "image" and not can_decode):
            loaded = loaded.cast_column(name, type(loaded.features[name])(decode=False))
        for row in loaded.take(min(rows, len(loaded))):
            when = f"{row['start']:.1f}-{row['end']:.1f} s" if "start" in row else f"{row['time']:.1f} s"
            shown = ", ".join(_describe(name, row[name]) for name in media)
            yield f"{row['source']:<11}{when:<11}{shown}: {row['text'] or '(no text)'}"
    if not can_decode:
        yield f"\n`datasets` cannot decode sound and video on this machine. {GET_FFMPEG}"


def _describe(name: str, cell: Any) -> str:
    if isinstance(cell, dict):
        return f"{name} of {len(cell['bytes']):,} bytes"
    if name == "image":
        return "image {}x{}".format(*cell.size)
    if name == "audio":
        samples = cell.get_all_samples()
        return f"{samples.data.shape[1]:,} samples"
    return f"{len(cell)} frames of {cell[0].shape[2]}x{cell[0].shape[1]}"
