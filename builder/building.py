"""`build`: all stages in turn."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from reelset.builder.extract.stage import extract, open_tasks
from reelset.builder.folder import Folder
from reelset.builder.inspection import Status, all_outcomes, status
from reelset.builder.pack.stage import pack
from reelset.builder.progress import Progress, silent
from reelset.builder.recipe import NO_CURATION, Changes, Recipe, load_recipe
from reelset.builder.runner.launch import cores
from reelset.builder.runner.rank import Rank
from reelset.builder.sources.listing import LISTING, Listing, stamped
from reelset.builder.sources.plans import Known, Plans, add_plan
from reelset.builder.sources.sample import Projection, Sample
from reelset.loaders.errors import ReelsetError

if TYPE_CHECKING:
    from reelset.builder.captions.stage import CaptionSummary


@dataclass
class BuildSummary:
    status: Status
    ignored: dict[str, int] = field(default_factory=dict)  # files in the folders that are not media, by suffix
    captions: "CaptionSummary | None" = None
    projection: Projection | None = None


class NothingBuilt(ReelsetError):
    def __init__(self, summary: BuildSummary) -> None:
        super().__init__("No source gave a row.")
        self.summary = summary


def build(
    sources: str | Path | Iterable[str | Path],
    output: str | Path,
    *,
    recipe: str | Path | Recipe | None = None,
    settings: Changes = (),
    configs: Sequence[str] | None = None,
    format: str | None = None,
    captions: bool = True,
    curation: bool = True,
    workers: int | None = None,
    retry_failed: bool = False,
    sample: int | None = None,
    seed: int = 0,
    root: str | Path | None = None,
    progress: Progress = silent,
) -> BuildSummary:
    """Build the sources into a dataset folder. Call it again to resume, or to add new and changed sources.

    Without `recipe`, an existing folder keeps its own and a new one gets the default. Any number of processes may
    make the same call at once. Raises `NothingBuilt` if the dataset ends up with no rows.
    """
    folder = Folder(output)
    folder.check_is_ours()
    shortcuts = {key: value for key, value in (("extract.configs", configs), ("pack.format", format)) if value}
    chosen = load_recipe(recipe or folder.recipe() or "default", settings).changed(
        shortcuts if curation else shortcuts | NO_CURATION
    )
    known = Known(Plans(folder))
    inputs = [sources] if isinstance(sources, str | Path) else list(sources)
    listing = Listing(inputs, Path(root) if root else None, known.__contains__)
    drawn = Sample(listing, sample, seed) if sample else None

    with folder.rank() as rank:
        folder.start(rank, chosen)
        if retry_failed:
            add_plan(folder, rank, known, _failed(folder, known), retry=True)
            known = Known(Plans(folder))
        add_plan(folder, rank, known, [drawn.table] if drawn else listing)
        del known
        if not (Plans(folder).count() or folder.is_packed()):
            ignored = f" Other files, by suffix: {dict(listing.ignored)}." if listing.ignored else ""
            raise ReelsetError(
                f"There is no video or sound file in {', '.join(map(str, inputs)) or 'the input'}.{ignored}"
            )
        captioned = _run_stages(folder, rank, chosen, captions, workers or cores(), progress)

    summary = BuildSummary(status(folder.path), dict(listing.ignored), captioned)
    if not any(summary.status.rows.values()):
        raise NothingBuilt(summary)
    summary.projection = drawn.project(folder, folder.manifest()) if drawn else None
    return summary


def _run_stages(
    folder: Folder, rank: Rank, recipe: Recipe, captions: bool, workers: int, progress: Progress
) -> "CaptionSummary | None":
    if captions:
        from reelset.builder.captions.stage import check_captioners, run_captions

        if open_tasks(folder):
            check_captioners(recipe, folder)
    extract(folder, rank, recipe, workers, progress)
    pack(folder, rank, recipe, progress)
    return run_captions(folder, rank, recipe, progress) if captions else None


def _failed(folder: Folder, known: Known) -> list[pa.Table]:
    """The sources whose last planned attempt failed, as they are now."""
    outcomes = all_outcomes(folder, ["index", "cause"])
    outcomes = outcomes.filter(known.plan_of(outcomes["key"].to_numpy()) == outcomes["plan"].to_numpy())
    failed = outcomes.filter(pc.is_valid(outcomes["cause"])).sort_by([("plan", "ascending"), ("index", "ascending")])
    plans = Plans(folder)
    table = pa.Table.from_pylist([plans.row(each["plan"], each["index"]) for each in failed.to_pylist()], LISTING)
    return [pa.table({name: table[name] for name in LISTING.names} | stamped(table["location"].to_pylist()), LISTING)]
