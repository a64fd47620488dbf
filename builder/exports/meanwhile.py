"""Work that follows a file as it is written, so that little is left for the end."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

PAUSE_SECONDS = 0.05


@contextmanager
def meanwhile(*steps: Callable[[], object]) -> Iterator[None]:
    """Repeat each step in a thread of its own while the block runs, and once more when it has ended."""
    ended = Event()

    def repeat(step: Callable[[], object]) -> None:
        while not ended.wait(PAUSE_SECONDS):
            step()
        step()

    with ThreadPoolExecutor(len(steps)) as pool:
        results = pool.map(repeat, steps)
        try:
            yield
        finally:
            ended.set()
    list(results)
