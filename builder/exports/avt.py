"""AVT's release layout: rows numbered upward, as zips of image and WAV pairs, and as zips of images with CSV tables."""

import wave
from collections.abc import Iterable
from functools import cache
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile, ZipInfo

import numpy as np

from reelset.builder.exports.tables import BOM, END, cells, write_sources
from reelset.loaders.columns import Config, Row
from reelset.loaders.manifest import Manifest, Shard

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
            ZipFile(folder / f"pairs-{part:05d}.zip", "w") as pairs,
            ZipFile(folder / f"images-{part:05d}.zip", "w") as images,
            (folder / f"texts-{part:05d}.csv").open("wb") as texts,
            (folder / f"table-{part:05d}.csv").open("wb") as table,
        ):
            header = BOM + cells(["number", *DESCRIPTION])
            texts.write(header + END)
            for number, row in enumerate(rows, first):
                pairs.writestr(_member(f"{number}.jpg"), row["image"]["bytes"])
                pairs.writestr(_member(f"{number}.wav"), row["audio"]["bytes"])
                images.writestr(_member(f"{number}.jpg"), row["image"]["bytes"])
                with wave.open(BytesIO(row["audio"]["bytes"])) as sound:
                    samples = np.frombuffer(sound.readframes(sound.getnframes()), "<u2")
                if number == first:
                    table.write(header + b"".join(b",sample_%d" % place for place in range(len(samples))) + END)
                line = cells([number, *map(row.get, DESCRIPTION)])
                texts.write(line + END)
                table.writelines([line, _digits().take(samples).tobytes().translate(None, b"\0"), END])

    def describe(self, converted: dict[str, Path], draft: Path) -> None:
        write_sources(self._source, draft)


def _member(name: str) -> ZipInfo:
    member = ZipInfo(name)  # with a fixed date, so that the same rows give the same bytes
    member.external_attr = 0o644 << 16
    return member


@cache
def _digits() -> np.ndarray:
    """For the bits of each 16-bit sample: a comma and its value, padded with zero bytes."""
    return np.array([b",%d" % value for value in np.arange(1 << 16).astype(np.int16).tolist()], "S8")
