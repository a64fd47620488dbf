"""Which videos a round adds to the dataset, and which it takes out."""

import json
from collections import Counter
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from reelset.builder.extract.ledger import latest, read_ledger
from reelset.builder.extract.outcome import Outcome
from reelset.builder.folder import Folder
from reelset.loaders.manifest import Manifest


@dataclass
class Turnover:
    added: list[Outcome]
    gone: set[str]


def turn_over(folder: Folder, manifest: Manifest, packed: pa.ChunkedArray, outcomes: list[Outcome]) -> Turnover:
    """Settle new outcomes against earlier ones and the `packed` video ids, and update the manifest's counts.

    Of files with the same bytes the first planned gives the rows. A changed file's old video goes once no other
    file holds it. A failure never takes rows away.
    """
    if not outcomes:
        return Turnover([], set(manifest.removed))
    attempts = read_ledger(folder.ledger, ["video_id", "cause", "dropped"], outcomes)
    before = _built(attempts.slice(0, len(attempts) - len(outcomes)))
    after = _built(attempts)
    removed = pa.array(manifest.removed, pa.large_string())

    replaced = _without(before, after["video_id"])
    fresh = _without(_without(_without(after, before["video_id"]), packed), removed)
    wanted = set(fresh["video_id"].to_pylist())
    added: dict[str, Outcome] = {}
    for outcome in sorted(outcomes, key=lambda each: (each.plan, each.index)):
        if outcome.video_id and outcome.video_id in wanted:
            added.setdefault(outcome.video_id, outcome)

    gone = dict(zip(replaced["video_id"].to_pylist(), map(json.loads, replaced["dropped"].to_pylist()), strict=True))
    for config, info in manifest.configs.items():
        dropped = Counter(info.dropped)
        for outcome in added.values():
            dropped.update(outcome.dropped.get(config, {}))
        for counts in gone.values():
            dropped.subtract(counts.get(config, {}))
        info.dropped = dict(sorted((+dropped).items()))
    manifest.sources.duplicates = len(after) - pc.count_distinct(after["video_id"]).as_py()
    causes = pc.value_counts(latest(attempts)["cause"].drop_null()).to_pylist()
    manifest.sources.failed = dict(sorted((each["values"], each["counts"]) for each in causes))
    return Turnover(list(added.values()), {*gone, *manifest.removed})


def _built(attempts: pa.Table) -> pa.Table:
    return latest(attempts.filter(pc.is_valid(attempts["video_id"])))


def _without(table: pa.Table, video_ids: pa.Array | pa.ChunkedArray) -> pa.Table:
    return table.filter(pc.invert(pc.is_in(table["video_id"], video_ids.cast(pa.large_string()))))
