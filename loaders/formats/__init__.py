"""Shard formats. Each is one module that writes and reads the same rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol, cast

lazy import numpy as np
lazy import pyarrow as pa

from reelset.loaders.columns import Columns, FormatName, Row
lazy from reelset.loaders.ranges import Ranges


class Reader(Protocol):
    """Random access to one shard."""

    names: list[str]
    bounds: np.ndarray  # where each group of rows that is best fetched together starts, and the last one ends

    def take(self, names: Sequence[str], positions: np.ndarray) -> pa.Table:
        """Some of the shard's columns, for the rows at ascending positions."""


class Format(Protocol):
    SUFFIX: str

    def write(self, path: Path, columns: Columns, rows: Iterable[Row]) -> None:
        """Write rows in order, holding the media of only a few. A column that a row lacks is null."""

    def read(self, path: Path, names: Sequence[str] | None = None) -> Iterator[Row]:
        """Yield rows in order, holding the media of only a few, with those of the named columns that the shard has."""

    def reader(self, file: Ranges) -> Reader:
        """Open a shard that may be far away."""

    def features(self, columns: Columns, recipe: Mapping[str, Any] | None = None) -> list[dict[str, Any]]:
        """What a card's YAML declares for such shards. The manifest's recipe says which codec the sound has."""


def shard_format(name: FormatName) -> Format:
    return cast(Format, import_module(f"{__name__}.{name}"))
