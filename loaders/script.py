"""The loading script: a `DatasetBuilder` for every reelset dataset, in any format."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

import datasets
import pyarrow as pa
from datasets.builder import Key

from reelset.loaders.columns import CONFIGS
from reelset.loaders.filters import Filters
from reelset.loaders.location import Token, locate
from reelset.loaders.schema import arrow_schema
from reelset.loaders.selection import Part, Selection


class ReelsetBuilder(datasets.ArrowBasedBuilder):
    """Takes the arguments of `load`. With `splits`, only those are prepared."""

    BUILDER_CONFIGS: ClassVar = [datasets.BuilderConfig(name=name, version="1.0.0") for name in CONFIGS]

    def __init__(
        self,
        path_or_repo: str | Path,
        config_name: str,
        *,
        splits: Sequence[str] = (),
        columns: Sequence[str] | None = None,
        filters: Filters | None = None,
        rows: int | None = None,
        seed: int = 0,
        with_audio: bool = False,
        revision: str | None = None,
        token: Token = None,
        cache_dir: str | Path | None = None,
    ) -> None:
        location = locate(path_or_repo, revision, token)
        self.selection = Selection(location, config_name, columns, filters, rows, seed, with_audio)
        self.splits = [self.selection.check_split(split) for split in dict.fromkeys(splits or self.selection.splits)]
        key = "-".join([self.selection.digest(), *self.splits])
        super().__init__(cache_dir=cache_dir, dataset_name="reelset", config_name=config_name, hash=key)

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(features=datasets.Features.from_arrow_schema(arrow_schema(self.selection.columns)))

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        return [datasets.SplitGenerator(split, {"parts": self.selection.parts(split)}) for split in self.splits]

    def _generate_tables(self, parts: list[Part]) -> Iterator[tuple[Key, pa.Table]]:
        schema = self.info.features.arrow_schema
        for number, part in enumerate(parts):
            for count, table in enumerate(self.selection.tables(part)):
                yield Key(number, count), pa.Table.from_arrays(table.columns, schema=schema)
