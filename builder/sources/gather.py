"""All table rows of one video as one source, in memory that does not depend on the tables' text."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reelset.builder.sources.rows import CHUNK, LISTING, MISSING, key_of, with_given

_BUCKET_BYTES = 100_000_000
_WRITING = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)


def gathered(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Rows that give nothing but a location come last, so that they never hide one that does."""
    with ExitStack() as stack:
        spool, plain = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(2))
        keys, size = [np.empty(0, np.uint64)], 0
        with _writer(spool) as writer, _writer(plain) as plain_writer:
            for table in tables:
                if table["given"].null_count:
                    plain_writer.write_table(table)
                else:
                    writer.write_table(table)
                    keys.append(table["key"].to_numpy())
                    size += table.nbytes
        is_shared = _is_repeated(np.concatenate(keys))
        del keys
        count = int(size * is_shared.mean() // _BUCKET_BYTES) + 1 if is_shared.any() else 0
        buckets = [stack.enter_context(tempfile.TemporaryFile()) for _ in range(count)]
        yield from map(with_stamps, _sort_out(spool, is_shared, buckets))
        for bucket in buckets:
            merged = _merged(pa.Table.from_batches(_batches(bucket), LISTING))
            yield from (with_stamps(merged.slice(at, CHUNK)) for at in range(0, len(merged), CHUNK))
        yield from (pa.Table.from_batches([batch]) for batch in _batches(plain))


def _writer(file: IO[bytes]) -> pa.ipc.RecordBatchStreamWriter:
    return pa.ipc.new_stream(file, LISTING, options=_WRITING)


def _batches(file: IO[bytes]) -> Iterator[pa.RecordBatch]:
    file.seek(0)
    return iter(pa.ipc.open_stream(file))


def _is_repeated(keys: np.ndarray) -> np.ndarray:
    order = np.argsort(keys)
    same, repeated = np.diff(keys[order]) == 0, np.zeros(len(keys), bool)
    repeated[order[1:][same]] = repeated[order[:-1][same]] = True
    return repeated


def _sort_out(spool: IO[bytes], is_shared: np.ndarray, buckets: Sequence[IO[bytes]]) -> Iterator[pa.Table]:
    """Yield the rows whose key is their own, and put the others in a bucket by key."""
    with ExitStack() as stack:
        writers, done = [stack.enter_context(_writer(bucket)) for bucket in buckets], 0
        for batch in _batches(spool):
            shared, done = is_shared[done : done + len(batch)], done + len(batch)
            yield pa.Table.from_batches([batch.filter(~shared)])
            numbers = batch["key"].to_numpy() % np.uint64(max(1, len(writers)))
            for number, writer in enumerate(writers):
                writer.write_batch(batch.filter(shared & (numbers == number)))


def _merged(table: pa.Table) -> pa.Table:
    keys = table["key"].to_numpy()
    order = np.argsort(keys, kind="stable")
    starts = np.unique(keys[order], return_index=True)[1]
    rows = pa.ListArray.from_arrays(np.append(starts, len(keys)), table["given"].take(order).combine_chunks())
    return with_given(table.take(order[starts]), pc.binary_join(rows, ","))


def with_stamps(table: pa.Table) -> pa.Table:
    """Make each stamp depend on the table rows too, so that editing them redoes the source."""
    given = table["given"].cast(pa.binary()).to_pylist()
    digests = np.fromiter((key_of(each) if each else 0 for each in given), np.uint64, len(table))
    stamps = table["stamp"].to_numpy()
    stamps = np.where(stamps == MISSING, stamps, stamps ^ digests << 1)
    return table.set_column(LISTING.get_field_index("stamp"), "stamp", pa.array(stamps))
