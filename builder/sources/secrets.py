"""Links that hold a password or a token. A plan lacks them, since it lies in the dataset's folder."""

import os
import tempfile
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


class Secrets:
    """Keeps them for this process alone, in a file without a name. So a run uses the newest signature it was given."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._keys: list[np.ndarray] = []
        self._ends = [np.zeros(1, np.int64)]
        self._order: np.ndarray | None = None

    def add(self, keys: np.ndarray, locations: pa.Array) -> None:
        self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
        self._file.write(b"".join(locations.cast(pa.binary()).to_pylist()))
        self._file.flush()
        self._keys.append(keys)
        self._ends.append(self._ends[-1][-1] + pc.binary_length(locations).to_numpy().cumsum())
        self._order = None

    def get(self, key: int) -> bytes | None:
        if self._file is None:
            return None
        if self._order is None:
            self._keys, self._ends = [np.concatenate(self._keys)], [np.concatenate(self._ends)]
            self._order = np.argsort(self._keys[0], kind="stable")
        (keys,), (ends,) = self._keys, self._ends
        at = self._order[min(int(np.searchsorted(keys, np.uint64(key), sorter=self._order)), len(keys) - 1)]
        return os.pread(self._file.fileno(), ends[at + 1] - ends[at], ends[at]) if keys[at] == key else None

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        if self._file:
            self._file.close()
