"""Paths in an object store, such as S3, with as much of `pathlib.Path` as the stages use.

A store has no folders and no rename. What it does have is a write that fails if the key exists, and on that rests
`StorePath.commit`.
"""

import base64
import json
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from pathlib import Path, PurePosixPath
from secrets import token_hex
from typing import IO, Any, NamedTuple

from xxhash import xxh3_128_hexdigest
lazy import fsspec

from reelset.builder.extras import require_for
from reelset.loaders.errors import ReelsetError

_INLINE_BYTES = 32_000  # smaller files travel inside a claim
_BLOCK_BYTES = 1 << 16
_CACHED_FILES = 32


class _Stat(NamedTuple):
    st_size: int
    st_mtime: float


class StorePath:
    def __init__(self, store: Any, key: PurePosixPath, cache: Path) -> None:
        self._store, self._key, self._cache = store, key, cache
        self.name, self.stem = key.name, key.stem

    @classmethod
    def open_url(cls, url: str, cache: Path) -> StorePath:
        """Connect, and fail clearly now rather than in the middle of a stage."""
        require_for(url)
        try:
            store, key = fsspec.url_to_fs(url, use_listings_cache=False, skip_instance_cache=True)
            store.info(key.lstrip("/").partition("/")[0])  # the bucket
        except ImportError as error:
            raise ReelsetError(f"{url} needs another package. {error}") from None
        except Exception as error:  # each store has errors of its own for credentials and connections
            raise ReelsetError(f"Cannot reach {url}: {type(error).__name__}: {error}") from None
        return cls(store, PurePosixPath(key), cache)

    def __truediv__(self, name: str) -> StorePath:
        return StorePath(self._store, self._key / name, self._cache)

    def __str__(self) -> str:
        return self._store.unstrip_protocol(str(self._key))

    def __lt__(self, other: StorePath) -> bool:
        return self._key < other._key

    def __eq__(self, other: object) -> bool:
        return isinstance(other, StorePath) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __fspath__(self) -> str:
        """A local copy, for libraries that want a file's name. Only the latest few are kept."""
        copy = self._cache / xxh3_128_hexdigest(f"{self._key} {self._store.ukey(str(self._key))}".encode())
        try:
            os.utime(copy)
        except FileNotFoundError:
            self._cache.mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError):
                for old in sorted(self._cache.iterdir(), key=os.path.getmtime)[:-_CACHED_FILES]:
                    old.unlink()
            self._store.get_file(str(self._key), str(draft := copy.with_suffix(f".{token_hex(4)}")))
            draft.replace(copy)
        return str(copy)

    @property
    def parent(self) -> StorePath:
        return StorePath(self._store, self._key.parent, self._cache)

    def relative_to(self, other: StorePath) -> PurePosixPath:
        return self._key.relative_to(other._key)

    def stat(self) -> _Stat:
        info = self._store.info(str(self._key))
        changed = info.get("LastModified") or self._store.modified(str(self._key))
        return _Stat(info["size"], changed.timestamp() if isinstance(changed, datetime) else changed)

    def is_file(self) -> bool:
        try:  # `isfile` would take a failed request for an absent file
            return self._store.info(str(self._key))["type"] == "file"
        except FileNotFoundError:
            return False

    def exists(self) -> bool:
        """Whether this is a file or a committed folder."""
        return self.is_file() or self._mark("done").is_file()

    def names(self) -> list[str]:
        """The entries of a folder, but for those whose commit is under way."""
        try:
            found = {PurePosixPath(entry).name for entry in self._store.ls(str(self._key), detail=False)}
        except FileNotFoundError:
            return []
        return [name for name in found if f".{name}.claim" not in found or f".{name}.done" in found]

    def glob(self, pattern: str) -> Iterator[StorePath]:
        keys = (PurePosixPath(key) for key in self._store.find(str(self._key / pattern.partition("/")[0])))
        return (StorePath(self._store, key, self._cache) for key in keys if key.match(pattern))

    def open(self, mode: str = "rb", buffering: int = -1) -> IO[bytes]:
        assert mode == "rb", "write through `replacing` or `commit`"
        return self._store.open(str(self._key), mode, block_size=_BLOCK_BYTES)

    def read_bytes(self) -> bytes:
        return self._store.cat_file(str(self._key))

    def read_text(self, encoding: str = "utf-8") -> str:
        return self.read_bytes().decode(encoding)

    def write_bytes(self, data: bytes, mode: str = "overwrite") -> None:
        self._store.pipe_file(str(self._key), data, mode=mode)

    def upload(self, file: Path) -> None:
        self._store.put_file(str(file), str(self._key))

    def replace(self, target: StorePath) -> None:
        self._store.cp_file(str(self._key), str(target._key))
        self.unlink(missing_ok=True)

    def mkdir(self, parents: bool = False, exist_ok: bool = False) -> None:
        """There are no folders to make."""

    def unlink(self, missing_ok: bool = True) -> None:
        with suppress(FileNotFoundError):
            self._store.rm_file(str(self._key))

    def remove(self) -> None:
        """Delete a folder. It stops counting as committed first, and can be claimed again last."""
        self._mark("done").unlink()
        if keys := self._store.find(str(self._key)):
            with suppress(FileNotFoundError):
                self._store.rm(keys)
        self._mark("claim").unlink()

    def commit(self, draft: Path) -> bool:
        """Fill this folder from a local one, unless another process was first.

        The files go up under a name of their own, and one conditional write claims the folder for them. Whoever
        finds a claim copies its files into place and marks the folder done, so a claimant may die at any step.
        """
        token = token_hex(8)
        files: dict[str, str | None] = {}
        for file in (file for file in draft.rglob("*") if file.is_file()):
            name = file.relative_to(draft).as_posix()
            if file.stat().st_size <= _INLINE_BYTES:
                files[name] = base64.b64encode(file.read_bytes()).decode()
            else:
                files[name] = None
                (self._mark(token) / name).upload(file)
        try:
            self._mark("claim").write_bytes(json.dumps([token, files]).encode(), mode="create")
        except FileExistsError:
            won = False
            with suppress(FileNotFoundError):  # its claimant has finished meanwhile
                if not self._mark("done").is_file():
                    self._fill(*json.loads(self._mark("claim").read_bytes()))
        else:
            won = True
            self._fill(token, files)
        if None in files.values():
            self._mark(token).remove()
        return won

    def _fill(self, token: str, files: dict[str, str | None]) -> None:
        def place(name: str) -> None:
            if (data := files[name]) is None:
                self._store.cp_file(str(self._mark(token)._key / name), str(self._key / name))
            else:
                (self / name).write_bytes(base64.b64decode(data))

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(place, files))
        self._mark("done").write_bytes(b"")

    def _mark(self, kind: str) -> StorePath:
        return self.parent / f".{self.name}.{kind}"
