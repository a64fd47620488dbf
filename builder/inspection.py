"""Looking at a dataset folder without changing it: how far it is, and whether it is whole."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import yaml
from pydantic import BaseModel, computed_field
from xxhash import xxh3_64_intdigest

from reelset.builder.extract.ledger import latest, read_ledger
from reelset.builder.extract.outcome import OUTCOMES, Outcome, read_outcomes
from reelset.builder.extract.stage import journalled, open_tasks
from reelset.builder.folder import Folder
from reelset.builder.pack.plan import has_work, unpacked_tasks
from reelset.builder.pack.stage import unfinished_round
from reelset.builder.progress import Progress, silent
from reelset.builder.runner.files import names
from reelset.builder.runner.launch import cores
from reelset.builder.sources.plans import Known, Plans
from reelset.cards import render_card
from reelset.loaders.formats import shard_format
from reelset.loaders.manifest import CARD, SOURCES_TABLE, Manifest, Shard, sha256, shard_glob

EXAMPLES = 20


class Problem(BaseModel):
    source: str
    collection: str
    cause: str
    detail: str


class Status(BaseModel):
    finished: bool  # nothing is left to extract or pack
    sources: int
    waiting: int
    failed: dict[str, int]  # by cause
    damaged: int  # built, but with stretches left out
    problems: list[Problem]  # the failed and the damaged sources
    videos: int = 0
    duplicates: int = 0
    copies: int = 0
    empty: int = 0
    removed: int = 0  # by takedown or decontamination
    shards: int = 0
    bytes: int = 0
    rows: dict[str, int] = {}
    dropped: dict[str, dict[str, int]] = {}
    uncaptioned: dict[str, int] = {}  # only configs that have such rows


class Verification(BaseModel):
    shards: int
    rows: int
    problems: list[str]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        return not self.problems


def all_outcomes(folder: Folder, columns: list[str]) -> pa.Table:
    """The last outcome of every source that has one, packed or not."""
    more: list[Outcome] = []
    for task in names(folder.parts):
        if not (folder.extract / "done" / task).exists():
            more += journalled(folder, task).values()
    for task in unpacked_tasks(folder):
        more += read_outcomes(folder.extract / "done" / task / OUTCOMES)
    return latest(read_ledger(folder.ledger, columns, more))


def status(path: str | Path, examples: int | None = EXAMPLES) -> Status:
    """Progress, rows and failures, also while a build runs. `examples` bounds the problems listed for each cause."""
    folder = Folder(path)
    if folder.recipe() is None:
        folder.manifest()  # raises, with the reason
    known = Known(Plans(folder))
    outcomes = all_outcomes(folder, ["cause"])
    settled = int((known.plan_of(outcomes["key"].to_numpy()) == outcomes["plan"].to_numpy()).sum())
    problems = _problems(folder)
    counts = Counter({each["values"]: each["counts"] for each in pc.value_counts(problems["cause"]).to_pylist()})
    shown = [problems.filter(pc.field("cause") == cause).slice(0, examples) for cause in sorted(counts)]
    found = Status(
        finished=folder.is_packed() and not (open_tasks(folder) or has_work(folder) or unfinished_round(folder)),
        sources=len(known.keys) - 1,
        waiting=len(known.keys) - 1 - settled,
        damaged=counts.pop("partly damaged", 0),
        failed=dict(counts.most_common()),
        problems=[Problem(**row) for table in shown for row in table.to_pylist()],
    )
    if folder.is_packed():
        _add_dataset(found, folder.manifest())
    return found


def _problems(folder: Folder) -> pa.Table:
    table = all_outcomes(folder, ["source", "collection", "cause", "detail"])
    table = table.filter(pc.is_valid(table["detail"]))
    return table.drop_columns("cause").append_column("cause", pc.fill_null(table["cause"], "partly damaged"))


def _add_dataset(found: Status, manifest: Manifest) -> None:
    found.videos, found.duplicates = manifest.sources.videos, manifest.sources.duplicates
    found.copies, found.empty = manifest.sources.copies, manifest.sources.empty
    found.removed = len(manifest.removed)
    found.shards, found.bytes = len(manifest.shards), sum(shard.bytes for shard in manifest.shards)
    if not found.sources:  # the work state is gone
        found.failed = manifest.sources.failed
        rowless = found.duplicates + found.copies + found.empty + found.removed
        found.sources = found.videos + rowless + sum(found.failed.values())
    for config, info in manifest.configs.items():
        found.rows[config], found.dropped[config] = manifest.rows(config), info.dropped
        captioned = sum(shard.filled["text"].rows for shard in manifest.shards_of(config) if "text" in shard.filled)
        if captioned < found.rows[config]:
            found.uncaptioned[config] = found.rows[config] - captioned


def verify(path: str | Path, progress: Progress = silent) -> Verification:
    """Check every shard, the sources table and the card against the manifest."""
    folder = Folder(path)
    manifest = folder.manifest()
    problems = ["Packing was interrupted. Run the last command again."] if unfinished_round(folder) else []
    try:
        videos = pq.ParquetFile(folder.path / SOURCES_TABLE).read(["video_id"])["video_id"]
    except (OSError, pa.ArrowException) as error:
        problems.append(f"{SOURCES_TABLE} cannot be read: {error}")
    else:
        if len(videos) != manifest.sources.videos:
            problems.append(f"{SOURCES_TABLE} lists {len(videos)} videos, not {manifest.sources.videos}.")
        problems += _card_problems(folder, manifest)

    ids: dict[str, list[np.ndarray]] = {config: [] for config in manifest.configs_with_rows()}
    with ThreadPoolExecutor(cores()) as pool:
        checks = pool.map(lambda shard: _check_shard(folder, manifest, shard), manifest.shards)
        for done, (shard, (problem, hashes)) in enumerate(zip(manifest.shards, checks, strict=True), 1):
            problems += [f"{shard.path} {problem}."] if problem else []
            ids[shard.config].append(hashes)
            progress("verify", done, len(manifest.shards), "shards")
    listed = {shard.path for shard in manifest.shards}
    suffix = shard_format(manifest.format).SUFFIX
    for config, own in ids.items():
        if repeats := sum(map(len, own)) - len(np.unique(np.concatenate(own))):
            problems.append(f"{config} has {repeats} rows whose id is not unique.")
        for file in sorted(folder.path.glob(shard_glob(config, "*", suffix))):
            if (name := file.relative_to(folder.path).as_posix()) not in listed:
                problems.append(f"{name} is not in the manifest, but readers would load it.")
    for name, digest in manifest.assets.items():
        if not (folder.path / name).is_file() or sha256(folder.path / name) != digest:
            problems.append(f"{name} is missing or differs from the manifest.")
    return Verification(shards=len(listed), rows=sum(shard.rows for shard in manifest.shards), problems=problems)


def _check_shard(folder: Folder, manifest: Manifest, shard: Shard) -> tuple[str | None, np.ndarray]:
    """What is wrong with a shard, and the hashes of its ids."""
    path, none = folder.path / shard.path, np.empty(0, np.uint64)
    if not path.is_file():
        return "is missing", none
    if (size := path.stat().st_size) != shard.bytes:
        return f"has {size} bytes, not {shard.bytes}", none
    if sha256(path) != shard.sha256:
        return "has another SHA-256 than the manifest gives", none
    rows = shard_format(manifest.format).read(path, ["id"])
    hashes = np.fromiter((xxh3_64_intdigest(row["id"].encode()) for row in rows), np.uint64)
    return None if len(hashes) == shard.rows else f"has {len(hashes)} rows, not {shard.rows}", hashes


def _card_problems(folder: Folder, manifest: Manifest) -> list[str]:
    def declared(card: str) -> list[object]:
        metadata = yaml.safe_load(card.split("\n---", 1)[0])
        return [metadata.get(key) for key in ("configs", "dataset_info")]

    try:
        if declared((folder.path / CARD).read_text(encoding="utf-8")) == declared(
            render_card(manifest, folder.path / SOURCES_TABLE)
        ):
            return []
    except (OSError, ValueError, AttributeError, yaml.YAMLError) as error:
        return [f"{CARD} cannot be read: {error}"]
    return [f"{CARD} declares other configs, columns or sizes than the manifest."]
