"""The rows of a listing, for each kind of source."""

import json
import os
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from xxhash import xxh3_64_intdigest

from reelset.builder.sources.media import ARCHIVE_SUFFIXES, TABLE_SUFFIXES
from reelset.builder.sources.secrets import Secrets
from reelset.builder.sources.urls import has_password, is_web, lets_in, public_url, stable_url


class Kind(IntEnum):
    FILE = 0
    LISTED = 1  # a file that a table names
    KEPT = 2  # a file of `reelset download`
    URL = 3  # typed by the user
    LINK = 4  # from a table
    STORED = 5  # at an fsspec address
    MEMBER = 6  # of an archive that can be read at any place
    STREAMED = 7  # of a compressed tar or a Parquet file, which are best read in order


LISTING = pa.schema(
    [
        ("location", pa.binary()),  # a path need not be valid Unicode; null if `Secrets` has it
        ("source", pa.string()),
        ("collection", pa.string()),
        ("size", pa.int64()),  # 0 if unknown
        ("key", pa.uint64()),  # the hash of the location
        ("stamp", pa.uint64()),  # changes with the file's size or time and with `given`; MISSING if it is not there
        ("kind", pa.int8()),
        ("given", pa.string()),  # the table rows that name it, as JSON objects joined by commas
    ]
)
MISSING = 0
CHUNK = 65_536

key_of = xxh3_64_intdigest


@dataclass
class Container:
    """A table, an archive, or a folder of a store."""

    location: str
    name: str  # relative to the input
    stamp: str = ""
    dataset: str | None = None  # the Hub dataset that it was found in

    @property
    def collection(self) -> str:
        return self.dataset or self.name

    @cached_property
    def label(self) -> str:
        return public_url(self.location) if self._is_secret else self.location

    @cached_property
    def identity(self) -> str:
        return stable_url(self.location) if self._is_secret else self.location

    @cached_property
    def _is_secret(self) -> bool:
        return lets_in(self.location) if is_web(self.location) else has_password(self.location)

    def hiding(self, keys: np.ndarray, locations: Sequence[str], secrets: Secrets) -> pa.Array:
        """The `location` column for what lies in it."""
        column = pa.array(locations, pa.binary())
        if self._is_secret:
            secrets.add(keys, column)
        return pa.nulls(len(keys), pa.binary()) if self._is_secret else column

    @cached_property
    def suffix(self) -> str:
        return container_suffix(self.name)


def container_suffix(name: str) -> str:
    return next((suffix for suffix in (*ARCHIVE_SUFFIXES, *TABLE_SUFFIXES) if name.lower().endswith(suffix)), "")


def readable(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")


def listing(kind: Kind, collection: str, **columns: Any) -> pa.Table:
    count = len(columns["key"])
    rest = {"collection": pa.repeat(readable(collection), count), "given": pa.nulls(count, pa.string())}
    return pa.table(columns | rest | {"kind": np.full(count, kind, np.int8)}, LISTING)


def with_given(table: pa.Table, given: pa.Array | None) -> pa.Table:
    return table if given is None else table.set_column(LISTING.get_field_index("given"), "given", given)


def hashes(texts: Sequence[str | bytes]) -> np.ndarray:
    encoded = (each if isinstance(each, bytes) else os.fsencode(each) for each in texts)
    return np.fromiter(map(key_of, encoded), np.uint64, len(texts))


def stamped(locations: list[bytes]) -> dict[str, np.ndarray]:
    """The `size` and `stamp` columns."""
    sizes, times = np.full(len(locations), -1, np.int64), np.zeros(len(locations), np.int64)
    for place, location in enumerate(locations):
        try:
            info = os.stat(location)
        except OSError, ValueError:
            continue
        sizes[place], times[place] = info.st_size, info.st_mtime_ns
    stamps = (sizes.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + times.view(np.uint64)) << 1 | 1
    return {"size": sizes.clip(0), "stamp": np.where(sizes < 0, np.uint64(MISSING), stamps)}


def files(paths: list[str], base: str, collection: str, kind: Kind = Kind.FILE) -> pa.Table:
    locations = [path.encode(errors="surrogateescape") for path in paths]
    skip = len(os.fsencode(os.path.join(base, "")))
    sources = [location[skip:].decode(errors="replace") for location in locations]
    keys = np.fromiter(map(key_of, locations), np.uint64, len(paths))
    return listing(kind, collection, location=locations, source=sources, key=keys, **stamped(locations))


def stored(objects: Sequence[tuple[str, int, str]], base: Container, secrets: Secrets) -> pa.Table:
    """From each object's address, size and version. A bucket's name stays out of the rows, as a folder's does."""
    addresses, sizes, versions = zip(*objects, strict=True)
    paths = [each.removeprefix(posixpath.join(base.location, "")) for each in addresses]
    keys = hashes([posixpath.join(base.identity, path) for path in paths])
    sources = addresses if base.location.startswith("hf://") else paths
    columns = {"location": base.hiding(keys, addresses, secrets), "source": sources, "size": sizes, "key": keys}
    return listing(Kind.STORED, base.collection, stamp=hashes(versions) | 1, **columns)


def members(container: Container, entries: Sequence[tuple[str, int, list[Any]]], secrets: Secrets) -> pa.Table:
    """From each member's name, size, and the way to read it."""
    names, sizes, ways = zip(*entries, strict=True)
    keys = hashes([f"{container.identity}::{name}" for name in names])
    locations = container.hiding(keys, [json.dumps([container.location, *way]) for way in ways], secrets)
    is_public = is_web(container.location) or container.location.startswith("hf://")
    sources = [readable(f"{container.label if is_public else container.name}/{name}") for name in names]
    stamps = hashes([f"{container.stamp} {size}" for size in sizes]) | 1
    kind = Kind.STREAMED if ways[0][0] in ("stream", "parquet") else Kind.MEMBER
    return listing(kind, container.collection, location=locations, source=sources, size=sizes, key=keys, stamp=stamps)
