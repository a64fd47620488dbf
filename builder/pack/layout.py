"""Which rows go into which shard."""

from pathlib import Path

from reelset.builder.extract.parts import Entry, media_size
from reelset.builder.pack.shard import ShardJob, Slice
from reelset.loaders.columns import Config
from reelset.loaders.formats import shard_format
from reelset.loaders.manifest import Manifest, shard_path

# Bytes allowed for a row's other columns, a caption among them. A tar adds headers and padding for each file.
ROW_OVERHEAD = {"parquet": 1000, "arrow": 1000, "webdataset": 5000}


class Layout:
    """Fills the last shard of each config and split, then starts new ones. Other shards keep their rows."""

    def __init__(self, manifest: Manifest, shard_bytes: float) -> None:
        self.jobs: dict[str, ShardJob] = {}
        self._limit, self._overhead = shard_bytes, ROW_OVERHEAD[manifest.format]
        self._suffix = shard_format(manifest.format).SUFFIX
        self._old = {shard.path: shard for shard in manifest.shards}
        # The number and size of the shard being filled. The manifest lists shards in order.
        self._open: dict[tuple[str, str], tuple[int, int]] = {
            (shard.config, shard.split): (int(Path(shard.path).stem.rpartition("-")[2]), shard.bytes)
            for shard in manifest.shards
        }

    def rewrite(self, path: str) -> ShardJob:
        old = self._old[path]
        return self.jobs.setdefault(path, ShardJob(path=path, config=old.config, split=old.split, old=old))

    def place(self, config: Config, split: str, part: str, source: str, entries: dict[int, Entry]) -> list[str]:
        """Assign a part's rows of one config, given by position, and return the shards that got them."""
        number, size = self._open.get((config, split), (0, 0))
        spans: dict[int, list[int]] = {}
        for position, entry in entries.items():
            needed = media_size(entry) + self._overhead
            if size and size + needed > self._limit:
                number, size = number + 1, 0
            size += needed
            spans.setdefault(number, []).append(position)
        self._open[config, split] = number, size
        paths = [shard_path(config, split, each, self._suffix) for each in spans]
        for path, positions in zip(paths, spans.values(), strict=True):
            if path not in self.jobs:
                self.jobs[path] = ShardJob(path=path, config=config, split=split, old=self._old.get(path))
            self.jobs[path].slices.append(Slice(part, source, positions))
        return paths
