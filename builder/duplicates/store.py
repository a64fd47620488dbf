"""signatures/ in a dataset folder: what later sources and test sets are compared with. It is never published."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from reelset.builder.duplicates.agreement import Stretch
from reelset.builder.duplicates.hashes import Hashes
from reelset.builder.duplicates.library import Copy
from reelset.builder.duplicates.signature import Signature
from reelset.builder.runner.files import names
from reelset.loaders.columns import Row
from reelset.loaders.errors import ReelsetError

SIGNATURES = "signatures"

_TIMES = [(name, pa.float64()) for name in ("start", "end", "offset")]
_COPY = pa.struct([("of", pa.string()), *_TIMES, ("picture", pa.bool_()), ("sound", pa.bool_())])
# Videos lie in the order in which they were judged, and `copies` name only earlier ones.
SCHEMA = pa.schema(
    [
        ("video_id", pa.string()),
        ("source", pa.string()),
        ("listed", pa.bool_()),  # its rows are spans that the user listed
        ("has_rows", pa.bool_()),  # if not, all were duplicates, and the columns after `copies` are null
        ("copies", pa.list_(_COPY)),
        ("hashes", pa.binary()),
        ("steps", pa.binary()),
        ("signature", pa.binary()),
        ("stills", pa.binary()),
    ]
)
_GROUP = 32  # videos that are read together


def record(video_id: str, source: str, listed: bool, copies: Sequence[Copy]) -> Row:
    stretches = [{"of": copy.of, **copy.stretch._asdict()} for copy in copies]
    return {"video_id": video_id, "source": source, "listed": listed, "has_rows": False, "copies": stretches}


def with_rows(signature: Signature, hashes: Hashes, stills: bytes | None) -> Row:
    indexed = {"hashes": hashes.values.tobytes(), "steps": hashes.steps.tobytes()}
    return {"has_rows": True, "signature": signature.to_bytes(), "stills": stills, **indexed}


def copies_in(row: Row) -> list[Copy]:
    return [Copy(each["of"], Stretch(*(each[name] for name in Stretch._fields))) for each in row["copies"]]


def write_records(path: Path, records: Iterable[Row]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = iter(records)
    with (
        path.open("wb") as file,
        pq.ParquetWriter(file, SCHEMA, compression="zstd", use_dictionary=False, write_statistics=False) as writer,
    ):
        while group := list(islice(rows, _GROUP)):
            writer.write_batch(pa.RecordBatch.from_pylist(group, SCHEMA))


class Store:
    """Use it as a context manager."""

    def __init__(self, dataset: Path) -> None:
        self._folder = dataset / SIGNATURES
        self.files = [name for name in names(self._folder) if re.fullmatch(r"\d+\.parquet", name)]
        self._stack = ExitStack()
        self._last: tuple[str, pq.ParquetFile] | None = None
        self._group = lru_cache(8)(lambda name, group, column: self._open(name).read_row_group(group, [column], False))

    def __enter__(self) -> Store:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def next_file(self) -> str:
        return f"{int(Path(self.files[-1]).stem) + 1 if self.files else 0:06d}.parquet"

    def records(self, columns: Sequence[str] = SCHEMA.names, files: Sequence[str] | None = None) -> Iterator[Row]:
        for name in self.files if files is None else files:
            with (self._folder / name).open("rb") as file:
                for batch in self._parsed(name, file).iter_batches(_GROUP, columns=columns, use_threads=False):
                    yield from batch.to_pylist()

    @cached_property
    def places(self) -> dict[str, tuple[str, int]]:
        """Each video's file and row."""
        return {
            row["video_id"]: (name, place)
            for name in self.files
            for place, row in enumerate(self.records(["video_id"], [name]))
        }

    def hashes(self, videos: Collection[str]) -> Iterator[tuple[str, Hashes]]:
        for row in self.records(["video_id", "hashes", "steps"]):
            if row["video_id"] in videos and row["hashes"] is not None:
                yield row["video_id"], Hashes(np.frombuffer(row["hashes"], "<u8"), np.frombuffer(row["steps"], "<i4"))

    def signature(self, video_id: str) -> Signature:
        name, place = self.places[video_id]
        return Signature.from_bytes(self._group(name, place // _GROUP, "signature")[0][place % _GROUP].as_py())

    def write_part(self, target: Path, files: Iterable[str], keeps: Callable[[Row], bool]) -> None:
        """Write some of the files into another dataset or draft, each with only some of its videos."""
        for name in files:
            write_records(target / SIGNATURES / name, filter(keeps, self.records(files=[name])))

    def _open(self, name: str) -> pq.ParquetFile:
        if self._last is None or self._last[0] != name:
            self._stack.close()
            self._last = name, self._parsed(name, self._stack.enter_context((self._folder / name).open("rb")))
        return self._last[1]

    def _parsed(self, name: str, file: Any) -> pq.ParquetFile:
        try:
            return pq.ParquetFile(file)
        except pa.ArrowInvalid as error:
            raise ReelsetError(f"{self._folder / name} is damaged ({error}). Restore it from a copy.") from None
