"""Wall time and memory of whole processes."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

HERE = Path(__file__).parent
REELSET = Path(sys.executable).with_name("reelset")


class Cost(NamedTuple):
    seconds: float
    main_mb: float  # the peak of the command's own process
    worker_mb: float  # the peak of its largest child
    total_mb: float  # the peak of all its processes together


def measure(*command, memory=False):
    """Watching memory takes processor time, so ask for it only where the seconds do not matter much."""
    peaks, total = {}, 0
    with tempfile.TemporaryFile() as log:
        began = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log)
        while memory and process.poll() is None:
            with suppress(psutil.Error, OSError, IndexError):
                tree = [main := psutil.Process(process.pid), *main.children()]
                total = max(total, sum(each.memory_info().rss for each in tree) / 1e6)
                for pid in (each.pid for each in tree):
                    peaks[pid] = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1000
            time.sleep(0.1)
        if process.wait():
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read().decode()}")
    return Cost(time.perf_counter() - began, peaks.pop(process.pid, 0), max(peaks.values(), default=0), total)


def build(*args, out=None, memory=False):
    with tempfile.TemporaryDirectory() as scratch:
        return measure(REELSET, "build", *args, "-o", out or scratch, "--no-captions", memory=memory)


def floor(folder):
    return measure(sys.executable, HERE / "floor.py", folder).seconds
