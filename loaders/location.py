"""Where a dataset lies: a folder, a Hub repository or an fsspec address."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Protocol

import fsspec

from reelset.loaders.errors import ReelsetError
from reelset.loaders.manifest import MANIFEST, Manifest
from reelset.loaders.ranges import LocalFile, Ranges, RemoteFile
lazy from reelset.loaders.hub import Repository

Token = str | bool | None


class Location(Protocol):
    name: str
    manifest: Manifest

    def open(self, path: str, size: int | None = None) -> Ranges:
        """One of the dataset's files. `size` is what the manifest says, where it names the file."""


def locate(path_or_repo: str | Path, revision: str | None = None, token: Token = None) -> Location:
    name = str(path_or_repo)
    folder = Path(name).expanduser()
    repository = re.fullmatch(r"(?:hf://datasets/)?(\w[\w.-]*/\w[\w.-]*)/?", name)
    if repository and isinstance(path_or_repo, str) and not folder.exists():
        return Repository(repository[1], revision, token)
    if revision is not None:
        raise ReelsetError(f"Only a Hub repository has revisions, and {name} is not one.")
    return _Address(name) if "://" in name else _Folder(folder)


def check_size(file: str, found: int, expected: int | None) -> None:
    if expected not in (None, found):
        raise ReelsetError(
            f"{file} has {found:,} bytes where the manifest says {expected:,}. If the dataset has been changed, "
            "load it again. Otherwise the file is damaged: run `reelset verify`."
        )


@contextmanager
def _present(file: str | Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise ReelsetError(f"{file} is missing. Run `reelset verify` on the dataset.") from None


class _Folder:
    def __init__(self, path: Path) -> None:
        if not path.is_dir():
            raise ReelsetError(f"There is no folder {path}. Name a dataset's folder, or a Hub repository: owner/name.")
        self.name, self.manifest = str(path), Manifest.read(path)
        self._path = path.absolute()

    def open(self, path: str, size: int | None = None) -> Ranges:
        with _present(self._path / path):
            file = LocalFile(self._path / path)
        check_size(str(self._path / path), file.size, size)
        return file


class _Address:
    def __init__(self, url: str) -> None:
        self._url, self._process = url.rstrip("/"), os.getpid()
        self._system, self._root = fsspec.url_to_fs(self._url)
        self.name = self._root
        try:
            self.manifest = Manifest.parse(self._files.cat_file(f"{self._root}/{MANIFEST}"), self.name)
        except FileNotFoundError:
            raise ReelsetError(f"{self.name} is not a finished reelset dataset: it has no {MANIFEST}.") from None

    @property
    def _files(self) -> fsspec.AbstractFileSystem:
        if self._process != os.getpid():  # a forked worker cannot use its parent's connections
            self._system, self._process = fsspec.url_to_fs(self._url)[0], os.getpid()
        return self._system

    def open(self, path: str, size: int | None = None) -> Ranges:
        path = f"{self._root}/{path}"
        self._files.invalidate_cache(path)
        with _present(path):
            found = self._files.size(path)
        check_size(path, found, size)
        return RemoteFile(partial(self._get, path), found)

    def _get(self, path: str, start: int, stop: int) -> bytes:
        return self._files.cat_file(path, start=start, end=stop)
