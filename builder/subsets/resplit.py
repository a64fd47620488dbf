"""Giving a finished dataset's videos new splits, by the rules of a build."""

from collections.abc import Mapping

import pyarrow as pa

from reelset.builder.duplicates.library import Copy
from reelset.builder.duplicates.store import Store, copies_in
from reelset.builder.pack.settings import PackSettings
from reelset.builder.pack.splits import Splitter
from reelset.loaders.columns import Config

READS = ("start", "end", "time")


class Resplit:
    def __init__(self, settings: PackSettings, store: Store, sources: pa.Table, tables: Mapping[Config, pa.Table]):
        """`tables` hold `READS` and the column to split by."""
        self._splitter, by = Splitter(settings.splits, {}), settings.splits.by
        values: dict[str, object] = {}
        for table in tables.values() if by != "video_id" else ():
            firsts = table.select(["id", "video_id", by] if by != "id" else ["id", "video_id"]).drop_null()
            for row in firsts.sort_by("id").to_pylist():
                values.setdefault(row["video_id"], row[by])
        durations = dict(zip(sources["video_id"].to_pylist(), sources["duration"].to_pylist(), strict=True))
        self._copies: dict[str, list[Copy]] = {}
        listed = set()
        for row in store.records(["video_id", "listed", "copies"]):
            self._copies[row["video_id"]] = copies_in(row)
            listed.update([row["video_id"]] if row["listed"] else [])
        for id in (id for id in self._copies | durations if id in durations):
            keeps = id in listed or not settings.duplicates.drop
            split = self._splitter.choose(id, values.get(id), durations[id], self._copies.get(id, ()), keeps)
            self._splitter.earlier[id] = split, durations[id]

    def splits(self, video_ids: pa.ChunkedArray) -> pa.Array:
        return pa.array([self._splitter.earlier[id][0] for id in video_ids.to_pylist()], pa.string())

    def objections(self, table: pa.Table) -> list[str | None]:
        """For each row, why it cannot go to its video's split."""
        splitter, copies = self._splitter, self._copies
        return [
            splitter.objection(row, splitter.earlier[row["video_id"]][0], copies.get(row["video_id"], ()))
            for batch in table.to_batches(4096)
            for row in batch.to_pylist()
        ]
