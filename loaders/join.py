"""Clips together with their sound rows, which have the same ids."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reelset.loaders.columns import Columns
from reelset.loaders.errors import ReelsetError
from reelset.loaders.formats.embedded import Embedded
from reelset.loaders.location import Location
from reelset.loaders.manifest import SOURCES_TABLE, Shard
from reelset.loaders.shards import ShardReader

SHARED = ("id", "video_id", "source", "start", "end")


class Join:
    def __init__(self, location: Location, config: str) -> None:
        manifest = location.manifest
        if config != "video":
            raise ReelsetError(f"with_audio joins sound rows to clips, so it needs the config 'video', not {config!r}.")
        if not manifest.shards_of("audio"):
            raise ReelsetError(f"{location.name} has no sound rows to join: it lacks the config 'audio'.")
        if manifest.recipe.get("extract", {}).get("audio", {}).get("window_seconds"):
            raise ReelsetError(
                f"The sound rows of {location.name} are fixed windows, which do not match its clips. "
                "Each clip's own sound is in its MP4."
            )
        self._location = location
        sound = manifest.configs["audio"].columns
        own = [name for name in sound if name not in SHARED and not name.startswith("meta_")]
        self._renamed = {name if name == "audio" else f"audio_{name}": name for name in own}
        self.columns: Columns = {new: sound[old] for new, old in self._renamed.items()}
        self._partners = _partners(location)

    def open(self, shard: Shard) -> JoinedReader:
        sounds = [ShardReader(self._location, partner) for partner in self._partners.get(shard.path, [])]
        return JoinedReader(ShardReader(self._location, shard), sounds, self._renamed)


def _partners(location: Location) -> dict[str, list[Shard]]:
    """For each shard, the sound shards that hold rows of the same videos."""
    sounds = {shard.path: shard for shard in location.manifest.shards_of("audio")}
    file = location.open(SOURCES_TABLE)
    sources = Embedded(file, (0, file.size))
    found: dict[str, set[str]] = defaultdict(set)
    for group in range(len(sources.bounds) - 1):
        for joined in pc.binary_join(sources.read(["shards"], [group])["shards"], " ").unique().to_pylist():
            paths = joined.split()
            for path in paths:
                found[path].update(sounds.keys() & paths)
    return {path: [sounds[each] for each in sorted(partners)] for path, partners in found.items()}


class JoinedReader:
    """A `Reader` of those clips of one shard that have a sound row."""

    def __init__(self, clips: ShardReader, sounds: list[ShardReader], renamed: dict[str, str]) -> None:
        self._clips, self._sounds, self._renamed = clips, sounds, renamed
        self.names, self.bounds = [*clips.names, *renamed], clips.bounds
        ids = clips.take(["id"], clips.positions)["id"]
        # For each sound shard, where each clip's sound lies in it, or -1.
        self._places = [
            pc.index_in(ids, sound.take(["id"], sound.positions)["id"]).fill_null(-1).to_numpy() for sound in sounds
        ]
        self.positions = np.flatnonzero(np.any([places >= 0 for places in self._places], axis=0))

    def take(self, names: Sequence[str], positions: np.ndarray) -> pa.Table:
        own = [name for name in names if name not in self._renamed]
        columns = dict(zip(own, self._clips.take(own, positions).columns, strict=True))
        if added := [name for name in names if name in self._renamed]:
            pieces, owners = [], []
            for sound, all_places in zip(self._sounds, self._places, strict=True):
                places = all_places[positions]
                if len(found := np.argsort(places)[np.count_nonzero(places < 0) :]):
                    pieces.append(sound.take([self._renamed[name] for name in added], places[found]))
                    owners.append(found)
            joined = pa.concat_tables(pieces).take(np.argsort(np.concatenate(owners)))
            columns.update(zip(added, joined.columns, strict=True))
        return pa.table({name: columns[name] for name in names})
