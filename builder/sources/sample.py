"""A seeded random sample of a listing, and what it says about the whole."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_intdigest

from reelset.builder.extract.ledger import latest, read_ledger
from reelset.builder.folder import Folder
from reelset.builder.sources.rows import LISTING
from reelset.loaders.manifest import Manifest


@dataclass
class Projection:
    sampled: int
    sources: int
    rows: dict[str, int]
    bytes: int
    worker_hours: float  # of extraction


class Sample:
    """The sources with the lowest hashes of their names, so a larger sample of one seed holds a smaller one."""

    def __init__(self, tables: Iterable[pa.Table], count: int, seed: int) -> None:
        self.table, draws = LISTING.empty_table(), np.empty(0, np.uint64)
        self._sources = self._bytes = 0
        for table in tables:
            self._sources += len(table)
            self._bytes += int(table["size"].to_numpy().sum())
            names = zip(table["collection"].to_pylist(), table["source"].to_pylist(), strict=True)
            new = np.fromiter((xxh3_64_intdigest(f"{seed}/{a}/{b}".encode()) for a, b in names), np.uint64)
            draws = np.concatenate([draws, new])
            lowest = np.argsort(draws, kind="stable")[:count]
            self.table, draws = pa.concat_tables([self.table, table]).take(lowest), draws[lowest]

    def project(self, folder: Folder, manifest: Manifest) -> Projection:
        """Scale all that the folder has built up to the whole list: by bytes where sizes are known, else by count."""
        built = latest(read_ledger(folder.ledger, ["size", "work_seconds"]))
        size = pc.sum(built["size"]).as_py()
        scale = self._bytes / size if size and self._bytes else self._sources / max(1, len(built))
        return Projection(
            sampled=len(self.table),
            sources=self._sources,
            rows={config: round(manifest.rows(config) * scale) for config in manifest.configs},
            bytes=round(sum(shard.bytes for shard in manifest.shards) * scale),
            worker_hours=(pc.sum(built["work_seconds"]).as_py() or 0) * scale / 3600,
        )
