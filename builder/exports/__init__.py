"""What a dataset can be exported as. Each layout converts one shard at a time, and then describes the whole."""

from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

from reelset.loaders.columns import Row
from reelset.loaders.manifest import Shard


class Layout(Protocol):
    def convert(self, shard: Shard, rows: Iterable[Row], draft: Path) -> None:
        """Write a shard's files under `draft`, at the paths that they will have. Hidden files are not exported."""

    def describe(self, converted: dict[str, Path], draft: Path) -> None:
        """Write the files about the whole under `draft`, given the folder that `convert` filled for each shard."""
