"""Plain files, and a metadata.csv for each config and split, as the folder loaders of `datasets` read them."""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from reelset.builder.exports.tables import BOM, END, cells, write_sources
from reelset.loaders.columns import Row
from reelset.loaders.errors import ReelsetError
from reelset.loaders.manifest import Manifest, Shard
from reelset.loaders.schema import media_names, plain_names

LINES = ".lines.csv"
FILE_NAME = re.compile(r"[^/\\\0.]+\.\w+")


class Files:
    def __init__(self, source: Path, manifest: Manifest) -> None:
        self._source, self._manifest = source, manifest

    def convert(self, shard: Shard, rows: Iterable[Row], draft: Path) -> None:
        columns = self._manifest.configs[shard.config].columns
        media, plain = media_names(columns), plain_names(columns)
        number = Path(shard.path).stem.rpartition("-")[2]
        (folder := draft / shard.config / shard.split / number).mkdir(parents=True)
        with (draft / LINES).open("wb") as lines:
            for row in rows:
                for cell in (row[name] for name in media):
                    if not FILE_NAME.fullmatch(cell["path"]):
                        raise ReelsetError(f"{shard.path} names a file {cell['path']!r}, which is no plain file name.")
                    with (folder / cell["path"]).open("xb") as file:
                        file.write(cell["bytes"])
                lines.write(cells([*(f"{number}/{row[name]['path']}" for name in media), *map(row.get, plain)]) + END)

    def describe(self, converted: dict[str, Path], draft: Path) -> None:
        write_sources(self._source, draft)
        for config in self._manifest.configs_with_rows():
            columns = self._manifest.configs[config].columns
            media = media_names(columns)
            files = ["file_name"] if len(media) == 1 else [f"{name}_file_name" for name in media]
            for split in self._manifest.splits(config):
                (draft / config / split).mkdir(parents=True)
                with (draft / config / split / "metadata.csv").open("wb") as table:
                    table.write(BOM + cells([*files, *plain_names(columns)]) + END)
                    for shard in self._manifest.shards_of(config, split):
                        with (converted[shard.path] / LINES).open("rb") as lines:
                            shutil.copyfileobj(lines, table)
