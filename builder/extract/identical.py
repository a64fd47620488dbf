"""Decoding files with the same bytes once. The rank pairs files by size, and the worker tells by their fingerprints."""

import os
from collections import OrderedDict
from dataclasses import dataclass
from pathlib import Path
from secrets import token_hex

from reelset.builder.extract.outcome import Outcome
from reelset.builder.fetch.fetched import Facts
lazy from reelset.builder.extract.pool import Job

_REMEMBERED = 20_000
_MOST_WAITING = 64  # files of one size may all differ, and must not hold up the workers for long


@dataclass(frozen=True)
class Built:
    """An earlier file's outcome, and the folder of its parts."""

    outcome: Outcome
    folder: Path

    def lend(self, outcome: Outcome, folder: Path) -> bool:
        """Give another source the same result. Each gets the parts, as either may be the one that is packed."""
        parts = [f"{outcome.index}.{token_hex(6)}.part" for _ in self.outcome.parts]
        try:
            for ours, theirs in zip(self.outcome.parts, parts, strict=True):
                os.link(self.folder / ours, folder / theirs)
        except OSError:  # they are packed or uploaded already, or the file system has no links
            return False
        outcome.parts = parts
        for name in ("video_id", "detail", "duration", "dropped"):
            setattr(outcome, name, getattr(self.outcome, name))
        return True


class Sizes:
    """The files that a rank has built, or is building, by size."""

    def __init__(self) -> None:
        self._built: OrderedDict[int, Built] = OrderedDict()
        self._running: dict[int, tuple[Job, list[Job]]] = {}  # the first of its size, and those that wait for it

    @property
    def held(self) -> list[Job]:
        return [job for _, waiting in self._running.values() for job in waiting]

    def holds_back(self, job: Job) -> bool:
        """Keep a job until another of its size has ended, or else tell it of one that has."""
        if not (size := _size(job)):
            return False
        job.same_size = self._built.get(size)
        if job.same_size is None and size not in self._running:
            self._running[size] = job, []
        elif job.same_size is None and len(waiting := self._running[size][1]) < _MOST_WAITING:
            waiting.append(job)
            return True
        return False

    def ended(self, job: Job) -> list[Job]:
        """The jobs that waited for this one."""
        size = next((size for size, (first, _) in self._running.items() if first is job), None)
        if size is None:
            return []
        self._built[size] = Built(job.outcome, job.folder)
        if len(self._built) > _REMEMBERED:
            self._built.popitem(last=False)
        return self._running.pop(size)[1]


def _size(job: Job) -> int:
    """0 for a source whose rows also depend on what a table or a site says of it."""
    if job.extras.given or job.extras.facts != Facts():
        return 0
    return os.path.getsize(job.path) if job.scratch else job.outcome.size
