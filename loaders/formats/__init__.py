"""Shard formats. Each is one module that writes and reads the same rows."""

from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from reelset.loaders.columns import Columns, FormatName, Row


class Format(Protocol):
    SUFFIX: str

    def write(self, path: Path, columns: Columns, rows: Iterable[Row]) -> None:
        """Write rows in order, in constant memory. A column that a row lacks is null."""

    def read(self, path: Path, names: Sequence[str] | None = None) -> Iterator[Row]:
        """Yield rows in order, in constant memory, with those of the named columns that the shard has."""


def shard_format(name: FormatName) -> Format:
    return cast(Format, import_module(f"{__name__}.{name}"))
