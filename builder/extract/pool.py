"""A rank's worker processes, watched for crashes and stalls."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from multiprocessing.connection import Pipe, wait
from pathlib import Path
from typing import Self

from reelset.builder.extract.outcome import Outcome, SourceError
from reelset.builder.extract.settings import ExtractSettings, Limits
from reelset.loaders.errors import ReelsetError

_ATTEMPTS = 2  # a worker may be killed for what its neighbours use, so a source gets a second one


@dataclass
class Job:
    task: str
    path: str
    outcome: Outcome
    folder: Path  # for its parts
    deaths: int = 0
    share: float = 0


class _Worker:
    """A new interpreter rather than a fork: it holds none of the caller's threads or libraries, torch among them."""

    def __init__(self) -> None:
        self.pipe, theirs = Pipe()
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "reelset.builder.extract.worker", str(theirs.fileno())],
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        )
        theirs.close()
        self.job: Job | None = None
        self.started = False
        self.silence = 0.0

    def stop(self) -> None:
        self.pipe.close()
        self.process.kill()
        try:
            self.process.wait(2)
        except subprocess.TimeoutExpired:  # stuck in the kernel, on a dead network mount for instance
            return


class Pool:
    def __init__(self, size: int, settings: ExtractSettings, limits: Limits) -> None:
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

    def start(self, job: Job) -> None:
        for worker in [each for each in self._workers if not each.job and each.process.poll() is not None]:
            self._retire(worker)
        worker = next((each for each in self._workers if not each.job), None) or _Worker()
        if worker not in self._workers:
            self._workers.append(worker)
        worker.job, worker.silence = job, 0
        try:
            worker.pipe.send((job.path, job.outcome, job.folder, self._settings, self._limits))
        except OSError:  # it has just died, which `finished` will see
            return

    def finished(self, timeout: float) -> Iterator[tuple[Job, OSError | None]]:
        """Wait a little, and yield the jobs that ended, each with the error if its output could not be written."""
        busy = [(worker, worker.job) for worker in self._workers if worker.job]
        began = time.monotonic()
        ready = wait([worker.pipe for worker, _ in busy], timeout)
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
            except (EOFError, OSError):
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
