"""A config's plain columns as one table, with those of each row's video."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reelset.loaders.columns import Config
from reelset.loaders.formats import shard_format
from reelset.loaders.manifest import Manifest
from reelset.loaders.ranges import LocalFile
from reelset.loaders.schema import arrow_schema, plain_names

PLACE = "_place"  # a row's number in its config


def column_types(manifest: Manifest, sources: pa.Table) -> dict[str, pa.DataType]:
    """Every column that a subset can be chosen by."""
    types = {field.name: field.type for field in sources.schema if field.name != "shards"}
    for info in manifest.configs.values():
        schema = arrow_schema(info.columns)
        types |= {name: schema.field(name).type for name in plain_names(info.columns)}
    return types


def read_table(folder: Path, manifest: Manifest, sources: pa.Table, config: Config, names: Collection[str]) -> pa.Table:
    """A column that only other configs have is null."""
    types = column_types(manifest, sources)
    wanted = [name for name in types if name in names or name in ("id", "video_id")]
    own = [name for name in wanted if name in manifest.configs[config].columns]
    tables = []
    for shard in manifest.shards_of(config):
        reader = shard_format(manifest.format).reader(LocalFile(folder / shard.path))
        tables.append(reader.take([name for name in own if name in reader.names], np.arange(shard.rows)))
    table = pa.concat_tables(tables, promote_options="default")
    videos = pc.index_in(table["video_id"], sources["video_id"].combine_chunks())
    for name in (name for name in wanted if name not in table.column_names):
        is_videos = name in sources.column_names and name not in own
        table = table.append_column(
            name, sources[name].take(videos) if is_videos else pa.nulls(len(table), types[name])
        )
    return table.append_column(PLACE, pa.array(np.arange(len(table))))
