"""`rebuild`: the twin's shards again, row for row, with the media that can still be had."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import ValidationError

from reelset.builder.arguments import as_list
from reelset.builder.downloading import newest_outcomes, side_work
from reelset.builder.extract.outcome import Outcome
from reelset.builder.extract.parts import read_index, read_row
from reelset.builder.extract.pool import Pool
from reelset.builder.extract.stage import work_through
from reelset.builder.fetch.settings import Access, DownloadSettings
from reelset.builder.folder import Folder
from reelset.builder.inspection import Problem
from reelset.builder.pack.stage import move
from reelset.builder.progress import Progress, silent
from reelset.builder.rebuilding.twin import Twin
from reelset.builder.recipe import Changes, Recipe
from reelset.builder.runner.board import Board
from reelset.builder.runner.files import names, replacing, sync
from reelset.builder.runner.launch import cores
from reelset.builder.sources.listing import Listing
from reelset.builder.sources.planning import Inputs, plan_retries
from reelset.builder.sources.plans import Known, Plans, add_plan
from reelset.builder.sources.rows import key_of
from reelset.builder.sources.supply import Supply
from reelset.cards import render_card
from reelset.loaders.columns import Row
from reelset.loaders.errors import ReelsetError
from reelset.loaders.formats import shard_format
from reelset.loaders.manifest import CARD, MANIFEST, SOURCES_TABLE, Manifest, Shard, sha256
from reelset.loaders.schema import SOURCES

_SHARD, _FACTS = "shard", "facts.json"


@dataclass
class Rebuilt:
    videos: int
    rebuilt: int  # videos with at least one row
    rows: dict[str, tuple[int, int]]  # made, and wanted
    vanished: dict[str, int]  # videos with missing rows, by cause
    examples: list[Problem]
    report: Path
    stopped: str | None


def rebuild(
    twin: str | Path,
    output: str | Path,
    *,
    sources: Inputs = (),
    configs: Sequence[str] | None = None,
    settings: Changes = (),
    workers: int | None = None,
    retry_failed: bool = False,
    access: Access | None = None,
    progress: Progress = silent,
) -> Rebuilt:
    """Make a dataset from a twin's links and times, with its ids, text and splits. Call it again to resume.

    `sources` are videos at hand, as `build` takes them. They stand in for the twin's videos of the same `source`.
    """
    path, original, access = Path(output).expanduser().absolute(), Twin(twin, as_list(configs)), access or Access()
    folder, recipe = side_work(path, "rebuild"), _recipe(original, settings)
    at_hand = Listing(as_list(sources), None, lambda _: False)
    with at_hand.secrets, folder.rank() as rank:
        folder.start(rank, recipe)
        _bind(folder, original, path)
        if retry_failed:
            plan_retries(folder, rank, recipe.download, access)
        add_plan(folder, rank, Known(Plans(folder)), original.listing(at_hand), {})
        with Pool(workers or cores(), recipe.extract, recipe.limits, "rebuild") as pool:
            stopped = work_through(folder, rank, recipe, pool, Supply(access, at_hand.secrets), progress)
        outcomes = list(newest_outcomes(folder))
        shards = _Shards(original, recipe, folder, path, outcomes)
        board = Board(folder.rounds / str(len(outcomes)), rank)
        shards.write(board, progress)
    return shards.report(board, stopped)


def _recipe(twin: Twin, settings: Changes) -> Recipe:
    """How politely and within which limits we download is not for the twin's author to say."""
    try:
        theirs = Recipe.model_validate(twin.manifest.recipe)
    except ValidationError as error:
        raise ReelsetError(f"This version of reelset cannot read the twin's recipe: {error}") from None
    download = DownloadSettings(short_side=theirs.download.short_side)
    ours = theirs.model_copy(
        update={"download": download, "limits": Recipe().limits, "caption": theirs.caption.public()}
    )
    changed = ours.changed(settings)
    if changed.extract != ours.extract:
        raise ReelsetError("A rebuild keeps the twin's `extract` settings, since its rows must match their text.")
    return changed


def _bind(folder: Folder, twin: Twin, output: Path) -> None:
    shards, bound = json.dumps([shard.sha256 for shard in twin.shards]), folder.work / "twin.json"
    if not bound.exists():
        with replacing(bound) as draft:
            draft.write_text(shards)
    if bound.read_text() != shards:
        raise ReelsetError(f"{output} was rebuilt from another twin, version or choice of configs. Name a new folder.")


