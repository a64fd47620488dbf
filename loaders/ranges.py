"""Files that are read by byte ranges, wherever they lie."""

from collections.abc import Sequence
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
        self._file = pa.OSFile(str(path))
        self.size: int = self._file.size()

    def fetch(self, spans: Sequence[Span]) -> list[bytes]:
        return [self._file.read_at(length, offset) for offset, length in spans]
