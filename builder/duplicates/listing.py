"""What was found to repeat what."""

from pathlib import Path

from pydantic import BaseModel

from reelset.builder.duplicates.store import Store, copies_in
from reelset.builder.folder import Folder


class Repeat(BaseModel):
    video_id: str
    source: str
    has_rows: bool  # False if all of its rows were dropped
    start: float
    end: float
    original_id: str
    original: str
    original_start: float


def copies(path: str | Path) -> list[Repeat]:
    """Every stretch of a dataset's sources that repeats another video, whether its rows were dropped or kept."""
    folder = Folder(path)
    folder.manifest()
    sources, found = {}, []
    with Store(folder.path) as store:
        for row in store.records(["video_id", "source", "has_rows", "copies"]):
            sources[row["video_id"]] = row["source"]
            for of, (start, end, offset, *_) in copies_in(row):
                if of in sources:
                    original = {"original_id": of, "original": sources[of], "original_start": max(0, start + offset)}
                    found.append(Repeat(**row, start=start, end=end, **original))
    return found
