"""Reading a dataset for analysis: some columns of every shard, or all columns of a few rows."""

import wave
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reelset.builder.arguments import as_list
from reelset.loaders.columns import Config, Row
from reelset.loaders.errors import ReelsetError
from reelset.loaders.formats.embedded import Embedded
from reelset.loaders.location import Location
from reelset.loaders.manifest import MANIFEST, SOURCES_TABLE, Shard
from reelset.loaders.schema import media_names
from reelset.loaders.selection import MAX_GROUPS, Part, Selection
from reelset.loaders.shards import ShardReader

AHEAD = 4
BATCH_ROWS = 50_000
CAPTIONED = pc.field("text").is_valid()


class Place(NamedTuple):
    shard: str
    position: int


def ahead[A, B](work: Callable[[A], B], items: Iterable[A], count: int = AHEAD) -> Iterator[B]:
    """`map` in threads, holding only a few results."""
    with ThreadPoolExecutor(count) as pool:
        waiting: deque[Future[B]] = deque()
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > count:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def scan(location: Location, shards: Sequence[Shard], names: Sequence[str]) -> Iterator[tuple[Place, pa.Table]]:
    """Plain columns in batches, each with the place of its first row."""

    def read(shard: Shard) -> pa.Table:
        with reading(shard.path):
            reader = ShardReader(location, shard)
            return reader.take(names, reader.positions)

    for shard, table in zip(shards, ahead(read, shards), strict=True):
        for start in range(0, len(table), BATCH_ROWS):
            yield Place(shard.path, start), table.slice(start, BATCH_ROWS)


def sources(location: Location, names: Sequence[str]) -> Iterator[pa.RecordBatch]:
    file = location.open(SOURCES_TABLE)
    with reading(SOURCES_TABLE):
        yield from Embedded(file, (0, file.size)).parquet.iter_batches(BATCH_ROWS, columns=names, use_threads=False)


def sample_column(location: Location, config: Config, name: str, rows: int, seed: int) -> Iterator[pa.ChunkedArray]:
    """A large sample of all splits that costs little more than its bytes. `rows` is at most what the config has."""
    manifest, before = location.manifest, 0
    for split in manifest.splits(config):
        after = before + sum(shard.rows for shard in manifest.shards_of(config, split))
        if share := after * rows // manifest.rows(config) - before * rows // manifest.rows(config):
            selection = Selection(location, config, [name], rows=share, seed=seed)
            for part in selection.parts(split):
                with reading(part.shard.path):
                    yield from (table[name] for table in selection.tables(part))
        before = after


def random_places(location: Location, config: Config, count: int, seed: int, captioned: bool = False) -> list[Place]:
    """A simple random sample of all splits, in random order. Smaller than `count` if the rows are fewer."""
    shards = location.manifest.shards_of(config)
    is_whole = not captioned or all("text" in each.filled and each.filled["text"].rows == each.rows for each in shards)
    selection = Selection(location, config, ["id"], None if is_whole else CAPTIONED)
    parts: list[Part] = [part for split in selection.splits for part in selection.parts(split, counted=True)]
    starts = np.cumsum([0, *(part.rows for part in parts)])
    numbers = np.random.default_rng(seed).choice(starts[-1], min(count, starts[-1]), replace=False)
    owners = np.searchsorted(starts, numbers, "right") - 1
    return [
        Place(parts[owner].shard.path, int(parts[owner].at(number - starts[owner])))
        for owner, number in zip(owners, numbers, strict=True)
    ]


def fetch(location: Location, places: Iterable[Place]) -> Iterator[tuple[Place, Row]]:
    """Whole rows, shard by shard."""
    wanted = defaultdict(set)
    for place in places:
        wanted[place.shard].add(place.position)
    for shard in location.manifest.shards:
        if positions := sorted(wanted[shard.path]):
            with reading(shard.path):
                reader = ShardReader(location, shard)
                for start in range(0, len(positions), MAX_GROUPS):
                    own = positions[start : start + MAX_GROUPS]
                    rows = reader.take(reader.names, np.array(own)).to_pylist()
                    yield from zip((Place(shard.path, position) for position in own), rows, strict=True)


def chosen_configs(location: Location, configs: Sequence[str] | None, with_media: bool = False) -> list[Config]:
    if not (present := location.manifest.configs_with_rows()):
        raise ReelsetError(f"{location.name} has no rows.")
    if with_media and not media_names(location.manifest.configs[present[0]].columns):
        raise ReelsetError(f"{location.name} holds no media. Name the dataset of which it is the twin.")
    return list(dict.fromkeys(Selection(location, config).config for config in as_list(configs) or present))


def local_folder(location: Location) -> Path | None:
    return folder if ((folder := Path(location.name)) / MANIFEST).is_file() else None


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Turn what pyarrow and the decoders say of bad bytes into advice."""
    try:
        yield
    except (OSError, ValueError, ArithmeticError, EOFError, wave.Error, pa.ArrowException) as error:
        raise ReelsetError(f"Cannot read {what} ({error}). If it is damaged, `reelset verify` tells.") from None
