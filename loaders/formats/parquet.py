"""Parquet shards, laid out for streaming: small row groups, statistics and a page index.

Small row groups scatter a column over the file, so that all captions would take hundreds of requests. A second copy
of the plain columns therefore lies in one piece before the footer, where other readers never look.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from reelset.loaders.columns import Columns, Row
from reelset.loaders.formats.embedded import Embedded, index_bytes
from reelset.loaders.ranges import Ranges
from reelset.loaders.schema import MEDIA, arrow_schema, groups, media_names, plain_names
from reelset.loaders.schema import card_features as features

__all__ = ["SUFFIX", "features", "read", "reader", "write"]

SUFFIX = ".parquet"
INDEX_KEY = b"reelset.index"
# Under a plain `load_dataset` stream, pyarrow fetches row groups that lie within 8 KiB of each other as one range of
# 32 MiB, and reads on in the background. A shard opens with small groups and gaps, which keep its first row cheap.
GAP = bytes(8200)
OPENING_GROUPS = 40
OPENING_GROUP_BYTES = 250_000


def write(path: Path, columns: Columns, rows: Iterable[Row]) -> None:
    schema, media, plain = arrow_schema(columns), media_names(columns), plain_names(columns)
    index: list[pa.RecordBatch] = []
    with (
        pa.OSFile(str(path), "wb") as file,
        pq.ParquetWriter(
            file,
            schema,
            compression=dict.fromkeys(plain, "zstd"),
            use_dictionary=False,
            write_statistics=plain,
            write_page_index=True,
        ) as writer,
    ):
        for group in groups(rows, media, [OPENING_GROUP_BYTES] * OPENING_GROUPS):
            if 0 < len(index) <= OPENING_GROUPS:
                file.write(GAP)
            batch = pa.RecordBatch.from_pylist(group, schema)
            writer.write_batch(batch)
            index.append(batch.select(plain))
        if media and len(index) > 1:
            data = index_bytes(pa.Table.from_batches(index).replace_schema_metadata())
            writer.add_key_value_metadata({INDEX_KEY: json.dumps([file.tell(), len(data)])})
            file.write(data)


def read(path: Path, names: Sequence[str] | None = None) -> Iterator[Row]:
    with pq.ParquetFile(path) as file:
        for group in range(file.num_row_groups):
            yield from file.read_row_group(group, names, use_threads=False).to_pylist()


class ParquetReader:
    def __init__(self, file: Ranges) -> None:
        self._file = file
        self._shard = Embedded(file, (0, file.size))
        self._media = {field.name for field in self._shard.parquet.schema_arrow if field.type == MEDIA}
        self.names, self.bounds = self._shard.names, self._shard.bounds

    @cached_property
    def _index(self) -> Embedded:
        span = self._shard.parquet.metadata.metadata.get(INDEX_KEY)
        return Embedded(self._file, tuple(json.loads(span))) if span else self._shard

    def take(self, names: Sequence[str], positions: np.ndarray) -> pa.Table:
        source = self._index if self._media.isdisjoint(names) else self._shard
        owners = np.searchsorted(source.bounds, positions, "right") - 1
        wanted, places = np.unique(owners, return_inverse=True)
        table = source.read(names, wanted.tolist())
        if len(table) == len(positions):
            return table
        starts = np.cumsum([0, *np.diff(source.bounds)[wanted]])
        return table.take(starts[places] + positions - source.bounds[owners])


def reader(file: Ranges) -> ParquetReader:
    return ParquetReader(file)
