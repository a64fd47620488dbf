"""Writing one shard from what it held, new rows and notes."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
from pydantic import BaseModel
from xxhash import xxh3_64_intdigest

from reelset.builder.extract.parts import media_size, read_index, read_row
from reelset.builder.folder import Folder
from reelset.builder.pack.inbox import read_note
from reelset.builder.runner.files import sync
from reelset.loaders.columns import Config, Row
from reelset.loaders.errors import ReelsetError
from reelset.loaders.formats import shard_format
from reelset.loaders.manifest import Filled, Manifest, Shard, sha256

_RELEASE_BYTES = 5_000_000  # Arrow keeps what a writer frees for a second, which is tens of MB a thread


class Slice(NamedTuple):
    """Some rows of one config in a part."""

    part: str
    source: str
    positions: list[int]


class ShardJob(BaseModel):
    path: str
    config: Config
    split: str
    old: Shard | None = None
    slices: list[Slice] = []
    notes: list[str] = []  # relative to the work folder
    drop: dict[str, str | None] = {}  # the reason, by video id; None for a video that a newer one replaces


class Written(BaseModel):
    shard: Shard
    dropped: dict[str, int]  # rows, by reason


def mixing_order(row: Row) -> int:
    """Rows lie in a shard in the order of this hash, so neighbours come from different videos."""
    return xxh3_64_intdigest(row["id"].encode())


def write_shard(folder: Folder, manifest: Manifest, job: ShardJob, target: Path) -> Written:
    """Write the job's shard to `target`, and describe it. It may turn out to have no rows."""
    notes = _Notes(folder, job)
    rows, seconds = 0, 0.0
    dropped: Counter[str] = Counter()

    def counted(merged: Iterable[Row]) -> Iterator[Row]:
        nonlocal rows, seconds
        for row in merged:
            rows += 1
            seconds += row.get("end", 0) - row.get("start", 0)
            yield notes.apply(row)

    merged = heapq.merge(_old_rows(folder, manifest, job, dropped), _new_rows(folder, job), key=mixing_order)
    shard_format(manifest.format).write(target, manifest.configs[job.config].columns, counted(merged))
    sync(target)
    shard = Shard(
        path=job.path,
        config=job.config,
        split=job.split,
        rows=rows,
        bytes=target.stat().st_size,
        sha256=sha256(target),
        seconds=round(seconds, 3),
        filled=notes.filled(),
    )
    return Written(shard=shard, dropped=dropped)


def check_intact(dataset: Path, shard: Shard) -> Path:
    """Rewriting a damaged shard would give the damage a valid checksum."""
    if not (path := dataset / shard.path).is_file() or sha256(path) != shard.sha256:
        raise ReelsetError(f"{path} differs from the manifest. Restore it from a copy, then run this again.")
    return path


def _old_rows(folder: Folder, manifest: Manifest, job: ShardJob, dropped: Counter[str]) -> Iterator[Row]:
    if job.old:
        path = check_intact(folder.path, job.old)
        for row in shard_format(manifest.format).read(path):
            if row["video_id"] not in job.drop:
                yield row
            elif reason := job.drop[row["video_id"]]:
                dropped[reason] += 1


def _new_rows(folder: Folder, job: ShardJob) -> Iterator[Row]:
    entries = [
        (folder.parts / part, entry | {"source": source})
        for part, source, positions in job.slices
        for entry in map(read_index(folder.parts / part)[job.config].__getitem__, positions)
    ]
    entries.sort(key=lambda found: mixing_order(found[1]))
    unreleased = 0
    for part, entry in entries:
        yield read_row(part, entry)
        if (unreleased := unreleased + media_size(entry)) > _RELEASE_BYTES:
            pa.default_memory_pool().release_unused()
            unreleased = 0


class _Notes:
    def __init__(self, folder: Folder, job: ShardJob) -> None:
        held = {column: filled.by for column, filled in job.old.filled.items()} if job.old else {}
        notes = [read_note(folder.shared / name) for name in job.notes]
        self._by = held | {note.column: note.annotator.signature for note in notes}
        self._kept = {column for column, by in self._by.items() if held.get(column) == by}
        self._values: dict[str, dict[str, Any]] = {column: {} for column in self._by}
        self._counts: Counter[str] = Counter()
        for note in notes:
            if note.annotator.signature == self._by[note.column]:
                self._values[note.column].update(note.values)

    def apply(self, row: Row) -> Row:
        for column, values in self._values.items():
            row[column] = values.get(row["id"], row.get(column) if column in self._kept else None)
            self._counts[column] += row[column] is not None
        return row

    def filled(self) -> dict[str, Filled]:
        return {column: Filled(by=by, rows=self._counts[column]) for column, by in self._by.items()}
