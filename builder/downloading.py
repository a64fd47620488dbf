"""`download`: fetch sources and keep them, for a build on machines without the internet."""

import json
import select
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from reelset.builder.arguments import as_list
from reelset.builder.extract.outcome import OUTCOMES, Outcome, SourceError, read_outcomes
from reelset.builder.extract.pool import Job
from reelset.builder.extract.stage import journalled, work_through
from reelset.builder.fetch.settings import Access
from reelset.builder.folder import WORK, Folder
from reelset.builder.inspection import Problem
from reelset.builder.media.container import open_input
from reelset.builder.progress import Progress, silent
from reelset.builder.recipe import Changes, Recipe, load_recipe
from reelset.builder.runner.files import names, replacing, sync
from reelset.builder.sources.kept import DOWNLOADS, KEPT, facts_json, facts_path, file_name
from reelset.builder.sources.listing import Listing
from reelset.builder.sources.media import MEDIA_SUFFIXES
from reelset.builder.sources.planning import Inputs, nothing_listed, plan_retries
from reelset.builder.sources.plans import Known, Plans, add_plan
from reelset.builder.sources.rows import CHUNK
from reelset.builder.sources.sample import Sample
from reelset.builder.sources.supply import Supply
from reelset.builder.tables.layout import Layout
from reelset.loaders.errors import ReelsetError

FAILURES = "failures.jsonl"


@dataclass
class Downloads:
    sources: int
    kept: int
    failed: dict[str, int]  # by cause
    examples: list[Problem]  # a few of each cause
    stopped: str | None  # why the run ended early


def download(
    sources: Inputs,
    output: str | Path,
    *,
    recipe: str | Path | Recipe | None = None,
    settings: Changes = (),
    configs: Sequence[str] | None = None,
    licenses: Sequence[str] = (),
    subtitles: Sequence[str] = (),
    retry_failed: bool = False,
    sample: int | None = None,
    seed: int = 0,
    root: str | Path | None = None,
    layout: Layout | None = None,
    access: Access | None = None,
    progress: Progress = silent,
) -> Downloads:
    """Fetch the sources into a folder, which `build` turns into the same rows as it would the sources themselves.

    Call it again to resume or to add sources. Any number of processes may make the same call at once.
    """
    path, access = Path(output).expanduser().absolute(), access or Access()
    folder = side_work(path, "download")
    shortcuts = {"extract.configs": configs, "download.licenses": licenses, "download.subtitles": subtitles}
    chosen = load_recipe(recipe or folder.recipe() or "default", settings)
    chosen = chosen.changed({key: value for key, value in shortcuts.items() if value})
    listing = Listing(inputs := as_list(sources), root, lambda _: False, layout)
    with listing.secrets, folder.rank() as rank:
        folder.start(rank, chosen)
        if retry_failed:
            plan_retries(folder, rank, chosen.download, access)
        tables = [Sample(listing, sample, seed).table] if sample else listing
        add_plan(folder, rank, Known(Plans(folder)), tables, listing.columns)
        if not Plans(folder).count():
            raise nothing_listed(inputs, listing)
        keeper = _Keeper(path, chosen.limits.max_pixels)
        stopped = work_through(folder, rank, chosen, keeper, Supply(access, listing.secrets), progress)
    return _write_tables(folder, path, stopped)


def side_work(output: Path, command: str) -> Folder:
    """The plans and outcomes of a command other than `build`, where packing does not look for any."""
    folder = Folder(output / WORK / command)
    if output.is_file() or (set(names(output)) - {"lost+found"} and not folder.path.exists()):
        raise ReelsetError(f"{output} holds other files than those of `reelset {command}`. Name a new or empty folder.")
    return folder


def newest_outcomes(folder: Folder) -> Iterator[tuple[str, Outcome]]:
    """Every outcome with its task, those of later plans first."""
    for task in reversed(names(folder.parts)):
        done = folder.extract / "done" / task / OUTCOMES
        yield from (
            (task, each) for each in (read_outcomes(done) if done.exists() else journalled(folder, task).values())
        )


class _Keeper:
    """Stands in for the workers: it moves each file to its place."""

    stage, has_room = "download", True

    def __init__(self, folder: Path, max_pixels: int) -> None:
        self.jobs: list[Job] = []
        self._folder, self._max_pixels = folder, max_pixels

    def warm_up(self) -> None:
        pass

    def start(self, job: Job) -> None:
        self.jobs.append(job)

    def finished(self, timeout: float, wake: Sequence[int] = ()) -> Iterator[tuple[Job, None]]:
        select.select(wake, [], [], 0 if self.jobs else timeout)
        while self.jobs:
            try:
                self._keep(job := self.jobs.pop())
            except SourceError as error:
                job.outcome.fail(error)
            yield job, None

    def _keep(self, job: Job) -> None:
        if not (file := Path(job.path)).is_file():
            raise SourceError("missing", "there is no such file")
        open_input(job.path, self._max_pixels)[0].close()
        name = file_name(job.outcome.key, file.suffix.lower() if file.suffix.lower() in MEDIA_SUFFIXES else "")
        with replacing(facts_path(self._folder / name)) as draft:
            draft.write_text(facts_json(job.extras.facts, job.outcome.source), encoding="utf-8")
        with replacing(self._folder / name) as draft:
            (shutil.move if job.scratch else shutil.copyfile)(file, draft)
        sync((self._folder / name).parent)
        job.outcome.parts = [name]


def _write_tables(folder: Folder, path: Path, stopped: str | None) -> Downloads:
    """A source keeps its file if a later try at it failed."""
    plans, causes, examples = Plans(folder), Counter[str](), []
    kept: set[int] = set()
    failed: set[int] = set()
    schema = KEPT.with_metadata({"columns": json.dumps(plans.columns())})
    with (
        replacing(path / DOWNLOADS) as table,
        replacing(path / FAILURES) as failures,
        pq.ParquetWriter(table, schema, compression="zstd") as writer,
        failures.open("w", encoding="utf-8") as lines,
    ):
        rows = []
        for _, outcome in newest_outcomes(folder):
            if outcome.parts and outcome.key not in kept:
                kept.add(outcome.key)
                rows.append(plans.row(outcome.plan, outcome.index) | {"file": outcome.parts[0]})
            elif outcome.cause and outcome.key not in kept and outcome.key not in failed:
                failed.add(outcome.key)
                causes[outcome.cause] += 1
                lines.write((problem := Problem(**vars(outcome))).model_dump_json() + "\n")
                examples += [problem] * (causes[outcome.cause] <= 3)
            if len(rows) == CHUNK:
                writer.write_table(pa.Table.from_pylist(rows, schema))
                rows = []
        writer.write_table(pa.Table.from_pylist(rows, schema))
    return Downloads(len(Known(plans).keys) - 1, len(kept), dict(causes.most_common()), examples, stopped)
