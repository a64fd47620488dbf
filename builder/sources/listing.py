"""The files that folders, globs and lists name, as tables of bounded size."""

import glob
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, takewhile
from pathlib import Path

import numpy as np
import pyarrow as pa
from xxhash import xxh3_64_intdigest

from reelset.loaders.errors import ReelsetError

LISTING = pa.schema(
    [
        ("location", pa.binary()),  # an absolute path, which need not be valid Unicode
        ("source", pa.string()),
        ("collection", pa.string()),
        ("size", pa.int64()),
        ("key", pa.uint64()),  # the hash of the location
        ("stamp", pa.uint64()),  # changes with the file's size or time; MISSING if it is not there
    ]
)
MISSING = 0
CHUNK = 65_536

_VIDEO = "3g2 3gp 264 265 asf avi divx dv f4v flv h264 h265 hevc ivf m2t m2ts m2v m4v mkv mov mp4 mpeg mpg mts mxf nut"
_MORE = "ogv qt rm rmvb ts vob webm wmv wtv y4m"
_SOUND = "aac ac3 aif aiff amr caf flac m4a m4b mka mp3 oga ogg opus w64 wav weba wma"
MEDIA_SUFFIXES = frozenset(f".{suffix}" for suffix in f"{_VIDEO} {_MORE} {_SOUND}".split())


class Listing:
    """Iterate once. `ignored` then counts, by suffix, the files in folders that are not media."""

    def __init__(self, inputs: Iterable[str | Path], root: Path | None, is_known: Callable[[int], bool]) -> None:
        self.ignored: Counter[str] = Counter()
        self._root = root
        self._is_known = is_known
        self._groups = [self._resolve(os.path.expanduser(each)) for each in inputs]

    def __iter__(self) -> Iterator[pa.Table]:
        for base, collection, paths in self._groups:
            while chunk := list(islice(paths, CHUNK)):
                yield _table(chunk, base, collection)

    def _resolve(self, given: str) -> tuple[str, str, Iterator[str]]:
        """The folder that names are relative to, the collection's name, and absolute paths."""
        path = os.path.abspath(given)
        folder = os.path.dirname(path)
        if os.path.isdir(path):
            return path, os.path.basename(path), self._walk(path, set())
        if os.path.isfile(path) and path.lower().endswith(".txt"):
            base = os.path.abspath(self._root or folder)
            return base, os.path.basename(path), _listed(path, base)
        if os.path.lexists(path) or self._is_known(key_of(os.fsencode(path))):
            return folder, os.path.basename(folder), iter([path])
        if glob.has_magic(given) and (matches := sorted(glob.glob(given, recursive=True))):
            base = os.path.abspath(Path(*takewhile(lambda part: not glob.has_magic(part), Path(given).parts)))
            return base, os.path.basename(base), self._media(map(os.path.abspath, matches), set())
        raise ReelsetError(f"{given} {'matches no file' if glob.has_magic(given) else 'does not exist'}.")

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


def _listed(path: str, base: str) -> Iterator[str]:
    """One path a line, relative to `base` and staying under it."""
    inside = os.path.join(base, "")
    with open(path, encoding="utf-8-sig") as lines:
        try:
            for number, line in enumerate(lines, 1):
                if (name := line.strip().strip('"')) and name[0] != "#":
                    listed = os.path.normpath(name if name[0] == "/" else inside + name)
                    if not listed.startswith(inside):
                        raise ReelsetError(
                            f"Line {number} of {path} names {name}, which is outside {base}. "
                            "Pass --root with a folder that holds all of the list's files."
                        )
                    yield listed
        except UnicodeDecodeError as error:
            raise ReelsetError(f"{path} is not UTF-8 text ({error}). Save it as UTF-8.") from None


key_of = xxh3_64_intdigest


def stamped(locations: list[bytes]) -> dict[str, np.ndarray]:
    """The `size` and `stamp` columns."""
    sizes, times = np.full(len(locations), -1, np.int64), np.zeros(len(locations), np.int64)
    for place, location in enumerate(locations):
        try:
            info = os.stat(location)
        except (OSError, ValueError):
            continue
        sizes[place], times[place] = info.st_size, info.st_mtime_ns
    stamps = (sizes.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + times.view(np.uint64)) << 1 | 1
    return {"size": sizes.clip(0), "stamp": np.where(sizes < 0, np.uint64(MISSING), stamps)}


def _table(paths: list[str], base: str, collection: str) -> pa.Table:
    locations = [path.encode(errors="surrogateescape") for path in paths]
    skip = len(os.fsencode(os.path.join(base, "")))
    columns = {
        "location": locations,
        "source": [location[skip:].decode(errors="replace") for location in locations],
        "collection": pa.repeat(os.fsencode(collection).decode(errors="replace"), len(paths)),
        "key": np.fromiter(map(key_of, locations), np.uint64, len(paths)),
    }
    return pa.table(columns | stamped(locations), LISTING)
