"""Changes that wait for the next round of packing: notes on rows, and videos to take out."""

import time
from collections.abc import Iterable
from pathlib import Path
from secrets import token_hex

from pydantic import BaseModel

from reelset.builder.folder import Folder
from reelset.builder.runner.files import names, replacing
from reelset.loaders.columns import ColumnType
from reelset.loaders.manifest import Annotator


class Note(BaseModel):
    """Values of one column for some rows of one shard. A row never moves to another shard.

    A shard's column has one annotator. Packing a note of another annotator first clears the column in that shard.
    """

    column: str
    type: ColumnType = "string"
    annotator: Annotator
    values: dict[str, str | bool | int | float]  # by row id


def leave_note(folder: Folder, shard: str, note: Note) -> None:
    _leave(folder.notes / Path(shard).stem, note.model_dump_json())


def note_files(folder: Folder, shard: str) -> list[Path]:
    """A shard's waiting notes, oldest first."""
    inbox = folder.notes / Path(shard).stem
    return [inbox / name for name in names(inbox)]


def read_note(path: Path) -> Note:
    return Note.model_validate_json(path.read_bytes())


class Removal(BaseModel):
    videos: list[str]
    benchmark: str | None = None  # that they overlap, if that is why they go


def leave_removal(folder: Folder, video_ids: Iterable[str], benchmark: str | None = None) -> None:
    _leave(folder.removals, Removal(videos=sorted(video_ids), benchmark=benchmark).model_dump_json())


def _leave(inbox: Path, text: str) -> None:
    with replacing(inbox / f"{time.time_ns()}-{token_hex(4)}.json") as file:
        file.write_text(text, encoding="utf-8")
