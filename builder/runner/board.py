"""Named tasks that any number of ranks share.

A lease only saves work: results stay right if two ranks do the same task, because each writes to a
folder of its own and only the first commit counts.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import count
from pathlib import Path

from reelset.builder.runner.files import commit, names, remove
from reelset.builder.runner.rank import Rank

POLL_SECONDS = 0.25


class Board:
    def __init__(self, folder: Path, rank: Rank) -> None:
        self._folder = folder
        self._rank = rank
        self._leases: dict[str, list[Path]] = {}

    def result(self, task: str) -> Path:
        """The folder that holds a task's output once it is done."""
        return self._folder / "done" / task

    def done(self) -> set[str]:
        return set(names(self._folder / "done"))

    def claims(self, tasks: Iterable[str]) -> Iterator[str | None]:
        """Lease tasks one at a time, until every task is done or is ours.

        Yields None while all that is left belongs to living ranks. The caller then waits a little and asks
        again, and so inherits the tasks of a rank that dies.
        """
        done = self.done()
        waiting = [task for task in tasks if task not in done]
        while waiting:
            others = []
            for task in waiting:
                if self.result(task).exists():
                    continue
                if not self._lease(task):
                    others.append(task)
                elif self.result(task).exists():
                    self.release(task)
                else:
                    yield task
            if waiting := others:
                yield None

    def commit(self, task: str, draft: Path) -> None:
        """Make a folder from `Rank.draft` the task's result."""
        if not any(draft.iterdir()):
            (draft / "done").touch()  # a rename would replace an empty folder
        commit(draft, self.result(task))
        self.release(task)

    def run(self, tasks: Iterable[str], work: Callable[[str, Path], None], threads: int = 1) -> None:
        """Return when all tasks are done, by us or by others. `work` writes a task's result into the given folder."""

        def attempt(task: str) -> None:
            draft = self._rank.draft()
            try:
                work(task, draft)
            except FileNotFoundError:
                if not self.result(task).exists():  # otherwise we were paused, and our inputs have been freed
                    raise
            self.commit(task, draft)

        pool = ThreadPoolExecutor(threads)
        running: set[Future[None]] = set()
        try:
            for task in self.claims(tasks):
                if task is None:
                    time.sleep(POLL_SECONDS)
                elif threads == 1:
                    attempt(task)
                else:
                    running.add(pool.submit(attempt, task))
                finished, running = wait(running, None if len(running) >= threads else 0, FIRST_COMPLETED)
                for future in finished:
                    future.result()
            for future in running:
                future.result()
        finally:
            pool.shutdown(cancel_futures=True)

    def _lease(self, task: str) -> bool:
        """Take the first lease of a task that no living rank holds. A dead rank's lease is passed, not replaced."""
        leases = []
        for generation in count():
            leases.append(lease := self._folder / "leases" / f"{task}.{generation}")
            if not (holder := names(lease)):
                draft = self._rank.draft()
                (draft / self._rank.name).touch()
                if won := commit(draft, lease):
                    self._leases[task] = leases
                return won
            if self._rank.is_alive(holder[0]):
                break
        return False

    def release(self, task: str) -> None:
        """Give up a lease, so that others need not wait for this rank to end."""
        for lease in self._leases.pop(task, ()):
            remove(lease)
