"""Opening a dataset's shards so that all have the columns that its manifest declares."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from reelset.loaders.formats import shard_format
from reelset.loaders.location import Location
from reelset.loaders.manifest import Shard
from reelset.loaders.schema import arrow_schema


class ShardReader:
    """A `Reader` that gives nulls for a column that was added after the shard was written."""

    def __init__(self, location: Location, shard: Shard) -> None:
        self._reader = shard_format(location.manifest.format).reader(location.open(shard.path, shard.bytes))
        self._schema = arrow_schema(location.manifest.configs[shard.config].columns)
        self.names: list[str] = self._schema.names
        self.bounds = self._reader.bounds
        self.positions = np.arange(shard.rows)  # of the rows that can be taken

    def take(self, names: Sequence[str], positions: np.ndarray) -> pa.Table:
        held = [name for name in names if name in self._reader.names]
        table = self._reader.take(held, positions) if held else None
        return pa.table(
            {
                name: table[name] if table and name in held else pa.nulls(len(positions), self._schema.field(name).type)
                for name in names
            }
        )
