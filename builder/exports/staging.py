"""An export's unfinished state. It lies hidden in the output folder, so that no reader finds half a dataset."""

import fcntl
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Self

from reelset.builder.runner.files import names, remove
from reelset.loaders.errors import ReelsetError
from reelset.loaders.manifest import CARD, MANIFEST

STAGING = ".export"


class Staging:
    def __init__(self, out: Path, key: str, job: str = "export") -> None:
        """`key` says what is made: finished tasks are reused only under the same key."""
        if re.match(r"[a-z][a-z0-9]+:/", str(out)):
            raise ReelsetError(f"The {job} needs a local folder to write to, not an address. Upload it afterwards.")
        # pyarrow would take a relative path with a colon for an address.
        self._out, self._root, self._job = out, out.absolute() / STAGING / key, job

    def __enter__(self) -> Self:
        out = self._out
        if out.exists() and not out.is_dir():
            raise ReelsetError(f"{out} is a file. Name a new or empty folder.")
        if not self._root.exists():
            if names(out / STAGING):
                raise ReelsetError(
                    f"{out} holds an unfinished {self._job} of another dataset, or with other options. "
                    "Delete it, or name another folder."
                )
            if entries := [name for name in names(out) if name != "lost+found"]:
                raise ReelsetError(f"{out} holds other files ({', '.join(entries[:3])}). Name a new or empty folder.")
        self._root.mkdir(parents=True, exist_ok=True)
        self._lock = (self._root / "lock").open("wb")
        with suppress(OSError):  # some cluster file systems have no locks
            try:
                fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                self._lock.close()
                raise ReelsetError(f"Another {self._job} is writing to {out}.") from None
        remove(self._root / "drafts")
        (self._root / "done").mkdir(exist_ok=True)
        return self

    def __exit__(self, *_: object) -> None:
        remove(self._root / "drafts")
        self._lock.close()

    def make(self, task: str, write: Callable[[Path], None]) -> Path:
        """The folder that `write` filled, now or in an earlier run."""
        result, record = self._root / "done" / task, self._root / "done" / f"{task}.bytes"
        # Not every layout forces its many files to the disk, so after a power cut they may be short.
        if not (record.exists() and record.read_bytes() == _size(result)):
            remove(result)
            (draft := self._root / "drafts" / task).mkdir(parents=True)
            write(draft)
            draft.rename(result)
            record.write_bytes(_size(result))
        return result

    def publish(self, results: Iterable[Path]) -> None:
        for result in results:
            _merge(result, self._out)
        self._lock.close()
        self._root.rename(spent := self._root.with_name(".spent"))  # half deleted, it would look unfinished
        remove(spent.parent)


def _size(folder: Path) -> bytes:
    return b"%d" % sum(os.stat(f"{root}/{name}").st_size for root, _, files in os.walk(folder) for name in files)


def _merge(source: Path, target: Path) -> None:
    """Move a folder's visible entries into another. What marks a dataset as finished goes last."""
    for name in sorted(names(source), key=lambda name: name in (CARD, MANIFEST)):
        if (target / name).is_dir():
            _merge(source / name, target / name)
        else:
            os.replace(source / name, target / name)
