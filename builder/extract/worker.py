"""The process that decodes. It is apart from its rank, so that a crash or a hang costs one source."""

import gc
import os
import signal
import sys
import time
from dataclasses import replace
from multiprocessing.connection import Connection

import av

from reelset.builder.extract.outcome import OutputError, SourceError
from reelset.builder.extract.pool import Order
from reelset.builder.extract.video import Pulse, check_file, extract_video, fingerprint
from reelset.builder.filters.examples import Examples
lazy from reelset.builder.rebuilding.rows import rebuild_video

_PULSE_SECONDS = 0.2


class _Reporter(Pulse):
    def __init__(self, rank: Connection) -> None:
        self._rank, self._due = rank, time.monotonic() + _PULSE_SECONDS

    def __call__(self) -> None:
        if (now := time.monotonic()) > self._due:
            self._due = now + _PULSE_SECONDS
            _send(self._rank, self.share)


def _send(rank: Connection, message: object) -> None:
    try:
        rank.send(message)
    except OSError:  # the rank is gone
        os._exit(1)


def _failure(error: Exception) -> SourceError:
    if isinstance(error, SourceError):
        return error
    if isinstance(error, MemoryError):
        return SourceError("out of memory", "the worker could not get the memory that this file needs")
    if isinstance(error, OSError):
        return SourceError("missing" if isinstance(error, FileNotFoundError) else "unreadable", error.strerror or "")
    if isinstance(error, av.FFmpegError):
        return SourceError("codec error", str(error))
    return SourceError("internal error", f"{type(error).__name__}: {error}")


def _extract(order: Order, pulse: Pulse) -> None:
    job, given = order.job, order.job.extras.for_extraction()
    if (earlier := job.same_size) and not order.settings.filters.own:  # a user's filter may judge rows by their source
        check_file(job.path)
        given = replace(given, video_id=fingerprint(job.path, pulse))
        if given.video_id == earlier.outcome.video_id and earlier.lend(job.outcome, job.folder):
            return
    job.extras.describe(job.outcome)
    examples = Examples(order.examples) if order.examples else None
    extract_video(
        job.path, job.outcome, job.folder, order.settings, order.limits, pulse, given, order.threads, examples
    )


def _attempt(order: Order, pulse: Pulse) -> object:
    job, outcome = order.job, order.job.outcome
    began = time.monotonic()
    try:
        if order.stage == "rebuild":
            rebuild_video(job.path, outcome, job.folder, order.settings, order.limits, pulse, job.extras)
        else:
            _extract(order, pulse)
    except OutputError as error:
        return error.args[0]
    except Exception as error:  # recorded under its own name, so that one source never stops the run
        outcome.fail(_failure(error))
    outcome.work_seconds = time.monotonic() - began
    return outcome


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the rank decides
    rank = Connection(int(sys.argv[1]))
    _send(rank, None)
    while True:
        try:
            order = rank.recv()
        except EOFError, OSError:
            os._exit(0)
        _send(rank, _attempt(order, _Reporter(rank)))
        gc.collect()  # a video and its consumers refer to each other, and hold frames
