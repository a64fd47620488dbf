"""From the inputs of one command to a folder's plans."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reelset.builder.fetch.causes import can_change
from reelset.builder.fetch.settings import Access, DownloadSettings
from reelset.builder.folder import Folder
from reelset.builder.inspection import all_outcomes
from reelset.builder.runner.rank import Rank
from reelset.builder.sources.gather import with_stamps
from reelset.builder.sources.listing import Listing
from reelset.builder.sources.plans import Known, Plans, add_plan
from reelset.builder.sources.rows import CHUNK, LISTING, Kind, stamped
from reelset.builder.sources.urls import scrubbed
from reelset.loaders.errors import ReelsetError

Inputs = str | Path | Iterable[str | Path]


def nothing_listed(inputs: list[str | Path], listing: Listing) -> ReelsetError:
    ignored = f" Other files, by suffix: {dict(listing.ignored)}." if listing.ignored else ""
    names = ", ".join(scrubbed(str(each)) for each in inputs)
    return ReelsetError(f"There is no video or sound file in {names or 'the input'}.{ignored}")


def plan_retries(folder: Folder, rank: Rank, settings: DownloadSettings, access: Access) -> None:
    known = Known(Plans(folder))
    add_plan(folder, rank, known, _failed(folder, known, settings, access), {}, retry=True)


def _failed(folder: Folder, known: Known, settings: DownloadSettings, access: Access) -> Iterator[pa.Table]:
    """The sources whose last planned attempt failed, less the links that would only fail again."""
    outcomes = all_outcomes(folder, ["index", "cause", "detail"])
    outcomes = outcomes.filter(known.plan_of(outcomes["key"].to_numpy()) == outcomes["plan"].to_numpy())
    failed = outcomes.filter(pc.is_valid(outcomes["cause"])).sort_by([("plan", "ascending"), ("index", "ascending")])
    plans = Plans(folder)
    groups = failed["plan"].to_numpy().astype(np.int64) << 32 | failed["index"].to_numpy() // CHUNK
    for group, at, count in zip(*np.unique(groups, return_index=True, return_counts=True), strict=True):
        own = failed.slice(at, count)
        rows = plans.group(int(group >> 32), int(group & 0xFFFFFFFF)).take(own["index"].to_numpy() % CHUNK)
        kinds = rows["kind"].to_numpy()
        failures = zip(own["cause"].to_pylist(), own["detail"].to_pylist(), strict=True)
        is_open = np.array([can_change(cause, detail, settings, access) for cause, detail in failures])
        is_file = (kinds <= Kind.LISTED) & pc.is_valid(rows["location"]).to_numpy()
        yield _as_they_are_now(rows.filter(is_file))
        yield rows.filter(~is_file & (is_open | ~np.isin(kinds, (Kind.URL, Kind.LINK))))


def _as_they_are_now(files: pa.Table) -> pa.Table:
    now = {name: files[name] for name in LISTING.names} | stamped(files["location"].to_pylist())
    return with_stamps(pa.table(now, LISTING))
