"""The videos in tar and zip archives. A member is only ever copied under a name of ours, so its own is harmless."""

import posixpath
import tarfile
import zipfile
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

import pyarrow as pa

from reelset.builder.sources.media import is_media
from reelset.builder.sources.remote import reading, seekable
from reelset.builder.sources.rows import CHUNK, Container, members
from reelset.builder.sources.secrets import Secrets

Entry = tuple[str, int, list[Any]]


def archived(archive: Container, secrets: Secrets, ignored: Counter[str]) -> Iterator[pa.Table]:
    def media() -> Iterator[Entry]:
        with reading(archive.location), seekable(archive.location) as file:
            for name, size, way in _zipped(file) if archive.suffix == ".zip" else _tarred(file):
                if is_media(name):
                    yield posixpath.normpath(name).lstrip("/"), size, way
                elif not posixpath.basename(name).startswith("."):
                    ignored[posixpath.splitext(name)[1].lower() or "no suffix"] += 1

    entries = media()
    while chunk := list(islice(entries, CHUNK)):
        yield members(archive, chunk, secrets)


def _zipped(file: Any) -> Iterator[Entry]:
    with zipfile.ZipFile(file) as archive:
        yield from (
            (each.filename, each.file_size, ["zip", each.filename]) for each in archive.filelist if not each.is_dir()
        )


def _tarred(file: Any) -> Iterator[Entry]:
    with tarfile.open(fileobj=file) as archive:
        way = "tar" if archive.fileobj is file else "stream"
        while member := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]
            if member.isfile():
                yield member.name, member.size, [way, member.offset]
