"""Planning one round of packing from everything that waits in the work folder."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import BaseModel

from reelset.builder.extract.ledger import as_table
from reelset.builder.extract.outcome import OUTCOMES, Outcome, read_outcomes
from reelset.builder.extract.parts import read_index
from reelset.builder.folder import Folder
from reelset.builder.pack.inbox import note_files, read_note
from reelset.builder.pack.layout import Layout
from reelset.builder.pack.shard import ShardJob
from reelset.builder.pack.videos import turn_over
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
SPLIT = "train"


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


def plan_round(folder: Folder, recipe: Recipe | None, draft: Path) -> None:
    """Write the round, and the tables that it will commit, into `draft`."""
    recipe = recipe or folder.recipe() or Recipe()
    manifest, sources = _current(folder, recipe)
    removals = [folder.removals / name for name in names(folder.removals)]
    manifest.removed = sorted({*manifest.removed, *(id for file in removals for id in json.loads(file.read_bytes()))})
    shard_bytes = recipe.pack.shard_mb * 1e6
    tasks, outcomes = _take_tasks(folder, ROUND_SHARDS * max(shard_bytes, 1e8))
    turnover = turn_over(folder, manifest, sources["video_id"], outcomes)

    layout = Layout(manifest, shard_bytes)
    is_gone = pc.is_in(sources["video_id"], pa.array(turnover.gone, pa.string()))
    for video in sources.filter(is_gone).to_pylist():
        for path in video["shards"]:
            layout.rewrite(path).drop.add(video["video_id"])
    # Ids are hashes, so this order spreads each collection over all of the round's shards.
    added = [
        _place(folder, layout, outcome) for outcome in sorted(turnover.added, key=lambda each: each.video_id or "")
    ]
    for name, kind in sorted({column for outcome in turnover.added for column in outcome.columns.items()}):
        for info in manifest.configs.values():
            info.columns.setdefault(name, kind)
    new_sources = pa.Table.from_pylist([video for video in added if video["shards"]], SOURCES)
    sources = pa.concat_tables([sources.filter(pc.invert(is_gone)), new_sources])
    manifest.sources.videos = len(sources)
    notes = _attach_notes(folder, manifest, layout)

    spent = [str(file.relative_to(folder.work)) for file in (*removals, *notes)]
    planned = Round(manifest=manifest, jobs=list(layout.jobs.values()), spent=spent)
    (draft / ROUND).write_text(planned.model_dump_json(), encoding="utf-8")
    (draft / TASKS).write_text(json.dumps(tasks))
    pq.write_table(sources, draft / SOURCES_TABLE, compression="zstd")
    if outcomes:
        pq.write_table(as_table(outcomes), draft / LEDGER_ROWS, compression="zstd")
    for file in draft.iterdir():
        sync(file)


def _current(folder: Folder, recipe: Recipe) -> tuple[Manifest, pa.Table]:
    settings = recipe.model_dump(mode="json")
    if not folder.is_packed():
        configs = {config: ConfigInfo(columns=COLUMNS[config]) for config in recipe.extract.configs}
        return Manifest(format=recipe.pack.format, recipe=settings, configs=configs), SOURCES.empty_table()
    sources = pq.ParquetFile(folder.path / SOURCES_TABLE).read().cast(SOURCES)
    return folder.manifest().model_copy(update={"recipe": settings}), sources


def _take_tasks(folder: Folder, max_bytes: float) -> tuple[list[str], list[Outcome]]:
    tasks: list[str] = []
    outcomes: list[Outcome] = []
    size = 0
    for task in unpacked_tasks(folder):
        tasks.append(task)
        for outcome in read_outcomes(folder.extract / "done" / task / OUTCOMES):
            outcome.parts = [f"{task}/{part}" for part in outcome.parts]
            size += sum((folder.parts / part).stat().st_size for part in outcome.parts)
            outcomes.append(outcome)
        if size >= max_bytes or len(outcomes) >= ROUND_SOURCES:
            break
    return tasks, outcomes


def _place(folder: Folder, layout: Layout, outcome: Outcome) -> dict[str, object]:
    """Give a video's rows their shards, and return its row of the sources table."""
    shards = {
        path
        for part in outcome.parts
        for config, entries in read_index(folder.parts / part).items()
        if config in COLUMNS
        for path in layout.place(config, SPLIT, part, outcome.source, entries)
    }
    return vars(outcome) | {"split": SPLIT, "shards": sorted(shards)}


def _attach_notes(folder: Folder, manifest: Manifest, layout: Layout) -> list[Path]:
    shards = {Path(shard.path).stem: shard for shard in manifest.shards}
    spent: list[Path] = []
    for name in names(folder.notes):
        files = note_files(folder, name)
        if (shard := shards.get(name)) and files:  # the notes of a shard that is gone are simply spent
            if len(layout.jobs) >= ROUND_SHARDS and shard.path not in layout.jobs:
                continue
            layout.rewrite(shard.path).notes = [str(file.relative_to(folder.work)) for file in files]
            for note in map(read_note, files):
                manifest.configs[shard.config].columns.setdefault(note.column, note.type)
                manifest.annotators[note.annotator.signature] = note.annotator
        spent += files
    return spent
