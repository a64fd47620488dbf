"""Embedding the stills of extracted videos, on all ranks, before they are packed."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from reelset.builder.duplicates.lookalikes import stills_bytes
from reelset.builder.extract.outcome import OUTCOMES, read_outcomes
from reelset.builder.extract.parts import read_index, read_row
from reelset.builder.folder import Folder
from reelset.builder.progress import Progress
from reelset.builder.runner.board import Board
from reelset.builder.runner.files import sync
from reelset.builder.runner.rank import Rank
lazy from reelset.builder.captions import media
lazy from reelset.builder.scoring.encoders import image_encoder

_BATCH = 16
_FILES = "videos"


def is_embedded(folder: Folder, task: str) -> bool:
    return embeddings_of(folder, task).parent.exists()


def embeddings_of(folder: Folder, task: str) -> Path:
    """The folder with one file for each of a task's videos that has stills."""
    return folder.shared / "embeddings" / "done" / task / _FILES


def embed(folder: Folder, rank: Rank, tasks: list[str], model: str, progress: Progress) -> None:
    board = Board(folder.shared / "embeddings", rank)
    done = len(board.done().intersection(tasks))

    @cache
    def encoder() -> Callable[[list[Any]], np.ndarray]:
        return image_encoder(model)

    def work(task: str, draft: Path) -> None:
        nonlocal done
        (draft / _FILES).mkdir()
        (draft / "done").touch()  # stays when the files are freed
        for outcome in read_outcomes(folder.extract / "done" / task / OUTCOMES):
            stills = _stills([folder.parts / task / part for part in outcome.parts])
            times, vectors = [], []
            while batch := list(islice(stills, _BATCH)):
                times += [time for time, _ in batch]
                vectors.append(encoder()([image for _, image in batch]))
            if times:
                (path := draft / _FILES / str(outcome.video_id)).write_bytes(stills_bytes(times, np.vstack(vectors)))
                sync(path)
        progress("embed", done := done + 1, len(tasks), "tasks")

    board.run(tasks, work)


def _stills(parts: list[Path]) -> Iterator[tuple[float, Any]]:
    """A video's stills with their times, or if it has none, the middle of each clip."""
    indexes = [(part, read_index(part)) for part in parts]
    has_stills = any("frame" in index or "audio-image-text" in index for _, index in indexes)
    for config in ("frame", "audio-image-text") if has_stills else ("video",):
        for row in (read_row(part, entry) for part, index in indexes for entry in index.get(config, ())):
            if has_stills:
                yield row["time"], media.still(row["image"]["bytes"], None)
            else:
                yield (row["start"] + row["end"]) / 2, media.clip(row["video"]["bytes"], 1, None).frames[0]
