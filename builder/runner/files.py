"""Writes that a crash cannot leave half done, on a file system or in an object store."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory
from typing import cast

from reelset.builder.runner.store import StorePath


def sync(path: Path) -> None:
    if isinstance(path, StorePath):
        return
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A hidden file beside `path`, which takes its place if the block succeeds."""
    if isinstance(path, StorePath):
        with TemporaryDirectory() as scratch:
            yield (draft := Path(scratch, path.name))
            return path.upload(draft)
    draft = path.with_name(f".{token_hex(8)}.draft")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield draft
        sync(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def commit(draft: Path, target: Path) -> bool:
    """Give a non-empty folder its final name, unless another process was first. A loser's draft is deleted."""
    if isinstance(target, StorePath):
        won = target.commit(draft)
        remove(draft)
        return won
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        draft.rename(target)
    except OSError as error:
        if error.errno not in (errno.EEXIST, errno.ENOTEMPTY):
            raise
        remove(draft)
        return False
    return True


def send(file: Path, target: Path) -> None:
    """Copy a local file to a store."""
    cast(StorePath, target).upload(file)


def remove(folder: Path) -> None:
    if isinstance(folder, StorePath):
        return folder.remove()
    shutil.rmtree(folder, ignore_errors=True)


def names(folder: Path) -> list[str]:
    """The sorted, visible entries of a folder that may not exist."""
    try:
        entries = folder.names() if isinstance(folder, StorePath) else os.listdir(folder)
        return sorted(name for name in entries if not name.startswith("."))
    except FileNotFoundError:
        return []
