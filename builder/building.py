"""`build`: all stages in turn."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from reelset.builder.arguments import as_list
from reelset.builder.captions.wishes import keep_wishes, with_wishes
from reelset.builder.extract.pool import Pool
from reelset.builder.extract.stage import open_tasks, work_through
from reelset.builder.fetch.settings import Access
from reelset.builder.folder import Folder
from reelset.builder.inspection import Status, status
from reelset.builder.pack.checks import check_packing
from reelset.builder.pack.stage import pack
from reelset.builder.progress import Progress, silent
from reelset.builder.recipe import NO_CURATION, Changes, Recipe, load_recipe
from reelset.builder.runner.launch import cores
from reelset.builder.sources.listing import Listing
from reelset.builder.sources.planning import Inputs, nothing_listed, plan_retries
from reelset.builder.sources.plans import Known, Plans, add_plan
from reelset.builder.sources.sample import Projection, Sample
from reelset.builder.sources.supply import Supply
from reelset.builder.tables.layout import Layout
from reelset.loaders.errors import ReelsetError
lazy from reelset.builder.captions.stage import CaptionSummary, check_captioners, run_captions


@dataclass
class BuildSummary:
    status: Status
    ignored: dict[str, int] = field(
        default_factory=dict
    )  # files that are not media, by suffix, and rows that name none
    captions: CaptionSummary | None = None
    projection: Projection | None = None


class Incomplete(ReelsetError):
    def __init__(self, message: str, summary: BuildSummary) -> None:
        super().__init__(message)
        self.summary = summary


class NothingBuilt(Incomplete):
    """The dataset has no rows."""


class StoppedEarly(Incomplete):
    """Nearly all downloads failed for one cause, and the other sources were left for the next run."""


def build(
    sources: Inputs,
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
    licenses: Sequence[str] = (),
    subtitles: Sequence[str] = (),
    root: str | Path | None = None,
    layout: Layout | None = None,
    access: Access | None = None,
    progress: Progress = silent,
) -> BuildSummary:
    """Build the sources into a dataset folder. Call it again to resume, or to add new and changed sources.

    Without `recipe`, an existing folder keeps its own and a new one gets the default. Any number of processes may
    make the same call at once. Raises `NothingBuilt` or `StoppedEarly`, each with the summary.
    """
    folder = Folder(output)
    folder.check_is_ours()
    shortcuts = {"extract.configs": configs, "pack.format": format}
    shortcuts |= {"download.licenses": licenses, "download.subtitles": subtitles}
    changes = {key: value for key, value in shortcuts.items() if value} | ({} if curation else NO_CURATION)
    stored = folder.recipe()
    chosen = load_recipe(recipe or (stored and with_wishes(folder, stored)) or "default", settings).changed(changes)
    check_packing(folder, chosen)
    known, inputs = Known(Plans(folder)), as_list(sources)
    listing = Listing(inputs, root, known.__contains__, layout)
    supply = Supply(access or Access(), listing.secrets)

    with listing.secrets, folder.rank() as rank:
        folder.start(rank, chosen)
        keep_wishes(folder, chosen)
        with Pool(workers or cores(), chosen.extract, chosen.limits, examples=folder.work) as pool:
            if retry_failed:
                plan_retries(folder, rank, chosen.download, supply.access)
                known = Known(Plans(folder))
            drawn = Sample(listing, sample, seed) if sample else None
            add_plan(folder, rank, known, [drawn.table] if drawn else listing, listing.columns)
            del known
            if not (Plans(folder).count() or folder.is_packed()):
                raise nothing_listed(inputs, listing)
            if has_work := bool(open_tasks(folder)):
                chosen.extract.filters.check_runnable()
            if captions and has_work:
                check_captioners(chosen, folder)
            stopped = work_through(folder, rank, chosen, pool, supply, progress)
        pack(folder, rank, chosen, progress)
        captioned = run_captions(folder, rank, chosen, progress) if captions and not stopped else None

    summary = BuildSummary(status(folder.path), dict(listing.ignored), captioned)
    if stopped:
        raise StoppedEarly(stopped, summary)
    if not any(summary.status.rows.values()):
        raise NothingBuilt("No source gave a row.", summary)
    summary.projection = drawn.project(folder, folder.manifest()) if drawn else None
    return summary
