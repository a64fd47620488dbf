"""Settings and savings that only a process of our own may make."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

lazy import pyarrow as pa

_DAY = 86_400  # seconds


def limit_hub_timeouts() -> None:
    """Behind a slow mirror people set these to years, and the Hub's client overflows at 25 days."""
    for name in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
        if (seconds := os.environ.get(name, "")).isdecimal() and int(seconds) > _DAY:
            os.environ[name] = str(_DAY)


@contextmanager
def loading() -> Iterator[None]:
    """For a command's first imports, which leave no garbage worth looking for."""
    if "numpy" in sys.modules:  # the process is not ours
        yield
        return
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")  # by default its new threads spin for 0.1 s
    gc.disable()
    try:
        skip_pandas()
        yield
    finally:
        gc.freeze()
        gc.enable()


class _NoPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ImportError(name)


def skip_pandas() -> None:
    """Keep pyarrow from importing pandas just to ask whether a list is a Series, which takes longer than a small pack.

    pyarrow remembers that it found none, and looks again when pandas is really needed.
    """
    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        pa.array([0])
    finally:
        sys.meta_path.remove(finder)
