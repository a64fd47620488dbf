"""Arrow IPC streams, which `Dataset.from_file` maps into memory. The index follows the end-of-stream mark.

Arrow's file format has an index of its own, but `datasets` downloads such a file whole before its first row.
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from reelset.loaders.columns import Columns, Row
from reelset.loaders.formats.indexed import IndexedReader, IndexWriter, read_rows
from reelset.loaders.ranges import Ranges
from reelset.loaders.schema import arrow_schema, groups, media_names
from reelset.loaders.schema import card_features as features

__all__ = ["SUFFIX", "features", "read", "reader", "write"]

SUFFIX = ".arrow"
END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


def write(path: Path, columns: Columns, rows: Iterable[Row]) -> None:
    schema, media = arrow_schema(columns), media_names(columns)
    index = IndexWriter(columns)
    with path.open("wb") as file:
        file.write(schema.serialize())
        for group in groups(rows, media):
            message = pa.RecordBatch.from_pylist(group, schema).serialize()
            view = pa.ipc.read_record_batch(message, schema)
            offsets = {name: _offsets(view[name].field("bytes"), file.tell() - message.address) for name in media}
            for number, row in enumerate(group):
                index.add(row, {name: own[number] for name, own in offsets.items()})
            file.write(message)
        file.write(END_OF_STREAM)
        file.write(index.finish(file.tell()))


def _offsets(cells: pa.BinaryArray, shift: int) -> list[int]:
    _, starts, data = cells.buffers()
    return [data.address + shift + start for start in np.frombuffer(starts, np.int32, len(cells)).tolist()]


def read(path: Path, names: Sequence[str] | None = None) -> Iterator[Row]:
    return read_rows(path, names, tail=0)


def reader(file: Ranges) -> IndexedReader:
    return IndexedReader(file, tail=0)
