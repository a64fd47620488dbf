"""Starting a worker process. This imports nothing heavy, so that workers can start before their rank has loaded."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.connection import Pipe

# Libraries leave no garbage, and looking for it while they load takes a tenth of the time.
_START = "import gc; gc.disable(); from reelset.builder.extract.worker import main; gc.freeze(); gc.enable(); main()"
# Frames come and go all the time. Keeping their memory, in huge pages, saves about 4%. Other C libraries ignore this.
_MALLOC = ":".join(
    f"glibc.malloc.{each}"
    for each in ("hugetlb=1", "top_pad=4194304", "mmap_threshold=16000000", "trim_threshold=32000000")
)


class Process:
    """A new interpreter rather than a fork: it holds none of the caller's threads or libraries, torch among them."""

    def __init__(self) -> None:
        self.pipe, theirs = Pipe()
        self.popen = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, str(theirs.fileno())],
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            env={"GLIBC_TUNABLES": _MALLOC} | os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        )
        theirs.close()

    def stop(self) -> None:
        self.pipe.close()
        self.popen.kill()
        try:
            self.popen.wait(2)
        except subprocess.TimeoutExpired:  # stuck in the kernel, on a dead network mount for instance
            return


_early: list[Process] = []


def new_process() -> Process:
    return _early.pop() if _early else Process()


@contextmanager
def head_start(count: int) -> Iterator[None]:
    """Let workers load their libraries now, for a build within the block to use."""
    _early.extend(Process() for _ in range(count))
    try:
        yield
    finally:
        while _early:
            _early.pop().stop()
