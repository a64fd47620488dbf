"""Packing in rounds. A round is planned once, its shards are written by any rank, and then it is committed.

Everything is staged in the work folder first, and the commit is only renames out of there. So it can be
repeated after a crash, and a rank that wakes up late finds nothing left to rename.
"""

import json
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from reelset.builder.duplicates.embedding import embed, embeddings_of
from reelset.builder.duplicates.store import SIGNATURES
from reelset.builder.folder import Folder
from reelset.builder.pack.checks import check_packing
from reelset.builder.pack.plan import LEDGER_ROWS, ROUND, TASKS, Round, has_work, plan_round, unpacked_tasks
from reelset.builder.pack.shard import Written, write_shard
from reelset.builder.progress import Progress, silent
from reelset.builder.recipe import Recipe
from reelset.builder.runner.board import Board
from reelset.builder.runner.files import names, remove, sync
from reelset.builder.runner.launch import cores
from reelset.builder.runner.rank import Rank
from reelset.cards import render_card
from reelset.loaders.errors import ReelsetError
from reelset.loaders.manifest import CARD, MANIFEST, SOURCES_TABLE, Manifest

INTERIM_CARD = "interim.md"
SHARD, SHARD_FACTS = "shard", "shard.json"


def pack(folder: Folder, rank: Rank, recipe: Recipe | None = None, progress: Progress = silent) -> Manifest:
    """Pack all finished extraction tasks, notes and removals, and record `recipe` if one is given."""
    recipe = recipe and recipe.model_copy(update={"caption": recipe.caption.public()})  # no server, path or trust
    while True:
        rounds = names(folder.rounds)
        if unfinished_round(folder):
            number = rounds[-1]
        elif has_work(folder) or not folder.is_packed() or (recipe and recipe != folder.recipe()):
            number = f"{len(rounds):06d}"
            chosen = recipe or folder.recipe() or Recipe()
            check_packing(folder, chosen)  # before a round is opened, which would leave the folder unfinished
            if chosen.pack.duplicates.by == "embeddings":
                embed(folder, rank, unpacked_tasks(folder), chosen.pack.duplicates.model, progress)
        else:
            return folder.manifest()
        if _Packing(folder, rank, number).run(recipe, progress):
            recipe = None  # recorded once, or two commands with different recipes would take turns for ever


def unfinished_round(folder: Folder) -> bool:
    return any(not (folder.rounds / last / "done" / "clean").exists() for last in names(folder.rounds)[-1:])


def check_settled(folder: Folder, out: Path) -> Manifest:
    """The manifest of a dataset that another, in `out`, can be made from."""
    manifest = folder.manifest()
    if unfinished_round(folder) or has_work(folder):
        raise ReelsetError(f"{folder.path} has changes that are not packed yet. Finish the command that made them.")
    if out.resolve().is_relative_to(folder.path.resolve()):
        raise ReelsetError(f"{out} lies in the dataset itself. Name a new folder outside it.")
    return manifest


def check_present(folder: Folder, paths: Iterable[str]) -> None:
    for path in paths:
        if not (folder.path / path).is_file():
            raise ReelsetError(f"{folder.path / path} is missing. Restore it from a copy, then run this again.")


class _Packing:
    def __init__(self, folder: Folder, rank: Rank, number: str) -> None:
        self._folder, self._number = folder, number
        self._board = Board(folder.rounds / number, rank)
        self._plan, self._card = self._board.result("plan"), self._board.result("card")

    def run(self, recipe: Recipe | None, progress: Progress) -> bool:
        """Help the round to its end, and say whether it recorded the recipe."""
        board = self._board
        board.run(["plan"], lambda _, draft: plan_round(self._folder, recipe, draft, progress))
        try:
            self._round = Round.model_validate_json((self._plan / ROUND).read_bytes())
        except FileNotFoundError:  # others have finished it meanwhile
            board.run(["clean"], lambda *_: None)
            return False
        jobs = {Path(job.path).stem: job for job in self._round.jobs}

        def write(task: str, draft: Path) -> None:
            written = write_shard(self._folder, self._round.manifest, jobs[task], draft / SHARD)
            (draft / SHARD_FACTS).write_text(written.model_dump_json())
            sync(draft / SHARD_FACTS)
            progress("pack", len(board.done() & jobs.keys()) + 1, len(jobs), "shards")

        board.run(jobs, write, threads=min(cores(), 8))
        if jobs:
            progress("pack", len(jobs), len(jobs), "shards")
        board.run(["card"], lambda _, draft: self._describe(draft))
        board.run(["commit"], lambda *_: self._commit())
        board.run(["clean"], lambda *_: self._clean())
        return recipe is None or self._round.manifest.recipe == recipe.model_dump(mode="json")

    def _written(self) -> list[Written]:
        results = (self._board.result(Path(job.path).stem) for job in self._round.jobs)
        return [Written.model_validate_json((result / SHARD_FACTS).read_bytes()) for result in results]

    def _describe(self, draft: Path) -> None:
        manifest = self._round.manifest.model_copy(deep=True)
        shards = {shard.path: shard for shard in manifest.shards}
        for written in self._written():
            shards[written.shard.path], info = written.shard, manifest.configs[written.shard.config]
            info.dropped = dict(Counter(info.dropped) + Counter(written.dropped))
        manifest.shards = [shard for _, shard in sorted(shards.items()) if shard.rows]
        used = {filled.by for shard in manifest.shards for filled in shard.filled.values()}
        manifest.annotators = {key: annotator for key, annotator in sorted(manifest.annotators.items()) if key in used}
        card = self._folder.path / CARD
        previous = card.read_text(encoding="utf-8") if card.exists() else None
        sources = self._plan / SOURCES_TABLE
        for name, text in {
            MANIFEST: manifest.to_json(),
            INTERIM_CARD: render_card(manifest, sources, previous, settled=False),
            CARD: render_card(manifest, sources, previous),
        }.items():
            (draft / name).write_text(text, encoding="utf-8")
            sync(draft / name)
        (draft / "done").touch()  # the commit moves the rest away, and an empty result could be replaced

    def _commit(self) -> None:
        root = self._folder.path
        move(self._card / INTERIM_CARD, root / CARD)
        for shard in (written.shard for written in self._written()):
            staged = self._board.result(Path(shard.path).stem) / SHARD
            if shard.rows:
                move(staged, root / shard.path)
            elif staged.exists():
                (root / shard.path).unlink(missing_ok=True)
                staged.unlink(missing_ok=True)
        for name in names(self._plan / SIGNATURES):
            move(self._plan / SIGNATURES / name, root / SIGNATURES / name)
        move(self._plan / SOURCES_TABLE, root / SOURCES_TABLE)
        move(self._plan / LEDGER_ROWS, self._folder.ledger / f"{self._number}.parquet")
        move(self._card / MANIFEST, root / MANIFEST)
        move(self._card / CARD, root / CARD)

    def _clean(self) -> None:
        for task in json.loads((self._plan / TASKS).read_bytes()):
            remove(self._folder.parts / task)
            remove(embeddings_of(self._folder, task))
        for name in self._round.spent:
            (self._folder.shared / name).unlink(missing_ok=True)
        (self._plan / ROUND).unlink(missing_ok=True)


def move(staged: Path, target: Path) -> None:
    if staged.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):
            staged.replace(target)
        sync(target.parent)
