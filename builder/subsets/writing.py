"""Writing the chosen rows of one config and split into well-filled shards."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import compress, groupby
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from reelset.builder.pack.layout import ROW_OVERHEAD
from reelset.builder.pack.settings import PackSettings
from reelset.builder.pack.shard import check_intact
from reelset.loaders.columns import Config, Row
from reelset.loaders.formats import shard_format
from reelset.loaders.manifest import Filled, Manifest, Shard, sha256, shard_path
from reelset.loaders.schema import media_names

FACTS = ".shards.json"


class Written(BaseModel):
    shards: list[Shard] = []
    videos: dict[str, set[str]] = {}  # by shard


class Writer:
    def __init__(self, folder: Path, manifest: Manifest, settings: PackSettings, advance: Callable[[], None]) -> None:
        self._folder, self._manifest, self._settings, self._advance = folder, manifest, settings, advance

    def write(self, config: Config, split: str, places: np.ndarray, draft: Path) -> None:
        format, columns = shard_format(self._settings.format), self._manifest.configs[config].columns
        written = Written()
        for (number, annotators), rows in groupby(self._laid_out(config, places), lambda each: each[:2]):
            path = shard_path(config, split, number, format.SUFFIX)
            (target := draft / path).parent.mkdir(parents=True, exist_ok=True)
            tally = _Tally(annotators)
            format.write(target, columns, (tally.add(row) for *_, row in rows))
            facts = {"bytes": target.stat().st_size, "sha256": sha256(target), "seconds": round(tally.seconds, 3)}
            filled = {column: Filled(by=by, rows=tally.filled[column]) for column, by in annotators.items()}
            written.shards.append(Shard(path=path, config=config, split=split, rows=tally.rows, filled=filled, **facts))
            written.videos[path] = tally.videos
        (draft / FACTS).write_text(written.model_dump_json(), encoding="utf-8")

    def _laid_out(self, config: Config, places: np.ndarray) -> Iterator[tuple[int, dict[str, str], Row]]:
        """Each row with its new shard's number and annotators. A shard's column has one annotator."""
        media = media_names(self._manifest.configs[config].columns)
        number, size, first = 0, 0, 0
        current: dict[str, str] = {}
        for shard in self._manifest.shards_of(config):
            wanted = np.zeros(shard.rows, bool)
            wanted[places[slice(*np.searchsorted(places, [first, first + shard.rows]))] - first] = True
            first += shard.rows
            if not wanted.any():
                continue
            check_intact(self._folder, shard)
            annotators = {column: filled.by for column, filled in shard.filled.items()}
            for row in compress(shard_format(self._manifest.format).read(self._folder / shard.path), wanted):
                needed = sum(len(row[name]["bytes"]) for name in media) + ROW_OVERHEAD[self._settings.format]
                if size and (size + needed > self._settings.shard_mb * 1e6 or annotators != current):
                    number, size = number + 1, 0
                size, current = size + needed, annotators
                yield number, annotators, row
                self._advance()


class _Tally:
    def __init__(self, annotators: dict[str, str]) -> None:
        self.rows, self.seconds = 0, 0.0
        self.videos: set[str] = set()
        self.filled = Counter(dict.fromkeys(annotators, 0))

    def add(self, row: Row) -> Row:
        self.rows += 1
        self.seconds += row.get("end", 0) - row.get("start", 0)
        self.videos.add(row["video_id"])
        self.filled.update([column for column in self.filled if row.get(column) is not None])
        return row
