"""Reading a Parquet file, or one that is embedded in a shard, without fetching a byte that is not needed."""

import io
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from reelset.loaders.ranges import Ranges, Span


def index_bytes(table: pa.Table) -> pa.Buffer:
    """A shard's index: its columns without the media, as a Parquet file with each column in one piece."""
    sink = pa.BufferOutputStream()
    pq.write_table(table.combine_chunks(), sink, compression="zstd", use_dictionary=False, write_statistics=False)
    return sink.getvalue()


class Embedded:
    def __init__(self, file: Ranges, span: Span) -> None:
        self._window = _Window(file, span)
        self.parquet = pq.ParquetFile(self._window, pre_buffer=False)
        self._metadata = self.parquet.metadata
        self.names: list[str] = self.parquet.schema_arrow.names
        counts = [self._metadata.row_group(group).num_rows for group in range(self._metadata.num_row_groups)]
        self.bounds = np.cumsum([0, *counts])
        self._owners = [path[0] for path in self.parquet.reader.column_paths]

    def read(self, names: Sequence[str], groups: Sequence[int] | None = None) -> pa.Table:
        groups = range(len(self.bounds) - 1) if groups is None else groups
        leaves = [leaf for leaf, owner in enumerate(self._owners) if owner in names]
        chunks = [self._metadata.row_group(group).column(leaf) for group in groups for leaf in leaves]
        self._window.hold(
            [(each.dictionary_page_offset or each.data_page_offset, each.total_compressed_size) for each in chunks]
        )
        try:
            return self.parquet.read_row_groups(groups, names, use_threads=False)
        finally:
            self._window.hold([])


class _Window(io.RawIOBase):
    """A span of a file as a file of its own. What pyarrow will read piece by piece is fetched ahead, together."""

    def __init__(self, file: Ranges, span: Span) -> None:
        self._file = file
        self._start, self._size = span
        self._position = 0
        self._held: dict[Span, bytes | memoryview] = {}

    def hold(self, spans: Sequence[Span]) -> None:
        self._held = dict(zip(spans, self._fetch(spans), strict=True))

    def _fetch(self, spans: Sequence[Span]) -> Sequence[bytes | memoryview]:
        return self._file.fetch([(self._start + offset, length) for offset, length in spans])

    def read(self, size: int = -1) -> bytes | memoryview:
        left = self._size - self._position
        span = self._position, left if size < 0 else min(size, left)
        self._position += span[1]
        return self._held.get(span) or self._fetch([span])[0]

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readable(self) -> bool:
        return True
