"""Planning one round of packing from everything that waits in the work folder."""

import json
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import BaseModel
from xxhash import xxh3_64_intdigest

from reelset.builder.duplicates.embedding import is_embedded
from reelset.builder.duplicates.store import Store
from reelset.builder.extract.ledger import as_table
from reelset.builder.extract.outcome import OUTCOMES, Outcome, read_outcomes
from reelset.builder.extract.parts import media_size, read_index
from reelset.builder.filters.examples import Examples
from reelset.builder.folder import Folder
from reelset.builder.pack.checks import check_packing, check_split_column
from reelset.builder.pack.curation import Curation, Decision
from reelset.builder.pack.inbox import Removal, note_files, read_note
from reelset.builder.pack.layout import Layout
from reelset.builder.pack.settings import PackSettings
from reelset.builder.pack.shard import ShardJob
from reelset.builder.pack.videos import Turnover, turn_over
from reelset.builder.progress import Progress, silent
from reelset.builder.recipe import Recipe
from reelset.builder.runner.files import names, sync
from reelset.loaders.columns import COLUMNS
from reelset.loaders.manifest import SOURCES_TABLE, ConfigInfo, Manifest
from reelset.loaders.schema import SOURCES

# A round's shards exist beside what they replace until it commits, so its size bounds the extra disk and memory.
ROUND_SHARDS = 128
ROUND_SOURCES = 100_000

ROUND = "round.json"
TASKS = "tasks.json"  # the extraction tasks that a round packed; kept for good
LEDGER_ROWS = "ledger.parquet"


class Round(BaseModel):
    manifest: Manifest  # as it will be, but for the shards that the jobs write
    jobs: list[ShardJob]
    spent: list[str]  # notes and removals, relative to the work folder


def unpacked_tasks(folder: Folder) -> list[str]:
    packed: set[str] = set()
    for number in names(folder.rounds):
        if (tasks := folder.rounds / number / "done" / "plan" / TASKS).exists():
            packed.update(json.loads(tasks.read_bytes()))
    return [task for task in names(folder.extract / "done") if task not in packed]


def has_work(folder: Folder) -> bool:
    noted = any(names(folder.notes / shard) for shard in names(folder.notes))
    return noted or bool(names(folder.removals) or unpacked_tasks(folder))


def plan_round(folder: Folder, recipe: Recipe | None, draft: Path, progress: Progress = silent) -> None:
    """Write the round, and the tables that it will commit, into `draft`."""
    recipe = recipe or folder.recipe() or Recipe()
    check_packing(folder, recipe)
    manifest, sources = _current(folder, recipe)
    removals = [folder.removals / name for name in names(folder.removals)]
    reasons = _record_removals(manifest, removals)
    if reasons:
        Examples(folder.work).forget(reasons)
    tasks, outcomes = _take_tasks(folder, recipe.pack)
    layout = Layout(manifest, recipe.pack.shard_mb * 1e6)
    if outcomes or removals:
        with Store(folder.path) as store:
            rowless = {row["video_id"] for row in store.records(["video_id", "has_rows"]) if not row["has_rows"]}
            packed = pa.chunked_array([*sources["video_id"].chunks, pa.array(rowless, pa.string())])
            turnover = turn_over(folder, manifest, packed, outcomes)
            sources = _take_out(turnover, reasons, sources, layout, store, draft)
            for name, kind in sorted({column for outcome in turnover.added for column in outcome.columns.items()}):
                for info in manifest.configs.values():
                    info.columns.setdefault(name, kind)
            videos = {str(outcome.video_id): outcome for outcome in turnover.added if outcome.parts}
            decisions: dict[str, Decision] = {}
            if videos:
                check_split_column(manifest, recipe.pack.splits)
                decisions = Curation(folder, recipe.pack, store, sources).run(videos, draft, progress)
        # This order spreads each collection over all of the round's shards.
        added = [_place(folder, manifest, layout, videos[id], decisions[id]) for id in sorted(videos, key=_spread)]
        sources = pa.concat_tables([sources, pa.Table.from_pylist([each for each in added if each["shards"]], SOURCES)])
        manifest.sources.videos = len(sources)
        manifest.sources.copies = len(rowless - turnover.gone) + sum(not each.has_rows for each in decisions.values())
    notes = _attach_notes(folder, manifest, layout)

    spent = [str(file.relative_to(folder.shared)) for file in (*removals, *notes)]
    planned = Round(manifest=manifest, jobs=list(layout.jobs.values()), spent=spent)
    (draft / ROUND).write_text(planned.model_dump_json(), encoding="utf-8")
    (draft / TASKS).write_text(json.dumps(tasks))
    pq.write_table(sources, draft / SOURCES_TABLE, compression="zstd")
    if outcomes:
        pq.write_table(as_table(outcomes), draft / LEDGER_ROWS, compression="zstd")
    for file in draft.rglob("*"):
        sync(file)


