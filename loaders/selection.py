"""The rows and columns of one config that a user asked for, and how to fetch only those."""

import hashlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import cast

import numpy as np
import pyarrow as pa

from reelset.loaders.columns import Columns, Config
from reelset.loaders.errors import ReelsetError, check_count, nearest
from reelset.loaders.filters import Filter, Filters
from reelset.loaders.formats import Reader
from reelset.loaders.join import Join, JoinedReader
from reelset.loaders.location import Location
from reelset.loaders.manifest import Shard
from reelset.loaders.schema import media_names
from reelset.loaders.shards import ShardReader

MAX_GROUPS = 16  # fetched at once


@dataclass(frozen=True)
class Part:
    """The chosen rows of one shard. Without positions: all that pass the filters."""

    shard: Shard
    positions: np.ndarray | None = None

    @property
    def rows(self) -> int:
        return self.shard.rows if self.positions is None else len(self.positions)

    def at(self, numbers: np.ndarray) -> np.ndarray:
        return numbers if self.positions is None else self.positions[numbers]


class Selection:
    def __init__(
        self,
        location: Location,
        config: str,
        columns: Sequence[str] | None = None,
        filters: Filters | None = None,
        rows: int | None = None,
        seed: int = 0,
        with_audio: bool = False,
    ) -> None:
        manifest = location.manifest
        self.location = location
        self.config = cast(Config, self._checked(config, manifest.configs_with_rows(), "config"))
        self.splits = manifest.splits(config)
        self._join = Join(location, config) if with_audio else None
        known = manifest.configs[self.config].columns | (self._join.columns if self._join else {})
        names = [columns] if isinstance(columns, str) else list(known) if columns is None else columns
        self.columns: Columns = {name: known[self._checked(name, list(known), "column")] for name in names}
        if not self.columns:
            raise ReelsetError("`columns` is empty. Name at least one, or leave it out for all.")
        if rows is not None:
            check_count("rows", rows)
        check_count("seed", seed, 0)
        unfiltered = filters is None or (isinstance(filters, list) and not filters)
        self._filter = None if unfiltered else Filter(filters, known)
        self._rows, self._seed = rows, seed

    def _checked(self, name: str, choices: Sequence[str], kind: str) -> str:
        if name not in choices:
            advice = f" Did you mean {nearest(str(name), choices)!r}? It has: {', '.join(choices)}." if choices else ""
            raise ReelsetError(f"{self.location.name} has no {kind} {name!r}.{advice}")
        return name

    def check_split(self, split: str) -> str:
        return self._checked(split, self.splits, "split")

    def digest(self) -> str:
        """Changes with the chosen rows and their content, and with nothing else."""
        configs = [self.config, "audio"] if self._join else [self.config]
        content = [shard.sha256 for config in configs for shard in self.location.manifest.shards_of(config)]
        subset = self._rows and (self._rows, self._seed)
        digest = hashlib.sha256(repr((configs, content, self.columns, subset)).encode())
        if self._filter:  # its text would leave out the middle of a long list
            digest.update(self._filter.expression.__reduce__()[1][0])
        return digest.hexdigest()[:32]

    def open(self, shard: Shard) -> ShardReader | JoinedReader:
        return self._join.open(shard) if self._join else ShardReader(self.location, shard)

    def _passing(self, reader: ShardReader | JoinedReader) -> np.ndarray:
        found = reader.positions
        return self._filter.apply(reader, found) if self._filter and len(found) else found

    def parts(self, split: str, counted: bool = False) -> list[Part]:
        """Filters are applied only when a part is read, unless its rows must be `counted` or a subset drawn."""
        parts = [Part(shard) for shard in self.location.manifest.shards_of(self.config, self.check_split(split))]
        if (self._filter or self._join) and (counted or self._rows):
            with ThreadPoolExecutor(8) as pool:
                parts = list(pool.map(lambda part: Part(part.shard, self._passing(self.open(part.shard))), parts))
        return [part for part in (self._subset(parts, self._rows, split) if self._rows else parts) if part.rows]

    def _subset(self, parts: list[Part], rows: int, split: str) -> list[Part]:
        """From each shard its share of the rows, as one run from a random start. Every row is as likely as any other.

        Rows lie in random order within a shard, so a run is a random sample that costs little more than its bytes.
        """
        total = sum(part.rows for part in parts)
        if rows > total:
            raise ReelsetError(f"Cannot draw {rows:,} rows from the split {split!r}, which offers {total:,}.")
        random = np.random.default_rng(self._seed)
        shift = int(random.integers(total))
        marks = [(before * int(rows) + shift) // total for before in accumulate((p.rows for p in parts), initial=0)]
        return [
            Part(part.shard, part.at(np.sort((random.integers(part.rows) + np.arange(high - low)) % part.rows)))
            for part, (low, high) in zip(parts, pairwise(marks), strict=True)
            if high > low
        ]

    def tables(self, part: Part) -> Iterator[pa.Table]:
        """A part's rows. The first table comes from one group, so that it comes soon."""
        reader = self.open(part.shard)
        return self.read(reader, self._passing(reader) if part.positions is None else part.positions, 1)

    def read(self, reader: Reader, positions: np.ndarray, first_groups: int = MAX_GROUPS) -> Iterator[pa.Table]:
        """The rows at ascending positions, with the media of only a few groups in memory at a time."""
        cuts = np.unique(np.searchsorted(positions, reader.bounds))
        done, step = 0, first_groups if media_names(self.columns) else len(cuts)
        while done < len(cuts) - 1:
            end = min(done + step, len(cuts) - 1)
            yield reader.take(list(self.columns), positions[cuts[done] : cuts[end]])
            done, step = end, min(2 * step, MAX_GROUPS)
