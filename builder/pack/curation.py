"""Deciding, for a round's new videos, the split of each and which of its rows are duplicates."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import pyarrow as pa

from reelset.builder.duplicates.embedding import embeddings_of
from reelset.builder.duplicates.finder import Finder
from reelset.builder.duplicates.library import Copy
from reelset.builder.duplicates.rows import is_duplicate, touches
from reelset.builder.duplicates.signature import NOTHING, RATE, SIGNATURE, Signature
from reelset.builder.duplicates.store import SIGNATURES, Store, record, with_rows, write_records
from reelset.builder.extract.outcome import Outcome, OutputError
from reelset.builder.extract.parts import Entry, Media, read_index, read_row
from reelset.builder.filters.examples import Examples
from reelset.builder.folder import Folder
from reelset.builder.pack.settings import PackSettings
from reelset.builder.pack.splits import Splitter
from reelset.builder.progress import Progress
from reelset.loaders.columns import CONFIGS, Config, Row

DUPLICATE = "duplicate"


@dataclass
class Decision:
    split: str
    dropped: dict[tuple[Config, str], str] = field(default_factory=dict)  # the reason, by config and row id
    has_rows: bool = True


def signature_in(part: Path) -> Signature:
    """A video's signature lies in its last part."""
    entries = read_index(part).get(SIGNATURE)
    return Signature.from_bytes(read_row(part, entries[0])["data"]["bytes"] if entries else NOTHING)


def rank(video_id: str, outcome: Outcome, signature: Signature) -> tuple[object, ...]:
    """Of copies that arrive together, the first in this order stays: the most complete, sharpest and longest."""
    tracks = 2 * bool(len(signature.picture)) + bool(len(signature.sound))
    sharpness = round(2 * math.log2(1 + signature.pixels))  # in coarse steps, as borders are found a little apart
    return outcome.listed, -tracks, -sharpness, -round(signature.steps / RATE), -outcome.size, video_id


class Curation:
    def __init__(self, folder: Folder, settings: PackSettings, store: Store, packed: pa.Table) -> None:
        """`packed` are the rows of the sources table that stay."""
        self._decisions: dict[str, Decision] = {}
        self._folder, self._settings, self._store = folder, settings, store
        ids, splits, durations = (packed[name].to_pylist() for name in ("video_id", "split", "duration"))
        self._splitter = Splitter(settings.splits, dict(zip(ids, zip(splits, durations, strict=True), strict=True)))
        self._sources = dict(zip(ids, packed["source"].to_pylist(), strict=True))
        self._examples = Examples(folder.work)
        self._listed = {row["video_id"] for row in store.records(["video_id", "listed"]) if row["listed"]}

    def run(self, videos: dict[str, Outcome], draft: Path, progress: Progress) -> dict[str, Decision]:
        """Decide on videos that have parts, and write their signatures into `draft`."""
        try:
            write_records(draft / SIGNATURES / self._store.next_file, self._records(videos, progress))
        except OutputError as error:  # from keeping an example; outside a worker it needs no wrapping
            raise error.args[0] from None
        return self._decisions

    def _records(self, videos: dict[str, Outcome], progress: Progress) -> Iterator[Row]:
        signatures = {id: partial(signature_in, self._folder.parts / each.parts[-1]) for id, each in videos.items()}
        files = {id: embeddings_of(self._folder, Path(each.parts[-1]).parts[0]) / id for id, each in videos.items()}
        wants_stills = self._settings.duplicates.by == "embeddings"
        stills = {id: file.read_bytes() for id, file in files.items() if wants_stills and file.exists()}
        finder = Finder(self._store, self._splitter.earlier, signatures, stills, keyframes=False)
        ordered = sorted(videos, key=lambda id: rank(id, videos[id], finder.signature_of(id)))
        for done, (id, copies, hashes) in enumerate(finder.check_all(ordered), 1):
            outcome, signature = videos[id], finder.signature_of(id)
            decision = self._decisions[id] = self._decide(id, outcome, signature, copies)
            row = record(id, outcome.source, outcome.listed, copies)
            if decision.has_rows:
                finder.admit(id, hashes)
                self._splitter.earlier[id] = decision.split, outcome.duration
                self._sources[id] = outcome.source
                self._listed.update([id] if row["listed"] else [])
                row |= with_rows(signature, hashes, stills.get(id))
            yield row
            if len(videos) > 100:
                progress("compare", done, len(videos), "videos")

    def _decide(self, id: str, outcome: Outcome, signature: Signature, copies: list[Copy]) -> Decision:
        by, keeps = self._settings.splits.by, outcome.listed or not self._settings.duplicates.drop
        rows = self._rows(outcome) if copies or by != "video_id" else []
        value = next((entry[by] for *_, entry in rows if entry.get(by) is not None), video_column(outcome, by))
        decision = Decision(self._splitter.choose(id, value, outcome.duration, copies, keeps))
        # Of a video with listed spans the dataset holds only those, so it cannot stand in for another.
        held = [] if keeps else [copy.stretch for copy in copies if copy.of not in self._listed]
        for config, part, entry in rows:
            is_held = is_duplicate(config, entry, signature, held)
            if reason := DUPLICATE if is_held else self._splitter.objection(entry, decision.split, copies):
                decision.dropped[config, entry["id"]] = reason
                self._examples.offer(config, reason, entry["id"], partial(self._example, part, entry, outcome, copies))
        decision.has_rows = not rows or len(decision.dropped) < len(rows)
        return decision

    def _rows(self, outcome: Outcome) -> list[tuple[Config, Path, Entry]]:
        indexes = {part: read_index(part) for part in (self._folder.parts / name for name in outcome.parts)}
        return [
            (config, part, entry) for config in CONFIGS for part in indexes for entry in indexes[part].get(config, ())
        ]

    def _example(self, part: Path, entry: Entry, outcome: Outcome, copies: list[Copy]) -> Row:
        row = read_row(part, entry) | {"source": outcome.source}
        media = {name: Media(cell["bytes"], entry[name][2]) for name, cell in row.items() if isinstance(cell, dict)}
        originals = (self._sources[copy.of] for copy in copies if touches(entry, [copy.stretch]))
        return row | media | {"copy_of": next(originals, None)}


VIDEO_COLUMNS = ("video_id", "source", "collection", "license", "title", "author")


def video_column(outcome: Outcome, name: str) -> object:
    return getattr(outcome, name) if name in VIDEO_COLUMNS else None
