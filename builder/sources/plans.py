"""Plans: immutable, numbered tables of the sources that a folder was asked to build, cut into tasks."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from reelset.builder.extract.outcome import Outcome
from reelset.builder.folder import Folder
from reelset.builder.runner.files import commit, names, remove, sync
from reelset.builder.runner.rank import Rank
from reelset.builder.sources.listing import CHUNK, LISTING, MISSING

# Few enough tasks to list at once, and enough that the last ones leave no rank idle for long.
TASKS_WANTED = 4096
LARGEST_TASK = 1000
TABLE = "sources.parquet"


def _task_size(sources: int) -> int:
    return min(LARGEST_TASK, -(-sources // TASKS_WANTED))


class Plans:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder.plans
        self._file = lru_cache(4)(lambda plan: pq.ParquetFile(self._folder / f"{plan:06d}" / TABLE))
        self._group = lru_cache(2)(lambda plan, group: self._file(plan).read_row_group(group))

    def count(self) -> int:
        return len(names(self._folder))

    def column(self, plan: int, name: str) -> np.ndarray:
        return self._file(plan).read([name])[name].to_numpy()

    def tasks(self) -> dict[str, int]:
        """Every task's name and bytes."""
        tasks = {}
        for plan in range(self.count()):
            sizes = self.column(plan, "size")
            sums = np.add.reduceat(sizes, np.arange(0, len(sizes), _task_size(len(sizes))))
            tasks.update({f"{plan:06d}-{number:07d}": size for number, size in enumerate(sums.tolist())})
        return tasks

    def sources(self, task: str) -> list[tuple[bytes, Outcome]]:
        """A task's locations, each with an outcome to fill in."""
        plan, number = map(int, task.split("-"))
        total = self._file(plan).metadata.num_rows
        size = _task_size(total)
        rows = ((index, self.row(plan, index)) for index in range(number * size, min(total, (number + 1) * size)))
        return [
            (row["location"], Outcome(plan, index, row["key"], row["source"], row["collection"], row["size"]))
            for index, row in rows
        ]

    def row(self, plan: int, index: int) -> dict:
        return self._group(plan, index // CHUNK).slice(index % CHUNK, 1).to_pylist()[0]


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
        self._plans = np.append(numbers, -1)[first]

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


def add_plan(folder: Folder, rank: Rank, known: Known, tables: Iterable[pa.Table], retry: bool = False) -> None:
    """Plan those of the listed sources that are new or changed, or with `retry` those not planned again meanwhile.

    Ranks need no lock for this: one that finds its plan's number taken checks its sources against that plan too.
    """
    base = known.plan_count

    def wanted(table: pa.Table) -> np.ndarray:
        keys = table["key"].to_numpy()
        return known.plan_of(keys) < base if retry else known.wants(keys, table["stamp"].to_numpy())

    listed = _write(rank, (table.filter(wanted(table)) for table in tables))
    while listed:
        identities = pq.ParquetFile(listed / TABLE).read(["key", "stamp"])
        keep = np.zeros(len(identities), bool)
        keep[np.unique(identities["key"].to_numpy(), return_index=True)[1]] = True
        keep &= wanted(identities)
        if (draft := _write(rank, _kept(listed / TABLE, keep))) is None:
            break
        if commit(draft, folder.plans / f"{known.plan_count:06d}"):
            break
        known = Known(Plans(folder))
    if listed:
        remove(listed)


def _kept(path: Path, keep: np.ndarray) -> Iterator[pa.Table]:
    file = pq.ParquetFile(path)
    if keep.sum() <= TASKS_WANTED:  # largest first, so that no long video is left for the end
        groups = (
            file.read_row_group(group).filter(keep[group * CHUNK :][:CHUNK]) for group in range(file.num_row_groups)
        )
        table = pa.concat_tables(groups)
        yield table.take(np.argsort(-table["size"].to_numpy(), kind="stable"))
        return
    for group in range(file.num_row_groups):
        yield file.read_row_group(group).filter(keep[group * CHUNK :][:CHUNK])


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
