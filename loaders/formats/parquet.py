"""Parquet shards, laid out for streaming: small row groups, statistics and a page index."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pyarrow.parquet as pq

from reelset.loaders.columns import MEDIA_TYPES, Columns, Row
from reelset.loaders.schema import arrow_schema, batches

SUFFIX = ".parquet"
ROW_GROUP_BYTES = 2_000_000


def write(path: Path, columns: Columns, rows: Iterable[Row]) -> None:
    schema = arrow_schema(columns)
    plain = [name for name, kind in columns.items() if kind not in MEDIA_TYPES]
    with pq.ParquetWriter(
        path,
        schema,
        compression=dict.fromkeys(plain, "zstd"),
        use_dictionary=False,
        write_statistics=plain,
        write_page_index=True,
    ) as writer:
        for batch in batches(rows, schema, ROW_GROUP_BYTES):
            writer.write_batch(batch)


def read(path: Path, names: Sequence[str] | None = None) -> Iterator[Row]:
    with pq.ParquetFile(path) as file:
        for group in range(file.num_row_groups):
            yield from file.read_row_group(group, names, use_threads=False).to_pylist()
