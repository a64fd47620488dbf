"""A rank's worker processes, watched for crashes and stalls."""

import math
import os
import signal
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

from reelset.builder.extract.identical import Built
from reelset.builder.extract.outcome import Outcome, SourceError
from reelset.builder.extract.process import new_process
from reelset.builder.extract.settings import ExtractSettings, Limits
from reelset.builder.sources.cells import Extras
from reelset.loaders.columns import Columns
from reelset.loaders.errors import ReelsetError

_MOST_THREADS = 8  # beyond these the consumers cannot keep up with the decoder
_ATTEMPTS = 2  # a worker may be killed for what its neighbours use, so a source gets a second one


@dataclass
class Job:
    task: str
    path: str  # a location, until its file is at hand
    outcome: Outcome
    folder: Path  # for its parts
    kind: int
    extras: Extras
    scratch: Path | None = None  # holds its download, until it has an outcome
    portion: float = 0  # of the work that is left; with more than one worker's share it gets decoder threads
    same_size: Built | None = None
    deaths: int = 0
    share: float = 0

    @classmethod
    def of(cls, task: str, row: dict[str, Any], outcome: Outcome, folder: Path, types: Columns) -> Self:
        """From a row of a plan."""
        return cls(task, os.fsdecode(row["location"] or b""), outcome, folder, row["kind"], Extras(row["given"], types))


class Order(NamedTuple):
    """What a worker is sent."""

    job: Job
    settings: ExtractSettings
    limits: Limits
    threads: int
    stage: str
    examples: Path | None  # the work folder, if dropped rows are to be shown


class Workers(Protocol):
    """Whatever turns files into outcomes. See `Pool`."""

    stage: str

    @property
    def jobs(self) -> list[Job]: ...

    @property
    def has_room(self) -> bool: ...

    def warm_up(self) -> None: ...

    def start(self, job: Job) -> None: ...

    def finished(self, timeout: float, wake: Sequence[int] = ()) -> Iterator[tuple[Job, OSError | None]]: ...


class _Worker:
    def __init__(self) -> None:
        process = new_process()
        self.pipe, self.process, self.stop = process.pipe, process.popen, process.stop
        self.job: Job | None = None
        self.started = False
        self.silence = 0.0


class Pool:
    """`stage` is "extract", or "rebuild" to make exactly the rows that each job lists."""

    def __init__(
        self, size: int, settings: ExtractSettings, limits: Limits, stage: str = "extract", examples: Path | None = None
    ) -> None:
        self.stage, self._examples = stage, examples
        self._size, self._settings, self._limits = size, settings, limits
        self._workers: list[_Worker] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._workers:
            worker.process.kill()
        for worker in self._workers:
            worker.stop()

    @property
    def jobs(self) -> list[Job]:
        return [worker.job for worker in self._workers if worker.job]

    @property
    def has_room(self) -> bool:
        return len(self.jobs) < self._size

    def warm_up(self) -> None:
        """Let some workers load their libraries while there is nothing for them yet."""
        self._workers += [_Worker() for _ in range(min(4, self._size) - len(self._workers))]

    def start(self, job: Job) -> None:
        for worker in [each for each in self._workers if not each.job and each.process.poll() is not None]:
            self._retire(worker)
        worker = next((each for each in self._workers if not each.job), None) or _Worker()
        if worker not in self._workers:
            self._workers.append(worker)
        worker.job, worker.silence = job, 0
        threads = 1 if job.deaths else max(1, min(math.ceil(self._size * job.portion - 0.2), _MOST_THREADS))
        try:
            worker.pipe.send(Order(job, self._settings, self._limits, threads, self.stage, self._examples))
        except OSError:  # it has just died, which `finished` will see
            return

    def finished(self, timeout: float, wake: Sequence[int] = ()) -> Iterator[tuple[Job, OSError | None]]:
        """Yield the jobs that ended, each with the error if its output could not be written.

        It waits a little, unless one of the descriptors in `wake` is readable.
        """
        busy = [(worker, worker.job) for worker in self._workers if worker.job]
        began = time.monotonic()
        ready = wait([*(worker.pipe for worker, _ in busy), *wake], timeout)
        waited = min(time.monotonic() - began, 2 * timeout)  # time spent suspended is not a stall
        for worker, job in busy:
            if worker.pipe not in ready:
                worker.silence += waited * worker.started
                if worker.silence > self._limits.stall_seconds:
                    self._retire(worker)
                    job.outcome.fail(SourceError("stalled", f"no progress for {self._limits.stall_seconds:g} s"))
                    yield job, None
                continue
            try:
                message = worker.pipe.recv()
            except EOFError, OSError:
                yield from self._after_death(worker, job)
                continue
            worker.started, worker.silence = True, 0
            if isinstance(message, float):
                job.share = message
            elif isinstance(message, OSError):
                worker.job = None
                yield job, message
            elif message is not None:
                worker.job, job.outcome = None, message
                yield job, None

    def _after_death(self, worker: _Worker, job: Job) -> Iterator[tuple[Job, None]]:
        status = worker.process.wait()
        self._retire(worker)
        job.deaths += 1
        if job.deaths < _ATTEMPTS:
            return self.start(job)
        how = f"signal {signal.Signals(-status).name}" if status < 0 else f"status {status}"
        if not worker.started:
            raise ReelsetError(f"A worker ended with {how} before it could start. Run `reelset doctor`.")
        if status == -signal.SIGKILL:
            job.outcome.fail(SourceError("killed", "the system killed its worker twice, most likely for memory"))
        else:
            job.outcome.fail(SourceError("crashed", f"its worker ended twice, last with {how}"))
        yield job, None

    def _retire(self, worker: _Worker) -> None:
        worker.stop()
        self._workers.remove(worker)
