"""Progress as a bar on a terminal or in a notebook, and as an occasional plain line in a log."""

import os
import sys
import threading
import time
from typing import Self

from tqdm import tqdm

from reelset.cards.markdown import size

LOG_SECONDS, BRIEF_SECONDS = 30, 1


class Display:
    """A `Progress` that people read. Use it as a context manager."""

    def __init__(self) -> None:
        is_watched = sys.stderr.isatty() or "ipykernel" in sys.modules
        self._live = is_watched and os.environ.get("LOCAL_RANK", "0") == "0"
        self._lock = threading.Lock()
        self._stage = self._state = self._logged_state = ""
        self._bar: tqdm | None = None
        self._began = self._logged = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """A log gets to know where a stage ended if it heard of that stage."""
        if self._bar is not None:
            self._bar.close()
        if self._logged_state.startswith(f"{self._stage}: ") and self._state != self._logged_state:
            self._log(time.monotonic())

    def __call__(self, stage: str, done: float, total: float, unit: str) -> None:
        with self._lock:
            now = time.monotonic()
            if stage != self._stage:
                self.__exit__()
                self._stage, self._began, self._logged = stage, now, now - LOG_SECONDS + BRIEF_SECONDS
                if self._live:
                    amounts = "{n_fmt}B/{total_fmt}B" if unit == "B" else "{n:.0f}/{total:.0f} {unit}"
                    look = "{desc}: {percentage:3.0f}%|{bar}| " + amounts + " [{elapsed}<{remaining}]"
                    self._bar = tqdm(
                        desc=stage, total=total, initial=done, unit=unit, unit_scale=True, bar_format=look, miniters=0
                    )
            if self._bar is not None:
                self._bar.total = total
                self._bar.update(min(done, total) - self._bar.n)
                return
            amounts = f"{size(done)} of {size(total)}" if unit == "B" else f"{int(done):,} of {int(total):,} {unit}"
            self._state = f"{stage}: {amounts}"
            if now - self._logged >= LOG_SECONDS:
                self._log(now)

    def _log(self, now: float) -> None:
        print(f"{self._state} after {tqdm.format_interval(now - self._began)}", file=sys.stderr, flush=True)
        self._logged, self._logged_state = now, self._state
