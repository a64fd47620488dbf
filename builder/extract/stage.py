"""Extraction for one rank: lease tasks, hand their sources to workers, and commit what became of them."""

import os
import time
from collections import deque
from dataclasses import dataclass

from reelset.builder.extract.outcome import OUTCOMES, Outcome, read_outcomes
from reelset.builder.extract.pool import Job, Pool
from reelset.builder.folder import Folder
from reelset.builder.progress import Progress
from reelset.builder.recipe import Recipe
from reelset.builder.runner.board import POLL_SECONDS, Board
from reelset.builder.runner.files import names, sync
from reelset.builder.runner.rank import Rank
from reelset.builder.sources.plans import Plans

_RECOUNT_SECONDS = 10


@dataclass
class _Task:
    outcomes: dict[int, Outcome]
    size: int


def open_tasks(folder: Folder) -> dict[str, int]:
    """The tasks that are not done, with their bytes."""
    done = set(names(folder.extract / "done"))
    return {task: size for task, size in Plans(folder).tasks().items() if task not in done}


def journalled(folder: Folder, task: str) -> dict[int, Outcome]:
    """The sources that earlier holders of an unfinished task got through."""
    journals = [folder.parts / task / name for name in names(folder.parts / task) if name.endswith(".journal")]
    return {outcome.index: outcome for journal in journals for outcome in read_outcomes(journal)}


def extract(folder: Folder, rank: Rank, recipe: Recipe, workers: int, progress: Progress) -> None:
    """Return when every planned source has an outcome, whichever rank gave it."""
    if tasks := open_tasks(folder):
        with Pool(workers, recipe.extract, recipe.limits) as pool:
            _Extraction(folder, rank, pool, tasks).run(progress)


class _Extraction:
    def __init__(self, folder: Folder, rank: Rank, pool: Pool, tasks: dict[str, int]) -> None:
        self._folder, self._rank, self._pool, self._sizes = folder, rank, pool, tasks
        self._board, self._plans = Board(folder.extract, rank), Plans(folder)
        self._claims = self._board.claims(tasks)
        self._held: dict[str, _Task] = {}
        self._queue: deque[Job] = deque()
        self._done_bytes = 0

    def run(self, progress: Progress) -> None:
        total, recount = sum(self._sizes.values()), time.monotonic() + _RECOUNT_SECONDS
        while self._fill() or self._pool.jobs:
            running = sum(job.share * job.outcome.size for job in self._pool.jobs)
            progress("extract", self._done_bytes + running, total, "B")
            for job, error in self._pool.finished(POLL_SECONDS):
                self._record(job, error)
            if time.monotonic() > recount:  # other ranks' work counts too
                own = sum(outcome.size for task in self._held.values() for outcome in task.outcomes.values())
                self._done_bytes = own + sum(self._sizes.get(task, 0) for task in self._board.done())
                recount = time.monotonic() + _RECOUNT_SECONDS
        progress("extract", total, total, "B")

    def _fill(self) -> bool:
        """Give each idle worker a source. False once no more will come."""
        while self._pool.has_room:
            if self._queue:
                self._pool.start(self._queue.popleft())
            elif task := next(self._claims, ""):
                self._take(task)
            else:
                return task is None
        return True

    def _take(self, task: str) -> None:
        parts = self._folder.parts / task
        parts.mkdir(parents=True, exist_ok=True)
        sources, outcomes = self._plans.sources(task), journalled(self._folder, task)
        self._held[task] = _Task(outcomes, len(sources))
        self._done_bytes += sum(outcome.size for outcome in outcomes.values())
        self._queue += (Job(task, os.fsdecode(path), new, parts) for path, new in sources if new.index not in outcomes)
        self._commit_if_whole(task)

    def _record(self, job: Job, error: OSError | None) -> None:
        if self._board.result(job.task).exists():  # we were taken for dead, and another rank has done the task
            self._queue = deque(other for other in self._queue if other.task != job.task)
            self._held.pop(job.task, None)
            return
        if error:
            raise error
        self._held[job.task].outcomes[job.outcome.index] = job.outcome
        self._done_bytes += job.outcome.size
        if not self._commit_if_whole(job.task):
            with (job.folder / f"{self._rank.name}.journal").open("a") as journal:
                journal.write(job.outcome.line())

    def _commit_if_whole(self, task: str) -> bool:
        held = self._held[task]
        if len(held.outcomes) < held.size:
            return False
        draft = self._rank.draft()
        (draft / OUTCOMES).write_text("".join(outcome.line() for _, outcome in sorted(held.outcomes.items())))
        sync(draft / OUTCOMES)
        self._board.commit(task, draft)
        del self._held[task]
        return True
