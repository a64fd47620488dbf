"""The videos of a dataset that show what a benchmark's videos show."""

from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from reelset.builder.duplicates.finder import Finder
from reelset.builder.duplicates.library import Copy
from reelset.builder.duplicates.store import Store
from reelset.builder.extract.outcome import Outcome
from reelset.builder.extract.pool import Job, Pool
from reelset.builder.pack.curation import signature_in
from reelset.builder.progress import Progress
from reelset.builder.recipe import Recipe
from reelset.builder.runner.board import POLL_SECONDS
from reelset.builder.runner.launch import cores
from reelset.builder.sources.listing import Listing
from reelset.loaders.errors import ReelsetError


def compare(
    path: Path, store: Store, packed: Collection[str], recipe: Recipe, progress: Progress
) -> Iterator[tuple[Outcome, list[Copy]]]:
    """Each test video in a file or folder, with what it repeats of the `packed` videos."""
    files = [row for table in Listing([path], None, lambda _: False) for row in table.to_pylist()]
    if not files:
        raise ReelsetError(f"There is no video or sound file in {path}.")
    with TemporaryDirectory(prefix="reelset-") as name:
        outcomes = (Outcome(0, at, row["key"], row["source"], "", row["size"]) for at, row in enumerate(files))
        jobs = [Job.of("", row, outcome, Path(name), {}) for row, outcome in zip(files, outcomes, strict=True)]
        _sign(jobs, recipe, progress)
        signatures = {
            f"test {job.outcome.index}": partial(signature_in, Path(name) / job.outcome.parts[-1])
            for job in jobs
            if job.outcome.parts
        }
        if not signatures:
            raise ReelsetError(f"No video in {path} can be read. {jobs[0].outcome.source}: {jobs[0].outcome.detail}")
        checked = Finder(store, packed, signatures, {}, keyframes=True).check_all(signatures)
        for job in jobs:
            yield job.outcome, next(checked)[1] if job.outcome.parts else []


def _sign(jobs: list[Job], recipe: Recipe, progress: Progress) -> None:
    """With no configs, a worker takes only a video's signature."""
    waiting, done = jobs[::-1], 0
    with Pool(cores(), recipe.extract.model_copy(update={"configs": ()}), recipe.limits) as pool:
        while waiting or pool.jobs:
            while waiting and pool.has_room:
                pool.start(waiting.pop())
            for _, error in pool.finished(POLL_SECONDS):
                if error:
                    raise error
                progress("read", done := done + 1, len(jobs), "test videos")
