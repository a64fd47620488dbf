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
    file holds it. A video whose table rows changed is replaced. A failure never takes rows away.
    """
    if not outcomes:
        return Turnover([], set(manifest.removed))
    attempts = read_ledger(folder.ledger, ["video_id", "variant", "cause", "dropped"], outcomes)
    before = _built(attempts.slice(0, len(attempts) - len(outcomes)))
    after = _built(attempts)
    removed = pa.array(manifest.removed, pa.large_string())

    replaced = _without(before, after["video_id"])
    fresh = _without(_without(_without(after, before["video_id"]), packed), removed)
    revised = _without(_revised(before, outcomes), removed)
    replaced = pa.concat_tables([replaced, revised])
    wanted = set(fresh["video_id"].to_pylist())
    again = {(row["key"], row["video_id"]) for row in revised.to_pylist()}
    added: dict[str, Outcome] = {}
    for outcome in sorted(outcomes, key=lambda each: (each.plan, each.index)):
        if outcome.video_id and (outcome.key, outcome.video_id) in again:
            added[outcome.video_id] = outcome
        elif outcome.video_id and outcome.video_id in wanted:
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
    was_empty = _without(_without(replaced, packed), removed)["video_id"]
    is_empty = sum(not outcome.parts for outcome in added.values())
    manifest.sources.empty += is_empty - pc.count_distinct(was_empty).as_py()
    causes = pc.value_counts(latest(attempts)["cause"].drop_null()).to_pylist()
    manifest.sources.failed = dict(sorted((each["values"], each["counts"]) for each in causes))
    return Turnover(list(added.values()), {*gone, *manifest.removed})


def _revised(before: pa.Table, outcomes: list[Outcome]) -> pa.Table:
    """The earlier outcomes of sources that hold the same video as then, but with other spans or cells."""
    new = {each.key: each for each in sorted(outcomes, key=lambda each: each.plan) if each.video_id}
    earlier = before.filter(pc.is_in(before["key"], pa.array(new, pa.uint64())))
    pairs = ((old, new[old["key"]]) for old in earlier.to_pylist())
    changed = [old["video_id"] == now.video_id and old["variant"] != now.variant for old, now in pairs]
    return earlier.filter(pa.array(changed, pa.bool_()))


def _built(attempts: pa.Table) -> pa.Table:
    return latest(attempts.filter(pc.is_valid(attempts["video_id"])))


def _without(table: pa.Table, video_ids: pa.Array | pa.ChunkedArray) -> pa.Table:
    return table.filter(pc.invert(pc.is_in(table["video_id"], video_ids.cast(pa.large_string()))))
