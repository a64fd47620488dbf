"""reelset as a process of its own, for tests that signal or launch it."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil

COMMAND = [sys.executable, "-m", "reelset.cli"]


@contextmanager
def running(*args, command=COMMAND, **options):
    """The process leads a group of its own, which is killed at the end."""
    process = subprocess.Popen(
        [*command, *map(str, args)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        **options,
    )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError, psutil.Error):
            for child in psutil.Process(process.pid).children(recursive=True):  # launchers start groups of their own
                child.kill()
        with suppress(ProcessLookupError):
            os.killpg(process.pid, 9)
        process.communicate()


def finish(process, status=0):
    output = process.communicate(timeout=300)[0]
    assert process.returncode == status, output
    return output


def wait_for(condition, process):
    """The first true value of a condition, or None if the process ends first."""
    deadline = time.monotonic() + 300
    while process.poll() is None:
        with suppress(OSError, psutil.Error):
            if found := condition():
                return found
        assert time.monotonic() < deadline
        time.sleep(0.002)


def reader_of(path, process):
    """The worker that has a file open."""
    workers = psutil.Process(process.pid).children()
    return next((worker for worker in workers if any(file.path == str(path) for file in worker.open_files())), None)
