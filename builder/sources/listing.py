"""The sources that the user names, as tables of bounded size."""

import glob
import os
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import pyarrow as pa

from reelset.builder.sources.kept import is_download, kept
from reelset.builder.sources.media import ARCHIVE_SUFFIXES, MEDIA_SUFFIXES, is_media
from reelset.builder.sources.remote import filesystem, is_remote, reading
from reelset.builder.sources.rows import CHUNK, Container, Kind, container_suffix, files, key_of, stamped, stored
from reelset.builder.sources.secrets import Secrets
from reelset.builder.sources.urls import is_web, scrubbed
from reelset.builder.tables.layout import Layout
from reelset.loaders.columns import Columns
from reelset.loaders.errors import ReelsetError
lazy from reelset.builder.sources.archives import archived
lazy from reelset.builder.sources.gather import gathered
lazy from reelset.builder.sources.links import links
lazy from reelset.builder.tables.table import Tables

_HUB_PAGE = re.compile(r"https://(?:huggingface|hf)\.co/(datasets/[\w.-]+/[\w.-]+)/?")
_VERSIONS = ("ETag", "etag", "md5Hash", "blob_id", "LastModified", "mtime", "size")


class Listing:
    """Iterate once. `ignored` then counts what was no source, and `columns` has the types of the tables' cells."""

    def __init__(
        self,
        inputs: Iterable[str | Path],
        root: str | Path | None,
        is_known: Callable[[int], bool],
        layout: Layout | None = None,
    ) -> None:
        self.ignored: Counter[str] = Counter()
        self.columns: Columns = {}
        self.secrets = Secrets()
        self._root, self._layout = _checked_root(root), layout or Layout()
        self._tables: list[Container] = []
        self._groups: list[Iterator[pa.Table]] = []
        for each in inputs:
            page = _HUB_PAGE.fullmatch(str(each))
            self._add(f"hf://{page[1]}" if page else str(each), is_known)

    def __iter__(self) -> Iterator[pa.Table]:
        """Tables come first: of a source that is named twice, the first mention counts."""
        if self._tables:
            tables = Tables(self._root, self._layout, self.secrets, self.ignored)
            yield from gathered(chain.from_iterable(map(tables.read, self._tables)))
            self.columns.update(tables.columns)
        yield from chain.from_iterable(self._groups)

    def _add(self, given: str, is_known: Callable[[int], bool]) -> None:
        if is_web(given):
            self._add_link(given)
        elif is_remote(given):
            self._add_store(given.rstrip("/"))
        else:
            path = unquote(urlsplit(given).path) if given.startswith("file://") else os.path.expanduser(given)
            self._add_path(path, is_known)

    def _add_link(self, url: str) -> None:
        with reading(url):
            parts = urlsplit(url)
        if container_suffix(parts.path):
            return self._add_container(Container(url, unquote(posixpath.basename(parts.path))))
        self._groups.append(iter([links(pa.array([url]), parts.hostname or "", Kind.URL, self.secrets)]))

    def _add_store(self, given: str) -> None:
        """In a Hub dataset, videos may also lie in archives and Parquet files, and be described by a metadata file."""
        store, path = filesystem(given)
        with reading(given):
            store.invalidate_cache()
            found = store.glob(path, detail=True) if glob.has_magic(path) else store.find(path, detail=True)
            if not found:
                raise FileNotFoundError
        folder = posixpath.dirname(path) if path in found else _before_magic(path)
        start = given.removesuffix(path) if given.endswith(path) else store.unstrip_protocol("")  # with any host
        base, objects = start + folder.rstrip("/"), []
        collection = posixpath.basename(folder)
        for name, info in sorted(found.items()):
            relative, suffix = name.removeprefix(posixpath.join(folder, "")), container_suffix(name)
            in_dataset = suffix in (".parquet", *ARCHIVE_SUFFIXES) or posixpath.basename(name) == f"metadata{suffix}"
            is_named = bool(container_suffix(path))
            if info["type"] == "directory" or "/." in f"/{relative}":
                continue
            if suffix and (is_named or (given.startswith("hf://") and in_dataset)):
                container = Container(f"{base}/{relative}", relative, _version(info))
                container.dataset = None if is_named else collection
                self._add_container(container)
            elif is_media(name) or name == path:
                objects.append((f"{base}/{relative}", info["size"], _version(info)))
            else:
                self.ignored[posixpath.splitext(name)[1].lower() or "no suffix"] += 1
        chunks = (objects[at : at + CHUNK] for at in range(0, len(objects), CHUNK))
        self._groups.append(stored(chunk, Container(base, collection), self.secrets) for chunk in chunks)

    def _add_path(self, given: str, is_known: Callable[[int], bool]) -> None:
        path = os.path.abspath(given)
        folder = os.path.dirname(path)
        if os.path.isdir(path) and is_download(path):
            self._groups.append(kept(path, self.columns))
        elif os.path.isdir(path):
            self._groups.append(_files(self._walk(path, set()), path))
        elif os.path.isfile(path) and container_suffix(path):
            self._add_container(_local_container(path, folder))
        elif path.lower().endswith((".xlsx", ".xls", ".ods")):
            raise ReelsetError(f"{given} is a workbook. Save its sheet as CSV UTF-8.")
        elif os.path.lexists(path) or is_known(key_of(os.fsencode(path))):
            self._groups.append(_files(iter([path]), folder))
        elif glob.has_magic(given) and (matches := sorted(map(os.path.abspath, glob.glob(given, recursive=True)))):
            base = os.path.abspath(_before_magic(given))
            if not container_suffix(given):
                return self._groups.append(_files(self._media(matches, set()), base))
            for match in matches:
                self._add_container(_local_container(match, base))
        else:
            hub = f" A Hub dataset is written hf://datasets/{given}." * bool(re.fullmatch(r"\w[\w.-]*/[\w-]+", given))
            problem = "matches no file" if glob.has_magic(given) else "does not exist"
            raise ReelsetError(f"{scrubbed(given)} {problem}.{hub}")

    def _add_container(self, container: Container) -> None:
        if container.suffix not in ARCHIVE_SUFFIXES:
            return self._tables.append(container)
        self._groups.append(archived(container, self.secrets, self.ignored))

    def _walk(self, folder: str, visited: set[str]) -> Iterator[str]:
        if (real := os.path.realpath(folder)) in visited:  # a symlink loop, or a second way in
            return
        visited.add(real)
        try:
            entries = sorted(name for name in os.listdir(folder) if not name.startswith("."))
        except OSError:
            yield folder  # so that it fails as a source, with its cause
            return
        yield from self._media((os.path.join(folder, name) for name in entries), visited)

    def _media(self, paths: Iterable[str], visited: set[str]) -> Iterator[str]:
        for path in paths:
            if os.path.isdir(path):
                yield from self._walk(path, visited)
            elif (suffix := os.path.splitext(path)[1].lower()) in MEDIA_SUFFIXES:
                yield path
            else:
                self.ignored[suffix or "no suffix"] += 1


def _checked_root(root: str | Path | None) -> str | None:
    if root is None or is_remote(str(root)):
        return None if root is None else str(root).rstrip("/")
    if not os.path.isdir(folder := os.path.abspath(os.path.expanduser(root))):
        raise ReelsetError(f"--root names {root}, which is not a folder.")
    return folder


def _files(paths: Iterator[str], base: str) -> Iterator[pa.Table]:
    while chunk := list(islice(paths, CHUNK)):
        yield files(chunk, base, os.path.basename(base))


def _local_container(path: str, base: str) -> Container:
    return Container(path, os.path.relpath(path, base), str(stamped([os.fsencode(path)])["stamp"][0]))


def _before_magic(pattern: str) -> str:
    return str(Path(*takewhile(lambda part: not glob.has_magic(part), Path(pattern).parts)))


def _version(info: dict[str, Any]) -> str:
    return next((str(info[name]) for name in _VERSIONS if info.get(name)), "")
