"""AVT's release layout: rows numbered upward, as zips of image and WAV pairs, and as zips of images with CSV tables."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import count, pairwise
from pathlib import Path
from typing import BinaryIO
from zipfile import ZipFile, ZipInfo

import numpy as np
import pyarrow as pa

from reelset.builder.exports.meanwhile import meanwhile
from reelset.builder.exports.tables import BOM, END, cells, write_sources
from reelset.builder.runner.files import sync
from reelset.loaders.columns import Config, Row
from reelset.loaders.manifest import Manifest, Shard
from reelset.loaders.samples import decode
from reelset.loaders.schema import groups

CONFIG: Config = "audio-image-text"
DESCRIPTION = ["text", "id", "video_id", "source", "start", "end", "time"]


class Avt:
    def __init__(self, source: Path, manifest: Manifest) -> None:
        self._source = source
        self._places: dict[str, tuple[int, int]] = {}  # each shard's number, and that of its first row
        first = 1
        for number, shard in enumerate(manifest.shards_of(CONFIG), 1):
            self._places[shard.path] = number, first
            first += shard.rows

    def convert(self, shard: Shard, rows: Iterable[Row], draft: Path) -> None:
        part, first = self._places[shard.path]
        (folder := draft / shard.split).mkdir()
        with (
            meanwhile(lambda: list(map(sync, folder.iterdir()))),
            ZipFile(folder / f"pairs-{part:05d}.zip", "w") as pairs,
            ZipFile(folder / f"images-{part:05d}.zip", "w") as images,
            (folder / f"texts-{part:05d}.csv").open("wb") as texts,
            (folder / f"table-{part:05d}.csv").open("wb", buffering=1 << 22) as table,
            ThreadPoolExecutor(1) as tabulator,  # samples as text take as long as the zips
        ):
            header = BOM + cells(["number", *DESCRIPTION])
            texts.write(header + END)
            numbers, tabulated = count(first), None
            for group in groups(rows, ["image", "audio"]):
                lines, sounds = [], [decode(row["audio"]["bytes"])[0] for row in group]
                for row, number in zip(group, numbers, strict=False):
                    pairs.writestr(_member(f"{number}.jpg"), row["image"]["bytes"])
                    pairs.writestr(_member(f"{number}.wav"), row["audio"]["bytes"])
                    images.writestr(_member(f"{number}.jpg"), row["image"]["bytes"])
                    lines.append(cells([number, *map(row.get, DESCRIPTION)]))
                texts.writelines(line + END for line in lines)
                if tabulated:
                    tabulated.result()
                else:
                    table.write(header + b"".join(b",sample_%d" % place for place in range(len(sounds[0]))) + END)
                tabulated = tabulator.submit(_tabulate, table, lines, sounds)
            if tabulated:
                tabulated.result()

    def describe(self, converted: dict[str, Path], draft: Path) -> None:
        write_sources(self._source, draft)


def _member(name: str) -> ZipInfo:
    member = ZipInfo(name)  # with a fixed date, so that the same rows give the same bytes
    member.external_attr = 0o644 << 16
    return member


def _tabulate(table: BinaryIO, lines: Sequence[bytes], sounds: Sequence[np.ndarray]) -> None:
    _, offsets, text = _digits().take(np.concatenate(sounds).view(np.uint16)).buffers()
    edges = np.frombuffer(offsets, np.int32)[np.cumsum([0, *map(len, sounds)])].tolist()
    for line, (start, end) in zip(lines, pairwise(edges), strict=True):
        table.writelines([line, text[start:end], END])


@cache
def _digits() -> pa.BinaryArray:
    """For the bits of each 16-bit sample: a comma and its value."""
    return pa.array([b",%d" % value for value in np.arange(1 << 16).astype(np.int16).tolist()])
