"""Decoded media on disk, so that only the first epoch pays for decoding."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from secrets import token_hex

import numpy as np
from xxhash import xxh3_128

from reelset.loaders.errors import ReelsetError


@dataclass(frozen=True)
class Store:
    """Files are named by content and settings, so none is ever stale, and any number of processes can share them."""

    folder: Path | None

    def decoded(self, data: bytes, settings: object, decode: Callable[[bytes], np.ndarray]) -> np.ndarray:
        place = self.place(data, settings)
        return self.keep(place, decode(data)) if (kept := self.find(place)) is None else kept

    def place(self, data: bytes, settings: object) -> Path | None:
        if self.folder is None:
            return None
        digest = xxh3_128(data)
        digest.update(repr(settings).encode())
        name = digest.hexdigest()
        return self.folder / name[:3] / f"{name}.npy"

    def find(self, path: Path | None) -> np.ndarray | None:
        with suppress(OSError, ValueError, EOFError):  # not there, or cut short by a power cut
            return None if path is None else np.load(path)
        return None

    def keep(self, path: Path | None, array: np.ndarray) -> np.ndarray:
        if path is None:
            return array
        draft = path.with_name(f".{token_hex(8)}.npy")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            np.save(draft, array)
            draft.replace(path)
        except OSError as error:
            with suppress(OSError):
                draft.unlink()
            raise ReelsetError(f"Cannot keep decoded media in {self.folder}: {error}") from None
        return array
