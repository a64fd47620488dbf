"""`subset`: a whole new dataset from part of one."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from reelset.builder.duplicates.store import Store
from reelset.builder.exports.staging import Staging
from reelset.builder.folder import Folder
from reelset.builder.pack.checks import check_split_column, chosen_configs
from reelset.builder.pack.stage import check_present, check_settled
from reelset.builder.progress import Progress, silent
from reelset.builder.recipe import Changes, Recipe, differences
from reelset.builder.runner.launch import cores
from reelset.builder.subsets.choice import Choice
from reelset.builder.subsets.resplit import READS, Resplit
from reelset.builder.subsets.table import PLACE, column_types, read_table
from reelset.builder.subsets.writing import FACTS, Writer, Written
from reelset.cards.card import render
from reelset.cards.document import parse
from reelset.loaders.columns import Config, Row
from reelset.loaders.errors import ReelsetError
from reelset.loaders.manifest import CARD, MANIFEST, SOURCES_TABLE, Manifest, SourceCounts

LEFT_OUT = "not in the subset"
_CHANGEABLE = ("pack.splits.", "pack.format:", "pack.shard_mb:")


@dataclass(frozen=True)
class Subset:
    path: Path
    rows: dict[str, dict[str, int]]  # by config and split
    of: dict[str, int]  # the rows that each chosen config had


def subset(
    source: str | Path,
    out: str | Path,
    *,
    rows: int | None = None,
    seed: int = 0,
    where: str | None = None,
    per_video: int | None = None,
    balance: str | None = None,
    configs: Sequence[str] | None = None,
    settings: Changes = (),
    progress: Progress = silent,
) -> Subset:
    """Write some rows of the dataset in `source` to the new folder `out`. Each config is drawn from on its own.

    Of the rows for which the SQL expression `where` holds, each video gives at most `per_video`. Of those, `rows`
    are taken, as evenly over the values of the column `balance` as can be. `settings` may change the recipe's
    `pack.splits`, `pack.format` and `pack.shard_mb`.
    """
    folder, out = Folder(source), Path(out).expanduser()
    parent = check_settled(folder, out)
    if not parent.shards:
        raise ReelsetError(f"{folder.path} has no rows to choose from.")
    check_present(folder, [SOURCES_TABLE, *(shard.path for shard in parent.shards)])
    choice = Choice(rows, seed, where, per_video, balance)
    job = _Job(folder.path, parent, chosen_configs(parent, configs), choice, settings)
    key = hashlib.sha256(json.dumps([job.manifest.derived, job.manifest.recipe]).encode()).hexdigest()[:16]
    tasks = job.choose()
    done, total = count(1), sum(map(len, tasks.values()))
    writer = Writer(folder.path, parent, job.recipe.pack, lambda: progress("subset", next(done), total, "rows"))
    with Staging(out, key, job="subset") as staging, ThreadPoolExecutor(min(cores(), 8)) as pool:
        work = [partial(writer.write, config, split, places) for (config, split), places in tasks.items()]
        results = list(pool.map(staging.make, map("-".join, tasks), work))
        written = [Written.model_validate_json((result / FACTS).read_bytes()) for result in results]
        staging.publish([*results, staging.make("whole", partial(job.describe, written))])
    counts: dict[str, dict[str, int]] = {config: {} for config in job.manifest.configs}
    for (config, split), places in tasks.items():
        counts[config][split] = len(places)
    return Subset(out, counts, {config: parent.rows(config) for config in counts})


class _Job:
    def __init__(self, folder: Path, parent: Manifest, configs: list[Config], choice: Choice, changes: Changes) -> None:
        self._folder, self._parent, self._choice = folder, parent, choice
        self._before = Recipe.model_validate(parent.recipe)
        self.recipe = self._before.changed(changes)
        changed = differences(self._before.model_dump(mode="json"), self.recipe.model_dump(mode="json"))
        if other := [line for line in changed if not line.startswith(_CHANGEABLE)]:
            raise ReelsetError(f"A subset can change only pack.splits, pack.format and pack.shard_mb, not {other[0]}.")
        with (folder / SOURCES_TABLE).open("rb") as file:
            self._sources = pq.ParquetFile(file).read()
        step: dict[str, Any] = {"step": "subset", **{key: v for key, v in asdict(choice).items() if v is not None}}
        digest = hashlib.sha256(" ".join(shard.sha256 for shard in parent.shards).encode()).hexdigest()[:16]
        step |= {"from": {"digest": digest, "rows": {config: parent.rows(config) for config in configs}}}
        self.manifest = Manifest(
            format=self.recipe.pack.format,
            recipe=self.recipe.changed({"extract.configs": configs}).model_dump(mode="json"),
            configs={config: parent.configs[config].model_copy(deep=True) for config in configs},
            removed=parent.removed,
            decontaminated=parent.decontaminated,
            derived=[*parent.derived, step | ({"changed": changed} if changed else {})],
        )

    def choose(self) -> dict[tuple[Config, str], np.ndarray]:
        """The numbers of the rows that go to each config and split."""
        columns, splits = column_types(self._parent, self._sources), self.recipe.pack.splits
        self._choice.check(columns)
        is_resplit = splits != self._before.pack.splits
        names = {"split", *self._choice.reads(columns), *((*READS, splits.by) if is_resplit else ())}
        tables = {
            each: read_table(self._folder, self._parent, self._sources, each, names) for each in self.manifest.configs
        }
        if is_resplit:
            tables = self._resplit(tables)
        tasks = {}
        for config, table in tables.items():
            places = self._choice.places(table, columns)
            chosen = table.select([PLACE, "split"]).take(np.searchsorted(table[PLACE].to_numpy(), places))
            for split in sorted(pc.unique(chosen["split"]).to_pylist()):
                tasks[config, split] = chosen.filter(pc.field("split") == split)[PLACE].to_numpy()
            self._count(config, Counter({LEFT_OUT: len(table) - len(places)}))
        if not tasks:
            raise ReelsetError(f"No row of {self._folder} meets --where {self._choice.where!r}.")
        return tasks

    def _resplit(self, tables: dict[Config, pa.Table]) -> dict[Config, pa.Table]:
        check_split_column(self._parent, self.recipe.pack.splits)
        with Store(self._folder) as store:
            resplit = Resplit(self.recipe.pack, store, self._sources, tables)

        def moved(table: pa.Table) -> pa.Table:
            return table.set_column(table.column_names.index("split"), "split", resplit.splits(table["video_id"]))

        self._sources = moved(self._sources)
        for config, table in tables.items():
            objections = resplit.objections(table)
            self._count(config, Counter(filter(None, objections)))
            tables[config] = moved(table).filter(pa.array([reason is None for reason in objections]))
        return tables

    def _count(self, config: Config, dropped: Counter[str]) -> None:
        info = self.manifest.configs[config]
        info.dropped = dict(Counter(info.dropped) + dropped)

    def describe(self, written: list[Written], draft: Path) -> None:
        manifest, shards_of = self.manifest, defaultdict(list)
        manifest.shards = sorted((shard for each in written for shard in each.shards), key=lambda shard: shard.path)
        used = {filled.by for shard in manifest.shards for filled in shard.filled.values()}
        manifest.annotators = {key: annotator for key, annotator in self._parent.annotators.items() if key in used}
        for path, videos in sorted(item for each in written for item in each.videos.items()):
            for video_id in videos:
                shards_of[video_id].append(path)
        sources = self._sources.filter(pc.is_in(self._sources["video_id"], pa.array(shards_of, pa.string())))
        shards = pa.array([shards_of[id] for id in sources["video_id"].to_pylist()], sources["shards"].type)
        with (draft / SOURCES_TABLE).open("wb") as file:
            pq.write_table(
                sources.set_column(sources.column_names.index("shards"), "shards", shards), file, compression="zstd"
            )
        manifest.sources = SourceCounts(videos=len(sources))

        def belongs(row: Row) -> bool:
            """A video that was dropped as a copy stays known by the one that was kept."""
            is_copy = not row["has_rows"] and any(copy["of"] in shards_of for copy in row["copies"])
            return is_copy or row["video_id"] in shards_of

        with Store(self._folder) as store:
            store.write_part(draft, store.files, belongs)
        card = self._folder / CARD
        additions = parse(card.read_text(encoding="utf-8") if card.exists() else None).additions
        additions.sections.clear()  # they describe the whole; its licence and other fields hold for a part
        (draft / CARD).write_text(render(manifest, draft / SOURCES_TABLE, additions), encoding="utf-8")
        (draft / MANIFEST).write_text(manifest.to_json(), encoding="utf-8")
