"""What tars and Arrow streams lack: an index at the end, with the plain columns and the place of each media cell."""

import struct
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from reelset.loaders.columns import Columns, Row
from reelset.loaders.formats.embedded import Embedded, index_bytes
from reelset.loaders.ranges import LocalFile, Ranges
from reelset.loaders.schema import GROUP_BYTES, MEDIA, arrow_schema

PLACE = pa.struct([("path", pa.string()), ("offset", pa.int64()), ("length", pa.int64())])
POINTER = struct.Struct("<QQ")  # the index's offset and length


class IndexWriter:
    def __init__(self, columns: Columns) -> None:
        self._schema = pa.schema(
            field.with_type(PLACE) if field.type == MEDIA else field for field in arrow_schema(columns)
        )
        self._batches: list[pa.RecordBatch] = []
        self._rows: list[Row] = []

    def add(self, row: Row, offsets: Mapping[str, int]) -> None:
        """Note a row whose media cells were written at these offsets."""
        places = {
            name: {"path": row[name]["path"], "offset": offset, "length": len(row[name]["bytes"])}
            for name, offset in offsets.items()
        }
        self._rows.append(row | places)
        if len(self._rows) == 1024:
            self._flush()

    def _flush(self) -> None:
        self._batches.append(pa.RecordBatch.from_pylist(self._rows, self._schema))
        self._rows = []

    def finish(self, offset: int, block: int = 1) -> bytes:
        """The bytes to write at `offset`: the index, then zeros up to a whole number of blocks, then the pointer."""
        self._flush()
        index = index_bytes(pa.Table.from_batches(self._batches)).to_pybytes()
        return index + bytes(-(len(index) + POINTER.size) % block) + POINTER.pack(offset, len(index))


class IndexedReader:
    def __init__(self, file: Ranges, tail: int) -> None:
        """`tail` is the number of bytes that follow the pointer."""
        self._file = file
        offset, length = POINTER.unpack(file.fetch([(max(0, file.size - tail - POINTER.size), POINTER.size)])[0])
        if not length or offset + length > file.size:
            raise ValueError("the shard does not end with its index")
        self._index = Embedded(file, (offset, length))
        self._columns: dict[str, pa.ChunkedArray] = {}
        self.names = self._index.names
        rows = int(self._index.bounds[-1])
        self.bounds = np.append(np.arange(0, rows, max(1, rows * GROUP_BYTES // file.size)), rows)

    def _indexed(self, names: Sequence[str]) -> pa.Table:
        if missing := [name for name in names if name not in self._columns]:
            self._columns.update(zip(missing, self._index.read(missing).columns, strict=True))
        return pa.table({name: self._columns[name] for name in names})

    def _cells(self, places: Sequence[Row]) -> list[Row]:
        found = self._file.fetch([(place["offset"], place["length"]) for place in places])
        return [{"bytes": data, "path": place["path"]} for place, data in zip(places, found, strict=True)]

    def take(self, names: Sequence[str], positions: np.ndarray) -> pa.Table:
        table = self._indexed(names).take(positions)
        media = [field.name for field in table.schema if field.type == PLACE]
        cells = self._cells([place for name in media for place in table[name].to_pylist()])
        for number, name in enumerate(media):
            own = cells[number * len(table) : (number + 1) * len(table)]
            table = table.set_column(names.index(name), name, pa.array(own, MEDIA))
        return table

    def rows(self, names: Sequence[str]) -> Iterator[Row]:
        table = self._index.read(names)
        media = [field.name for field in table.schema if field.type == PLACE]
        for batch in table.to_batches(1024):
            for row in batch.to_pylist():
                yield row | dict(zip(media, self._cells([row[name] for name in media]), strict=True))


def read_rows(path: Path, names: Sequence[str] | None, tail: int) -> Iterator[Row]:
    reader = IndexedReader(LocalFile(path), tail)
    yield from reader.rows(reader.names if names is None else [name for name in names if name in reader.names])
