"""`decontaminate`: find what a dataset shares with benchmarks, and take those videos out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import pyarrow.parquet as pq
from pydantic import BaseModel

from reelset.builder.arguments import as_list
from reelset.builder.duplicates.store import SIGNATURES, Store, copies_in
from reelset.builder.extract.ledger import read_ledger
from reelset.builder.folder import Folder
from reelset.builder.overlap.footage import compare
from reelset.builder.overlap.names import names_in, names_of, youtube_ids
from reelset.builder.pack.inbox import leave_removal
from reelset.builder.pack.stage import pack
from reelset.builder.progress import Progress, silent
from reelset.builder.recipe import Recipe
from reelset.builder.sources.media import MEDIA_SUFFIXES
from reelset.loaders.errors import ReelsetError
from reelset.loaders.manifest import SOURCES_TABLE


class Overlap(BaseModel):
    video_id: str
    source: str
    why: str


class Benchmark(BaseModel):
    name: str
    overlap: list[Overlap]
    unread: dict[str, str] = {}  # test videos that could not be compared, with the cause
    nameless: int = 0  # our videos that a list of ids or URLs cannot name, as they came from plain files


class Decontamination(BaseModel):
    videos: int  # that the dataset had
    benchmarks: list[Benchmark]
    removed: dict[str, int] | None = None  # rows by config; None in a dry run


class _Taint(NamedTuple):
    why: str
    start: float = 0
    end: float = float("inf")


def decontaminate(
    path: str | Path,
    benchmarks: str | Path | Iterable[str | Path],
    *,
    dry_run: bool = False,
    progress: Progress = silent,
) -> Decontamination:
    """Remove the videos that a benchmark names or shows, and those that share that footage with them.

    A benchmark is a list of ids or URLs, a test video, or a folder of them.
    """
    folder = Folder(path)
    paths = [Path(each).expanduser() for each in as_list(benchmarks)]
    if missing := [each for each in paths if not each.exists()]:
        raise ReelsetError(f"{missing[0]} does not exist.")
    before = folder.manifest()
    if dry_run:
        return _search(folder, paths, progress)
    with folder.rank() as rank:
        before = pack(folder, rank, progress=progress)
        found = _search(folder, paths, progress)
        for each in found.benchmarks:
            if each.overlap or each.name not in before.decontaminated:
                leave_removal(folder, [video.video_id for video in each.overlap], benchmark=each.name)
        after = pack(folder, rank, progress=progress)
    found.removed = {config: before.rows(config) - after.rows(config) for config in before.configs}
    return found


def _search(folder: Folder, paths: list[Path], progress: Progress) -> Decontamination:
    with Store(folder.path) as store:
        dataset = _Dataset(folder, store)
        return Decontamination(
            videos=len(dataset.sources), benchmarks=[dataset.overlap(each, progress) for each in paths]
        )


class _Dataset:
    def __init__(self, folder: Folder, store: Store) -> None:
        self._folder, self._store = folder, store
        with (folder.path / SOURCES_TABLE).open("rb") as file:
            table = pq.ParquetFile(file).read(["video_id", "source"])
        self.sources: dict[str, str] = {row["video_id"]: row["source"] for row in table.to_pylist()}
        # A listed video may have given no rows of its own, because another copy of it was kept.
        attempts = read_ledger(folder.ledger, ["video_id", "source"]).drop_null().to_pylist()
        others = ((row["video_id"], row["source"]) for row in (*attempts, *store.records(["video_id", "source"])))
        self._known = {*self.sources.items(), *others}

    def overlap(self, path: Path, progress: Progress) -> Benchmark:
        found = Benchmark(name=path.resolve().name, overlap=[])
        taints: defaultdict[str, list[_Taint]] = defaultdict(list)
        if path.is_dir() or path.suffix.lower() in MEDIA_SUFFIXES:
            names = self._compare(path, found, taints, progress)
        else:
            names = dict.fromkeys(names_in(path), "listed")
            found.nameless = sum(len(names_of(*video)) < 3 and "://" not in video[1] for video in self.sources.items())
        for video_id, source in sorted(self._known):
            taints[video_id][:0] = [_Taint(names[name]) for name in sorted(names_of(video_id, source) & names.keys())]
        whys = dict(self._spread(taints)) | {id: own[0].why for id, own in taints.items() if own}
        found.overlap = [
            Overlap(video_id=id, source=self.sources[id], why=whys[id]) for id in sorted(whys) if id in self.sources
        ]
        return found

    def _compare(
        self, path: Path, found: Benchmark, taints: dict[str, list[_Taint]], progress: Progress
    ) -> dict[str, str]:
        """Taint the stretches that test videos show, and return the names that the test videos go by."""
        if lacking := self.sources.keys() - self._store.places.keys():
            raise ReelsetError(
                f"{len(lacking):,} videos have no signature in {self._folder.path / SIGNATURES}, so they cannot be "
                "compared with test videos. Signatures are not published: use the folder that was built, or a list."
            )
        names: dict[str, str] = {}
        for test, copies in compare(path, self._store, self.sources, self._folder.recipe() or Recipe(), progress):
            names |= dict.fromkeys(youtube_ids(test.source), f"has the id of {test.source}")
            if test.video_id:
                names[test.video_id] = f"is {test.source}"
            else:
                found.unread[test.source] = f"{test.cause}: {test.detail}"
            for of, (start, end, offset, *_) in copies:
                why = f"shows {test.source} from {max(0, start + offset):.0f} s to {end + offset:.0f} s"
                taints[of].append(_Taint(why, start + offset, end + offset))
        return names

    def _spread(self, taints: dict[str, list[_Taint]]) -> Iterator[tuple[str, str]]:
        """The videos that share a tainted stretch with another."""
        sources = dict(sorted(self._known))
        for row in self._store.records(["video_id", "copies"]):
            for of, (start, end, offset, *_) in copies_in(row):
                for tainted, other, shift in ((row["video_id"], of, 0), (of, row["video_id"], offset)):
                    if any(each.start < end + shift and start + shift < each.end for each in taints.get(tainted, ())):
                        yield other, f"shares footage with {sources[tainted]}"
