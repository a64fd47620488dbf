"""Files that are read by byte ranges, wherever they lie."""

import os
from bisect import bisect_right
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Protocol

import pyarrow as pa

Span = tuple[int, int]  # offset and length


class Ranges(Protocol):
    size: int

    def fetch(self, spans: Sequence[Span]) -> Sequence[bytes | memoryview]:
        """The bytes of each span."""


class LocalFile:
    def __init__(self, path: Path) -> None:
        self._file = pa.OSFile(os.fspath(path))
        self.size: int = self._file.size()

    def fetch(self, spans: Sequence[Span]) -> list[bytes]:
        return [self._file.read_at(length, offset) for offset, length in spans]


class RemoteFile:
    """Fetches spans that lie close together in one request, and makes several requests at once."""

    GAP = 16_000
    REQUEST_BYTES = 8_000_000

    def __init__(self, get: Callable[[int, int], bytes], size: int) -> None:
        self._get, self.size = get, size

    def fetch(self, spans: Sequence[Span]) -> list[memoryview]:
        starts: list[int] = []
        stops: list[int] = []
        for offset, length in sorted(spans):
            if stops and offset - stops[-1] <= self.GAP and stops[-1] - starts[-1] < self.REQUEST_BYTES:
                stops[-1] = max(stops[-1], offset + length)
            else:
                starts.append(offset)
                stops.append(offset + length)
        with ThreadPoolExecutor(8) as pool:
            replies = list(pool.map(self._get, starts, stops))
        owners = (bisect_right(starts, offset) - 1 for offset, _ in spans)
        return [
            memoryview(replies[owner])[offset - starts[owner] :][:length]
            for owner, (offset, length) in zip(owners, spans, strict=True)
        ]
