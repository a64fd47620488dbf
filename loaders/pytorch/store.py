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
        if self.folder is None:
            return decode(data)
        digest = xxh3_128(data)
        digest.update(repr(settings).encode())
        name = digest.hexdigest()
        path = self.folder / name[:3] / f"{name}.npy"
        with suppress(FileNotFoundError, ValueError, EOFError):  # not there, or cut short by a power cut
            return np.load(path)
        array = decode(data)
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
