"""Plans: immutable, numbered tables of the sources that a folder was asked to build, cut into tasks."""

import json
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from reelset.builder.extract.outcome import Outcome
from reelset.builder.folder import Folder
from reelset.builder.runner.files import commit, names, remove, sync
from reelset.builder.runner.rank import Rank
from reelset.builder.sources.rows import CHUNK, LISTING, MISSING, Kind
from reelset.loaders.columns import Columns
from reelset.loaders.errors import ReelsetError

# Few enough tasks to list at once, and enough that the last ones leave no rank idle for long.
TASKS_WANTED = 4096
LARGEST_TASK = 1000
TABLE = "sources.parquet"
COLUMNS = "columns.json"  # the types of the cells of this plan and all before it
_KINDS = {"int64": "whole numbers", "float64": "numbers", "bool": "true or false", "string": "text"}


def _task_size(sources: int) -> int:
    return min(LARGEST_TASK, -(-sources // TASKS_WANTED))


class Plans:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder.plans
        self._file = lru_cache(4)(lambda plan: pq.ParquetFile(self._folder / f"{plan:06d}" / TABLE))
        self.group = lru_cache(2)(lambda plan, group: self._file(plan).read_row_group(group))

    def count(self) -> int:
        return len(names(self._folder))

    def column(self, plan: int, name: str) -> np.ndarray:
        return self._file(plan).read([name])[name].to_numpy()

    def columns(self) -> Columns:
        return json.loads((self._folder / f"{count - 1:06d}" / COLUMNS).read_bytes()) if (count := self.count()) else {}

    def has_sizes(self) -> bool:
        """A link does not tell its size, and nor does a table that names objects in a store."""
        unknown = (
            self.column(plan, "size")[self.column(plan, "kind") >= Kind.URL] == 0 for plan in range(self.count())
        )
        return not any(each.any() for each in unknown)

    def tasks(self) -> dict[str, int]:
        """Every task's name, with its bytes or else its number of sources."""
        tasks, has_sizes = {}, self.has_sizes()
        for plan in range(self.count()):
            sizes = self.column(plan, "size") if has_sizes else np.ones(self._file(plan).metadata.num_rows, np.int64)
            sums = np.add.reduceat(sizes, np.arange(0, len(sizes), _task_size(len(sizes))))
            tasks.update({f"{plan:06d}-{number:07d}": size for number, size in enumerate(sums.tolist())})
        return tasks

    def sources(self, task: str) -> list[tuple[dict[str, Any], Outcome]]:
        """A task's rows, each with an outcome to fill in."""
        plan, number = map(int, task.split("-"))
        total = self._file(plan).metadata.num_rows
        size = _task_size(total)
        rows = ((index, self.row(plan, index)) for index in range(number * size, min(total, (number + 1) * size)))
        return [
            (row, Outcome(plan, index, row["key"], row["source"], row["collection"], row["size"]))
            for index, row in rows
        ]

    def row(self, plan: int, index: int) -> dict[str, Any]:
        return self.group(plan, index // CHUNK).slice(index % CHUNK, 1).to_pylist()[0]


class Known:
    """The last planned state of each source."""

    def __init__(self, plans: Plans) -> None:
        self.plan_count = plans.count()
        newest_first = range(self.plan_count - 1, -1, -1)
        keys, stamps = ([plans.column(plan, name) for plan in newest_first] for name in ("key", "stamp"))
        numbers = np.repeat(np.array(newest_first, np.int32), [len(each) for each in keys])
        # The stand-in at the end gives every look-up a place to land.
        self.keys, first = np.unique(np.concatenate([*keys, [np.uint64(2**64 - 1)]]), return_index=True)
        self._stamps = np.concatenate([*stamps, [np.uint64(MISSING)]])[first]
        self._plans = np.append(numbers, np.int32(-1))[first]

    def __contains__(self, key: int) -> bool:
        return bool(self.keys[np.searchsorted(self.keys, np.uint64(key))] == key)

    def plan_of(self, keys: np.ndarray) -> np.ndarray:
        return self._plans[np.searchsorted(self.keys, keys)]

    def wants(self, keys: np.ndarray, stamps: np.ndarray) -> np.ndarray:
        """Which sources are new or changed. One that has gone missing is neither."""
        order = np.argsort(keys)  # look-ups in order stay in the processor's cache
        at = np.empty_like(order)
        at[order] = np.searchsorted(self.keys, keys[order])
        return (self.keys[at] != keys) | ((self._stamps[at] != stamps) & (stamps != MISSING))


def add_plan(
    folder: Folder, rank: Rank, known: Known, tables: Iterable[pa.Table], columns: Columns, retry: bool = False
) -> None:
    """Plan those of the listed sources that are new or changed, or with `retry` those not planned again meanwhile.

    `columns` is read once the tables have been. Ranks need no lock for this: one that finds its plan's number taken
    checks its sources against that plan too.
    """
    base = known.plan_count
    all_keys: list[np.ndarray] = []
    masks: list[np.ndarray] = []

    def wanted(table: pa.Table) -> np.ndarray:
        keys = table["key"].to_numpy()
        return known.plan_of(keys) < base if retry else known.wants(keys, table["stamp"].to_numpy())

    def noted(table: pa.Table) -> pa.Table:
        all_keys.append(table["key"].to_numpy())
        masks.append(wanted(table))
        return table.filter(masks[-1])

    if not (listed := _write(rank, map(noted, tables))):
        return
    # Only a source's first mention counts, also where that one needs no work and a later one would.
    is_first = np.zeros(sum(map(len, masks)), bool)
    is_first[np.unique(np.concatenate(all_keys), return_index=True)[1]] = True
    is_first = is_first[np.concatenate(masks)]
    all_keys.clear()
    while True:
        keep = is_first & wanted(pq.ParquetFile(listed / TABLE).read(["key", "stamp"]))
        if (draft := _write(rank, _kept(listed / TABLE, keep))) is None:
            break
        (draft / COLUMNS).write_text(json.dumps(_joined(Plans(folder).columns(), columns)))
        sync(draft / COLUMNS)
        if commit(draft, folder.plans / f"{known.plan_count:06d}"):
            break
        known = Known(Plans(folder))
    remove(listed)


def _joined(old: Columns, new: Columns) -> Columns:
    for name in old.keys() & new.keys():
        if old[name] not in (new[name], "string") and (old[name], new[name]) != ("float64", "int64"):
            raise ReelsetError(
                f"The column {name.removeprefix('meta_')!r} holds {_KINDS[new[name]]}, but in this dataset {name} "
                f"holds {_KINDS[old[name]]}. Rename the column, or build all of the tables at once into a new folder."
            )
    return new | old


def _kept(path: Path, keep: np.ndarray) -> Iterator[pa.Table]:
    file = pq.ParquetFile(path)
    groups = (file.read_row_group(group).filter(keep[group * CHUNK :][:CHUNK]) for group in range(file.num_row_groups))
    if keep.sum() > TASKS_WANTED:
        yield from groups
        return
    # Largest first, so that no long video is left for the end. What is read in order stays in order.
    table = pa.concat_tables(groups)
    yield table.take(np.argsort(-table["size"].to_numpy() * (table["kind"].to_numpy() != Kind.STREAMED), kind="stable"))


def _write(rank: Rank, tables: Iterable[pa.Table]) -> Path | None:
    """A draft folder with these rows in groups of exactly CHUNK, or None if there are none."""
    draft, rows = rank.draft(), 0
    waiting: list[pa.Table] = []
    with pq.ParquetWriter(draft / TABLE, LISTING, use_dictionary=["collection"], write_statistics=False) as writer:
        for table in tables:
            waiting.append(table)
            rows += len(table)
            if rows % CHUNK < len(table):
                joined = pa.concat_tables(waiting)
                writer.write_table(joined.slice(0, len(joined) - rows % CHUNK), CHUNK)
                waiting = [joined.slice(len(joined) - rows % CHUNK)]
        if rows % CHUNK:
            writer.write_table(pa.concat_tables(waiting), CHUNK)
    if not rows:
        remove(draft)
        return None
    sync(draft / TABLE)
    return draft
