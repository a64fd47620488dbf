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
    """Keeps a heartbeat file fresh while it runs. All of its leases last as long as that file does."""

    def __init__(self, work: Path) -> None:
        self._hearts = work / "ranks"
        self._drafts = work / "drafts"
        self._host = socket.gethostname().replace("@", "")
        self.name = f"{token_hex(6)}@{self._host}"
        self._stop = threading.Event()

    def __enter__(self) -> Self:
        self._hearts.mkdir(parents=True, exist_ok=True)
        # The file is locked before it gets its name, or a neighbour could take this rank for dead.
        hidden = self._hearts / f".{self.name}"
        self._heart = hidden.open("wb")
        with suppress(OSError):  # some cluster file systems have no locks; the heartbeat is enough there
            fcntl.flock(self._heart, fcntl.LOCK_EX | fcntl.LOCK_NB)
        hidden.rename(self._hearts / self.name)
        self._thread = threading.Thread(target=self._beat, daemon=True)
        self._thread.start()
        self._sweep()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()
        remove(self._drafts / self.name)
        (self._hearts / self.name).unlink(missing_ok=True)
        self._heart.close()

    def draft(self) -> Path:
        """A new empty folder that only this rank writes to."""
        folder = self._drafts / self.name / token_hex(6)
        folder.mkdir(parents=True)
        return folder

    def is_alive(self, name: str) -> bool:
        if name == self.name:
            return True
        try:
            with (self._hearts / name).open("rb") as heart:
                # Both times come from the file system's clock, so machines need not agree on the time.
                if os.fstat(self._heart.fileno()).st_mtime - os.fstat(heart.fileno()).st_mtime > LEASE_SECONDS:
                    return False
                return not (name.endswith(f"@{self._host}") and _is_unlocked(heart.fileno()))
        except FileNotFoundError:
            return False

    def _beat(self) -> None:
        while not self._stop.wait(HEARTBEAT_SECONDS):
            with suppress(OSError):
                os.utime(self._heart.fileno())

    def _sweep(self) -> None:
        """Free the space that killed ranks of this machine left behind."""
        for name in names(self._hearts):
            if name != self.name and name.endswith(f"@{self._host}"):
                with suppress(FileNotFoundError), (self._hearts / name).open("rb") as heart:
                    if _is_unlocked(heart.fileno()):
                        remove(self._drafts / name)
                        (self._hearts / name).unlink()


def _is_unlocked(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:
        return False
    return True
