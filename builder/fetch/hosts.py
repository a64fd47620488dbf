"""How many downloads a host gets at once, and when it asked to be left alone. All ranks share both through files."""

import os
import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from xxhash import xxh3_64_hexdigest

from reelset.builder.extract.outcome import writing
from reelset.builder.fetch.causes import Refusal
from reelset.builder.fetch.settings import DownloadSettings
from reelset.builder.runner.files import replacing
from reelset.builder.runner.rank import Rank

_POLL_SECONDS = 0.25  # for a slot that another rank frees


class Hosts:
    def __init__(self, folder: Path, rank: Rank, settings: DownloadSettings, stop: threading.Event) -> None:
        self._folder, self._rank, self._settings, self._stop = folder, rank, settings, stop
        self._freed = threading.Condition()
        folder.mkdir(parents=True, exist_ok=True)

    @contextmanager
    def turn(self, host: str) -> Iterator[None]:
        """Hold one of the host's slots."""
        with self._freed, writing():
            while not (slot := self._take(host)):
                self._freed.wait(_POLL_SECONDS)
                self.sleep(0)
        try:
            if rate := self._settings.per_host_per_minute:  # the slots take their turns evenly
                step = 60 / rate
                self.sleep((int(slot.suffix[1:]) * step - time.time()) % (step * self._settings.per_host))
            yield
        finally:
            slot.unlink(missing_ok=True)
            with self._freed:
                self._freed.notify_all()

    def pause(self, host: str, seconds: float) -> None:
        if seconds > self._paused_for(host):
            with writing(), replacing(self._path(host, "pause")) as draft:
                draft.write_text(str(time.time() + seconds))

    def wait(self, host: str) -> None:
        """Return when the host is willing."""
        while (seconds := self._paused_for(host)) > 0:
            if seconds > self._settings.max_wait_seconds:
                raise Refusal("rate limit", f"{host} asked for a pause, of which {seconds:.0f} s are left")
            self.sleep(seconds)

    def sleep(self, seconds: float) -> None:
        if self._stop.wait(seconds):
            raise Refusal("interrupted", "the run has ended")

    def _paused_for(self, host: str) -> float:
        try:
            return float(self._path(host, "pause").read_text()) - time.time()
        except FileNotFoundError:
            return 0

    def _take(self, host: str) -> Path | None:
        """A slot is a link to its holder's name, since making one is atomic on every shared file system."""
        for number in random.sample(range(self._settings.per_host), self._settings.per_host):
            slot = self._path(host, str(number))
            with suppress(FileNotFoundError):
                if self._rank.is_alive(os.readlink(slot)):
                    continue
                slot.unlink()
            with suppress(FileExistsError):
                slot.symlink_to(self._rank.name)
                return slot
        return None

    def _path(self, host: str, kind: str) -> Path:
        return self._folder / f"{xxh3_64_hexdigest(host.removeprefix('www.').encode())}.{kind}"