class _Shards:
    """A row's media comes from a new part, or else from the shard that an earlier run wrote."""

    def __init__(
        self, twin: Twin, recipe: Recipe, folder: Folder, path: Path, outcomes: list[tuple[str, Outcome]]
    ) -> None:
        self._twin, self._recipe, self._folder, self._path = twin, recipe, folder, path
        self._format = shard_format(recipe.pack.format)
        self._tasks = {Path(shard.path).stem: shard for shard in twin.shards}
        self._last = {outcome.key: outcome for _, outcome in reversed(outcomes)}
        self._parts: defaultdict[str | None, list[Path]] = defaultdict(list)
        for task, outcome in outcomes:
            self._parts[outcome.video_id] += [folder.parts / task / part for part in outcome.parts]
        self._removed = set(Manifest.read(path).removed) if (path / MANIFEST).exists() else set()

    def write(self, board: Board, progress: Progress) -> None:
        def one(task: str, draft: Path) -> None:
            self._write(self._tasks[task], draft)
            progress("pack", len(board.done()) + 1, len(self._tasks), "shards")

        board.run(self._tasks, one)
        board.run(["commit"], lambda *_: self._commit(board))
        for part in (part for parts in self._parts.values() for part in parts):
            part.unlink(missing_ok=True)

    def _write(self, shard: Shard, draft: Path) -> None:
        name, rows = Path(shard.path).with_suffix(self._format.SUFFIX).as_posix(), self._twin.rows(shard)
        made: list[Row] = []
        self._format.write(draft / _SHARD, self._twin.columns(shard.config), self._with_media(shard, name, rows, made))
        counts = {column: sum(row.get(column) is not None for row in made) for column in shard.filled}
        facts = {
            "path": name,
            "rows": len(made),
            "bytes": (draft / _SHARD).stat().st_size,
            "sha256": sha256(draft / _SHARD),
            "seconds": round(sum((row.get("end") or 0) - (row.get("start") or 0) for row in made), 3),
            "filled": {column: {"by": each.by, "rows": counts[column]} for column, each in shard.filled.items()},
        }
        videos = {kind: Counter(row["video_id"] for row in each) for kind, each in (("made", made), ("wanted", rows))}
        (draft / _FACTS).write_text(json.dumps({"shard": shard.model_dump() | facts, **videos}))
        for written in names(draft):
            sync(draft / written)

    def _with_media(self, shard: Shard, name: str, rows: list[Row], made: list[Row]) -> Iterator[Row]:
        @cache
        def entries(video_id: str) -> dict[str, tuple[Path, Row]]:
            parts = (part for part in self._parts.get(video_id, ()) if part.exists())
            return {entry["id"]: (part, entry) for part in parts for entry in read_index(part).get(shard.config, ())}

        earlier = self._format.read(self._path / name) if (self._path / name).exists() else iter(())
        waiting = next(earlier, None)
        for row in rows:
            if waiting and waiting["id"] == row["id"]:
                whole, waiting = waiting, next(earlier, None)
            elif row["video_id"] not in self._removed and (found := entries(row["video_id"]).get(row["id"])):
                whole = row | read_row(*found)
            else:
                continue
            made.append(row)
            yield whole

    def _facts(self, board: Board) -> Iterator[tuple[Path, dict]]:
        return ((board.result(task), json.loads((board.result(task) / _FACTS).read_bytes())) for task in self._tasks)

    def _commit(self, board: Board) -> None:
        shards, holders = [], defaultdict(list)
        for result, facts in self._facts(board):
            if (shard := Shard.model_validate(facts["shard"])).rows:
                shards.append(shard)
                move(result / _SHARD, self._path / shard.path)
                for video_id in facts["made"]:
                    holders[video_id].append(shard.path)
        if not shards:
            return
        twin = self._twin
        videos = twin.sources.filter(pc.is_in(twin.sources["video_id"], pa.array(holders, pa.string())))
        columns = {
            name: videos[name] if name in videos.column_names else pa.nulls(len(videos)) for name in SOURCES.names
        }
        columns["shards"] = pa.array([holders[video_id] for video_id in videos["video_id"].to_pylist()])
        with replacing(self._path / SOURCES_TABLE) as draft:
            pq.write_table(pa.table(columns).cast(SOURCES), draft, compression="zstd")
        infos = {
            name: twin.manifest.configs[name].model_copy(update={"columns": twin.columns(name)})
            for name in twin.configs
        }
        own = {"format": self._recipe.pack.format, "recipe": self._recipe.model_dump(mode="json"), "assets": {}}
        manifest = twin.manifest.model_copy(update=own | {"configs": infos, "shards": shards}, deep=True)
        manifest.sources.videos, manifest.removed = len(videos), sorted({*manifest.removed, *self._removed})
        card = self._path / CARD
        previous = card.read_text(encoding="utf-8") if card.exists() else None
        texts = {MANIFEST: manifest.to_json(), CARD: render_card(manifest, self._path / SOURCES_TABLE, previous)}
        for name, text in texts.items():
            with replacing(self._path / name) as draft:
                draft.write_text(text, encoding="utf-8")

    def report(self, board: Board, stopped: str | None) -> Rebuilt:
        made, wanted, rows = Counter[str](), Counter[str](), Counter[str]()
        for _, facts in self._facts(board):
            made.update(facts["made"])
            wanted.update(facts["wanted"])
            rows[facts["shard"]["config"]] += facts["shard"]["rows"]
        causes, examples, report = Counter[str](), [], self._path / "vanished.jsonl"
        with replacing(report) as draft, draft.open("w", encoding="utf-8") as lines:
            for video_id, missing in sorted((wanted - made).items()):
                if outcome := self._last.get(key_of(video_id.encode())):
                    cause, detail = (
                        outcome.cause or "rows missing",
                        outcome.detail or f"{missing} of its rows are not in it",
                    )
                    problem = Problem(source=outcome.source, collection=outcome.collection, cause=cause, detail=detail)
                    lines.write(json.dumps({"video_id": video_id, "rows": missing} | problem.model_dump()) + "\n")
                    causes[cause] += 1
                    examples += [problem] * (causes[cause] <= 3)
        counts: dict[str, tuple[int, int]] = {
            config: (rows[config], self._twin.manifest.rows(config)) for config in self._twin.configs
        }
        return Rebuilt(len(wanted), len(made), counts, dict(causes.most_common()), examples, report, stopped)
