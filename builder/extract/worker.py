"""The process that decodes. It is apart from its rank, so that a crash or a hang costs one source."""

import gc
import os
import signal
import sys
import time
from multiprocessing.connection import Connection
from pathlib import Path

import av

from reelset.builder.extract.outcome import Outcome, OutputError, SourceError
from reelset.builder.extract.settings import ExtractSettings, Limits
from reelset.builder.extract.video import Pulse, extract_video
from reelset.builder.sources.cells import Extras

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


def _attempt(
    rank: Connection,
    path: str,
    outcome: Outcome,
    folder: Path,
    settings: ExtractSettings,
    limits: Limits,
    extras: Extras,
    threads: int,
    stage: str,
) -> object:
    began = time.monotonic()
    try:
        if stage == "rebuild":
            from reelset.builder.rebuild.rows import rebuild_video

            rebuild_video(path, outcome, folder, settings, limits, _Reporter(rank), extras)
        else:
            extras.describe(outcome)
            extract_video(path, outcome, folder, settings, limits, _Reporter(rank), extras.for_extraction(), threads)
    except OutputError as error:
        return error.args[0]
    except Exception as error:  # recorded under its own name, so that one source never stops the run
        outcome.fail(_failure(error))
    outcome.work_seconds = time.monotonic() - began
    return outcome


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the rank decides
    gc.freeze()  # the collector need not look at the libraries again
    rank = Connection(int(sys.argv[1]))
    _send(rank, None)
    while True:
        try:
            job = rank.recv()
        except (EOFError, OSError):
            os._exit(0)
        _send(rank, _attempt(rank, *job))
        gc.collect()  # a video and its consumers refer to each other, and hold frames


if __name__ == "__main__":
    main()
