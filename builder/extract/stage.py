"""Extraction for one rank: lease tasks, fetch their sources, hand them to workers, and commit what became of them."""

import os
import time
from collections import deque
from dataclasses import dataclass

from reelset.builder.extract.identical import Sizes
from reelset.builder.extract.outcome import OUTCOMES, Outcome, SourceError, read_outcomes
from reelset.builder.extract.pool import Job, Workers
from reelset.builder.fetch.stopping import Watch
from reelset.builder.folder import Folder
from reelset.builder.progress import Progress
from reelset.builder.recipe import Recipe
from reelset.builder.runner.board import POLL_SECONDS, Board
from reelset.builder.runner.files import names, remove, send, sync
from reelset.builder.runner.rank import Rank
from reelset.builder.sources.plans import Plans
from reelset.builder.sources.rows import Kind
from reelset.builder.sources.supply import Supply
lazy from reelset.builder.fetch.fetcher import Fetcher

_RECOUNT_SECONDS = 10


@dataclass
class _Task:
    outcomes: dict[int, Outcome]
    size: int


def open_tasks(folder: Folder) -> dict[str, int]:
    """The tasks that are not done, with their weights."""
    done = set(names(folder.extract / "done"))
    return {task: size for task, size in Plans(folder).tasks().items() if task not in done}


def journalled(folder: Folder, task: str) -> dict[int, Outcome]:
    """The sources that earlier holders of an unfinished task got through."""
    journals = [folder.parts / task / name for name in names(folder.parts / task) if name.endswith(".journal")]
    return {outcome.index: outcome for journal in journals for outcome in read_outcomes(journal)}


def work_through(
    folder: Folder, rank: Rank, recipe: Recipe, pool: Workers, supply: Supply, progress: Progress
) -> str | None:
    """Return when every planned source has an outcome, whichever rank gave it, or with the reason to stop early."""
    if not (tasks := open_tasks(folder)):
        return None
    work = _Work(folder, rank, recipe, pool, supply, tasks)
    try:
        return work.run(progress)
    finally:
        if work.fetcher:
            work.fetcher.close()


