"""Which videos a user means by ids, URLs and file names."""

import json
from collections import defaultdict
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from reelset.builder.extract.ledger import read_ledger
from reelset.builder.folder import Folder
from reelset.builder.runner.files import replacing
from reelset.builder.sources.platforms import video_id_of
from reelset.builder.sources.urls import is_web, public_url
from reelset.loaders.errors import ReelsetError
from reelset.loaders.manifest import SOURCES_TABLE, Manifest

REMEMBERED = "removed.json"  # in the work folder: ids by the names that were given, so that a removal can be repeated
_COLUMNS = ["video_id", "source"]


def identify(folder: Folder, manifest: Manifest, names: Sequence[str]) -> list[str]:
    """The ids of the named videos, present or removed. Each name must mean one."""
    memory = folder.work / REMEMBERED
    remembered: dict[str, list[str]] = json.loads(memory.read_bytes()) if memory.exists() else {}
    spellings = {public_url(name) if is_web(name) else name: _spellings(name) for name in map(str.strip, names)}
    wanted = set().union(*spellings.values())
    present = _matches(table := pq.ParquetFile(folder.path / SOURCES_TABLE).read(_COLUMNS), wanted)
    attempted = _matches(read_ledger(folder.ledger, _COLUMNS), wanted)  # also sources that were copies of another
    removed = set(manifest.removed)
    found = {}
    for name, own in spellings.items():
        ids = set().union(*(present[spelling] for spelling in own))
        if len(ids) > 1:
            raise ReelsetError(
                f"{name!r} is the source of {len(ids)} videos, so nothing was removed. "
                f"Name the right one by its id: {', '.join(sorted(ids)[:10])}."
            )
        found[name] = sorted(ids.union(own & removed, remembered.get(name, ()), *(attempted[each] for each in own)))
    if unknown := [name for name, ids in found.items() if not ids]:
        tails = _matches(
            table, {name.split("/", depth)[-1] for name in unknown for depth in range(name.count("/") + 1)}
        )
        raise ReelsetError(
            f"{folder.path} has no video {', '.join(map(repr, unknown))}, so nothing was removed. "
            f"Name each by its `video_id` or its `source`, as in {SOURCES_TABLE}."
            + "".join(f" Did you mean {tail!r}?" for tail in sorted(tails))
        )
    with replacing(memory) as file:
        file.write_text(json.dumps(remembered | found))
    return sorted(set().union(*found.values()))


def _spellings(name: str) -> set[str]:
    """What a name may be in the column `source` or `video_id`."""
    if is_web(name):
        return {name, public_url(name), video_id_of(name) or name}
    return {name, f"youtube-{name}"}


def _matches(table: pa.Table, wanted: set[str]) -> defaultdict[str, set[str]]:
    """Video ids, by each wanted value that is their source or their id."""
    ids = defaultdict(set)
    for column in _COLUMNS:
        rows = table.select(_COLUMNS).filter(pc.is_in(table[column], pa.array(wanted, table[column].type)))
        for row in rows.drop_null().to_pylist():
            ids[row[column]].add(row["video_id"])
    return ids
