"""One running command, and how others tell whether it is still alive."""

import fcntl
import os
import socket
import threading
from contextlib import suppress
from pathlib import Path
from secrets import token_hex
from typing import Self

from reelset.builder.runner.files import names, remove

HEARTBEAT_SECONDS = 5
LEASE_SECONDS = 90  # above the 60 s for which NFS clients may cache a file's time


class Rank:
    """Keeps a heartbeat file fresh while it runs. All of its leases last as long as that file does.

    `work` is a folder on a file system. Where ranks share only an object store, `shared` is their folder in it.
    """

    def __init__(self, work: Path, shared: Path | None = None) -> None:
        self._locks = work / "ranks"
        self._hearts = (shared or work) / "ranks"
        self._drafts = work / "drafts"
        self._host = socket.gethostname().replace("@", "")
        self.name = f"{token_hex(6)}@{self._host}"
        self._stop = threading.Event()

    def __enter__(self) -> Self:
        self._locks.mkdir(parents=True, exist_ok=True)
        # The file is locked before it gets its name, or a neighbour could take this rank for dead.
        hidden = self._locks / f".{self.name}"
        self._lock = hidden.open("wb")
        with suppress(OSError):  # some cluster file systems have no locks; the heartbeat is enough there
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        hidden.rename(self._locks / self.name)
        self._beat()
        self._thread = threading.Thread(target=self._keep_beating, daemon=True)
        self._thread.start()
        for name in filter(self._died_here, names(self._locks)):
            self._clear(name)
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()
        self._clear(self.name)
        self._lock.close()

    def draft(self) -> Path:
        """A new empty folder that only this rank writes to."""
        folder = self._drafts / self.name / token_hex(6)
        folder.mkdir(parents=True)
        return folder

    def is_alive(self, name: str) -> bool:
        if name == self.name:
            return True
        try:
            theirs = (self._hearts / name).stat().st_mtime
        except FileNotFoundError:
            return False
        return self._now - theirs <= LEASE_SECONDS and not self._died_here(name)

    def _beat(self) -> None:
        heart = self._hearts / self.name
        if self._hearts == self._locks:
            os.utime(self._lock.fileno())
        else:
            heart.write_bytes(b"")
        self._now = heart.stat().st_mtime  # the storage's clock, so machines need not agree on the time

    def _keep_beating(self) -> None:
        while not self._stop.wait(HEARTBEAT_SECONDS):
            with suppress(Exception):  # the storage may be back by the next beat
                self._beat()

    def _died_here(self, name: str) -> bool:
        """A rank of this machine has lost its lock, which need not wait for its heartbeat to grow old."""
        if name == self.name or not name.endswith(f"@{self._host}"):
            return False
        try:
            with (self._locks / name).open("rb") as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError:
            return False
        return True

    def _clear(self, name: str) -> None:
        remove(self._drafts / name)
        (self._hearts / name).unlink(missing_ok=True)
        (self._locks / name).unlink(missing_ok=True)