class _Work:
    def __init__(
        self, folder: Folder, rank: Rank, recipe: Recipe, pool: Workers, supply: Supply, tasks: dict[str, int]
    ) -> None:
        self.fetcher: Fetcher | None = None
        self._folder, self._rank, self._recipe, self._pool, self._supply = folder, rank, recipe, pool, supply
        self._board, self._plans, self._weights = Board(folder.extract, rank), Plans(folder), tasks
        self._by_bytes, self._types = self._plans.has_sizes(), self._plans.columns()
        self._claims = self._board.claims(tasks)
        self._held: dict[str, _Task] = {}
        self._waiting: deque[Job] = deque()
        self._ready: deque[Job] = deque()  # their files are at hand
        self._sizes, self._total = Sizes(), sum(tasks.values())
        self._watch, self._done = Watch(recipe.download.stop_after), 0
        self._stopped: str | None = None

    def run(self, progress: Progress) -> str | None:
        total, recount = self._total, time.monotonic() + _RECOUNT_SECONDS
        unit = "B" if self._by_bytes else "sources"
        while self._fill() or self._pool.jobs or (self._fetching and not self._stopped):
            running = sum(job.share * self._weight(job.outcome) for job in self._pool.jobs)
            progress(self._pool.stage, self._done + running, total, unit)
            wake = [self.fetcher.wake] if self.fetcher and not self._stopped else []
            ended = list(self._pool.finished(POLL_SECONDS, wake))
            if ended and not any(error or job.outcome.cause for job, error in ended):
                self._fill()  # so that no worker waits for the disk
            for job, error in ended:
                self._record(job, error)
            for job, error in self.fetcher.finished() if self.fetcher and not self._stopped else ():
                if error or job.outcome.cause:
                    self._record(job, error)
                else:
                    self._ready.append(job)
            if time.monotonic() > recount:  # other ranks' work counts too
                own = sum(self._weight(each) for task in self._held.values() for each in task.outcomes.values())
                self._done = own + sum(self._weights.get(task, 0) for task in self._board.done())
                recount = time.monotonic() + _RECOUNT_SECONDS
        if self._stopped and not self._board.done().issuperset(self._weights):
            for task in self._held:
                self._board.release(task)
            return self._stopped
        progress(self._pool.stage, total, total, unit)
        return None

    @property
    def _fetching(self) -> int:
        return self.fetcher.running if self.fetcher else 0

    def _weight(self, outcome: Outcome) -> int:
        return outcome.size if self._by_bytes else 1

    def _fill(self) -> bool:
        """Give each idle worker and connection a source. False once no more will come."""
        while True:
            if self._ready and self._pool.has_room:
                job = self._ready.popleft()
                job.portion = self._weight(job.outcome) / max(1, self._total - self._done)
                if not self._sizes.holds_back(job):
                    self._pool.start(job)
            elif self._stopped:
                return bool(self._ready)
            elif not self._wants_more():
                return True
            elif self._waiting:
                self._begin(self._waiting.popleft())
            elif task := next(self._claims, ""):
                self._take(task)
            else:
                return task is None or bool(self._ready)

    def _wants_more(self) -> bool:
        """Downloads run ahead of the workers by a bounded number of files, and of bytes that have arrived."""
        if not self.fetcher:
            return self._pool.has_room
        settings = self._recipe.download
        waiting = [*self._ready, *self._sizes.held]
        arrived = sum(os.path.getsize(job.path) for job in waiting if job.scratch)
        return self._fetching + len(waiting) < settings.connections and arrived < settings.waiting_mb * 1e6

    def _begin(self, job: Job) -> None:
        try:
            self._supply.prepare(job, self._recipe.download)
        except SourceError as error:
            job.outcome.fail(error)
            return self._record(job, None)
        if job.kind < Kind.URL:
            return self._ready.append(job)
        if not self.fetcher:
            self._pool.warm_up()
            self.fetcher = Fetcher(self._folder.work, self._rank, self._recipe, self._supply.access)
        self.fetcher.start(job)

    def _take(self, task: str) -> None:
        parts = self._folder.work / self._folder.parts.name / task
        parts.mkdir(parents=True, exist_ok=True)
        sources, outcomes = self._plans.sources(task), journalled(self._folder, task)
        self._held[task] = _Task(outcomes, len(sources))
        self._done += sum(map(self._weight, outcomes.values()))
        self._waiting += (
            Job.of(task, row, new, parts, self._types) for row, new in sources if new.index not in outcomes
        )
        self._commit_if_whole(task)

    def _record(self, job: Job, error: OSError | None) -> None:
        self._ready.extendleft(reversed(self._sizes.ended(job)))
        if job.scratch:
            remove(job.scratch)
        if self._board.result(job.task).exists():  # we were taken for dead, and another rank has done the task
            self._waiting = deque(other for other in self._waiting if other.task != job.task)
            self._held.pop(job.task, None)
            return
        if error:
            raise error
        if Kind.URL <= job.kind <= Kind.STORED:
            self._stopped = self._stopped or self._watch.verdict(job.outcome)
        self._held[job.task].outcomes[job.outcome.index] = job.outcome
        self._done += self._weight(job.outcome)
        if self._folder.is_remote:
            self._hand_in(job)
        elif self._pool.stage != "download":  # there, a part is the kept file, which lies elsewhere
            for part in job.outcome.parts:
                sync(job.folder / part)
        if not (self._commit_if_whole(job.task) or self._folder.is_remote):
            with (job.folder / f"{self._rank.name}.journal").open("a") as journal:
                journal.write(job.outcome.line())

    def _hand_in(self, job: Job) -> None:
        """Move a source's parts to the store. Nothing can be appended there, so it gets a journal of its own."""
        index, target = job.outcome.index, self._folder.parts / job.task
        for part in job.outcome.parts:
            send(job.folder / part, target / part)
        (target / f"{self._rank.name}.{index}.journal").write_bytes(job.outcome.line().encode())
        (job.folder / f"{index}.checkpoint").unlink(missing_ok=True)  # before the parts that it names
        for file in job.folder.glob(f"{index}.*"):
            file.unlink(missing_ok=True)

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