def _current(folder: Folder, recipe: Recipe) -> tuple[Manifest, pa.Table]:
    settings = recipe.model_dump(mode="json")
    if not folder.is_packed():
        configs = {config: ConfigInfo(columns=COLUMNS[config]) for config in recipe.extract.configs}
        return Manifest(format=recipe.pack.format, recipe=settings, configs=configs), SOURCES.empty_table()
    sources = pq.ParquetFile(folder.path / SOURCES_TABLE).read().cast(SOURCES)
    return folder.manifest().model_copy(update={"recipe": settings}), sources


def _record_removals(manifest: Manifest, files: list[Path]) -> dict[str, str]:
    """Return the reason under which each video's rows are counted."""
    reasons: dict[str, str] = {}
    for removal in (Removal.model_validate_json(file.read_bytes()) for file in files):
        reasons |= dict.fromkeys(removal.videos, "in a benchmark" if removal.benchmark else "removed")
        if removal.benchmark:
            earlier = manifest.decontaminated.get(removal.benchmark, 0)
            manifest.decontaminated[removal.benchmark] = earlier + len({*removal.videos} - {*manifest.removed})
    manifest.removed = sorted({*manifest.removed, *reasons})
    return reasons


def _take_tasks(folder: Folder, settings: PackSettings) -> tuple[list[str], list[Outcome]]:
    """Where a round ends decides which copy stays. So it depends on the rows alone, not on how parts divide them."""
    tasks: list[str] = []
    outcomes: list[Outcome] = []
    size = 0
    for task in unpacked_tasks(folder):
        if settings.duplicates.by == "embeddings" and not is_embedded(folder, task):
            break
        tasks.append(task)
        for outcome in read_outcomes(folder.extract / "done" / task / OUTCOMES):
            outcome.parts = [f"{task}/{part}" for part in outcome.parts]
            indexes = (read_index(folder.parts / part) for part in outcome.parts)
            size += sum(media_size(entry) for index in indexes for entries in index.values() for entry in entries)
            outcomes.append(outcome)
        if size >= ROUND_SHARDS * max(settings.shard_mb, 100) * 1e6 or len(outcomes) >= ROUND_SOURCES:
            break
    return tasks, outcomes


def _take_out(
    turnover: Turnover, reasons: dict[str, str], sources: pa.Table, layout: Layout, store: Store, draft: Path
) -> pa.Table:
    """Plan to drop the rows and signatures of the videos that go, and return the sources that stay."""
    is_gone = pc.is_in(sources["video_id"], pa.array(turnover.gone, pa.string()))
    for video in sources.filter(is_gone).to_pylist():
        for path in video["shards"]:
            layout.rewrite(path).drop[video["video_id"]] = reasons.get(video["video_id"])
    files = {store.places[id][0] for id in turnover.gone if id in store.places}
    store.write_part(draft, files, lambda row: row["video_id"] not in turnover.gone)
    return sources.filter(pc.invert(is_gone))


def _spread(video_id: str) -> int:
    return xxh3_64_intdigest(video_id.encode())


def _place(
    folder: Folder, manifest: Manifest, layout: Layout, outcome: Outcome, decision: Decision
) -> dict[str, object]:
    """Give a video's rows their shards, count those that get none, and return its row of the sources table."""
    shards: set[str] = set()
    for part in outcome.parts:
        index = read_index(folder.parts / part)
        for config in (config for config in manifest.configs if config in index):
            kept = {
                at: entry for at, entry in enumerate(index[config]) if (config, entry["id"]) not in decision.dropped
            }
            shards.update(layout.place(config, decision.split, part, outcome.source, kept))
    for (config, reason), rows in Counter((key[0], reason) for key, reason in decision.dropped.items()).items():
        for counts in (manifest.configs[config].dropped, outcome.dropped.setdefault(config, {})):
            counts[reason] = counts.get(reason, 0) + rows
    return vars(outcome) | {"split": decision.split, "shards": sorted(shards)}


def _attach_notes(folder: Folder, manifest: Manifest, layout: Layout) -> list[Path]:
    shards = {Path(shard.path).stem: shard for shard in manifest.shards}
    spent: list[Path] = []
    for name in names(folder.notes):
        files = note_files(folder, name)
        if (shard := shards.get(name)) and files:  # the notes of a shard that is gone are simply spent
            if len(layout.jobs) >= ROUND_SHARDS and shard.path not in layout.jobs:
                continue
            layout.rewrite(shard.path).notes = [str(file.relative_to(folder.shared)) for file in files]
            for note in map(read_note, files):
                manifest.configs[shard.config].columns.setdefault(note.column, note.type)
                manifest.annotators[note.annotator.signature] = note.annotator
        spent += files
    return spent
