"""A twin as a listing: each of its videos with the rows that are wanted of it. A twin is a stranger's table."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from reelset.builder.sources.gather import gathered
from reelset.builder.sources.listing import Listing
from reelset.builder.sources.rows import CHUNK, LISTING, MISSING, Kind, hashes, listing, with_given
from reelset.builder.sources.urls import is_web, public_url
from reelset.loaders.columns import COLUMNS, MEDIA_TYPES, Columns, Config, Row
from reelset.loaders.errors import ReelsetError
from reelset.loaders.formats import shard_format
from reelset.loaders.location import locate
from reelset.loaders.manifest import SOURCES_TABLE, Shard

_TIMES = ("start", "end", "time")


class Twin:
    def __init__(self, name: str | Path, configs: Sequence[str] | None) -> None:
        self._location = locate(name)
        self.manifest = self._location.manifest
        if unknown := set(configs or ()) - set(self.manifest.configs_with_rows()):
            raise ReelsetError(
                f"{name} has no {' or '.join(unknown)}. It has {', '.join(self.manifest.configs_with_rows())}."
            )
        self.configs = [config for config in self.manifest.configs_with_rows() if config in (configs or [config])]
        self.shards = [shard for shard in self.manifest.shards if shard.config in self.configs]
        table = self._location.open(SOURCES_TABLE)
        self.sources = pq.read_table(pa.BufferReader(table.fetch([(0, table.size)])[0]))

    def columns(self, config: Config) -> Columns:
        """With the media's."""
        media = {name: kind for name, kind in COLUMNS[config].items() if kind in MEDIA_TYPES}
        return media | self._plain(config)

    def rows(self, shard: Shard, names: Sequence[str] | None = None) -> list[Row]:
        reader = shard_format(self.manifest.format).reader(self._location.open(shard.path, shard.bytes))
        wanted = [name for name in self._plain(shard.config) if name in (names or [name])]
        return reader.take(wanted, np.arange(shard.rows)).to_pylist()

    def listing(self, at_hand: Listing) -> Iterator[pa.Table]:
        """A video's first row says where it is: among the sources at hand, or else at its link."""
        for table in gathered(self._mentions(at_hand)):
            yield table.filter(pc.match_substring(table["given"], '{"config"'))

    def _plain(self, config: Config) -> Columns:
        return {name: kind for name, kind in self.manifest.configs[config].columns.items() if kind not in MEDIA_TYPES}

    def _mentions(self, at_hand: Listing) -> Iterator[pa.Table]:
        found = self._matches(at_hand)
        for start in range(0, len(self.sources), CHUNK):
            videos = (
                self.sources.slice(start, CHUNK).select(["video_id", "source", "collection", "duration"]).to_pylist()
            )
            keys = hashes([video["video_id"] for video in videos])
            rows = [_place(video) | found.get(at, {}) for at, video in enumerate(videos, start)]
            hidden = [(at, at_hand.secrets.get(row["key"])) for at, row in enumerate(rows) if "key" in row]
            if hidden := [(at, secret) for at, secret in hidden if secret]:
                at_hand.secrets.add(keys[[at for at, _ in hidden]], pa.array([secret for _, secret in hidden]))
            for row, video, key in zip(rows, videos, keys.tolist(), strict=True):
                row |= {"key": key, "given": json.dumps({name: video[name] for name in ("video_id", "duration")})}
            yield pa.Table.from_pylist(rows, LISTING)
        for shard in self.shards:
            rows = self.rows(shard, ["id", "video_id", *_TIMES])
            keys, zeros = hashes([row.pop("video_id") for row in rows]), np.zeros(len(rows), np.int8)
            nowhere = {"location": pa.nulls(len(rows)), "source": [""] * len(rows), "size": zeros, "stamp": zeros}
            given = pa.array([json.dumps({"config": shard.config} | row) for row in rows])
            yield with_given(listing(Kind.FILE, "", key=keys, **nowhere), given)

    def _matches(self, at_hand: Listing) -> dict[int, Row]:
        """Listing rows by the twin's video. Where a name is not unique, the collection decides."""
        found: dict[int, Row] = {}
        by_name: defaultdict[str, list[int]] = defaultdict(list)
        for table in at_hand:
            for at, name in () if by_name else enumerate(self.sources["source"].to_pylist()):
                by_name[name].append(at)
            for row in table.to_pylist():
                for at in by_name.get(row["source"], ()):
                    if at not in found or row["collection"] == self.sources["collection"][at].as_py():
                        found[at] = row
        return found


def _place(video: Row) -> Row:
    source = video["source"] or ""
    row = {"source": source, "collection": video["collection"] or "", "size": 0}
    if is_web(source):
        return row | {"location": public_url(source).encode(), "kind": Kind.LINK, "stamp": 1}
    return row | {"kind": Kind.FILE, "stamp": MISSING}
