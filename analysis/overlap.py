"""Which videos also stand in a benchmark's test set, matched as `reelset decontaminate` matches them."""

from collections.abc import Iterator
from pathlib import Path

from reelset.analysis.reading import sources
from reelset.builder.overlap.names import names_in, names_of, youtube_ids
from reelset.builder.sources.platforms import video_id_of
from reelset.builder.sources.urls import is_web
from reelset.loaders.errors import ReelsetError
from reelset.loaders.location import Location


def read_list(path: str | Path) -> tuple[str, set[str]]:
    """A list's name, and all that it calls its videos."""
    if not (file := Path(path).expanduser()).is_file():
        raise ReelsetError(f"There is no file {path}.")
    return file.name, names_in(file)


def spellings(cell: str) -> set[str]:
    """What an id, a URL or a file's name in a test set may mean."""
    return {cell, video_id_of(cell) or cell} if is_web(cell) else {cell, *youtube_ids(cell)}


def video_names(location: Location) -> Iterator[set[str]]:
    """For each row of the sources table."""
    for batch in sources(location, ["video_id", "source"]):
        yield from map(names_of, batch["video_id"].to_pylist(), batch["source"].to_pylist(), strict=False)
