"""Rows as a page shows them."""

from collections.abc import Iterable
from dataclasses import dataclass

from reelset.analysis.page.previews import Preview, Size, preview
from reelset.analysis.reading import Place, ahead, fetch
from reelset.builder.progress import Progress
from reelset.builder.runner.launch import cores
from reelset.loaders.columns import MEDIA_TYPES, Row
from reelset.loaders.location import Location


@dataclass
class Tile:
    row: Row  # without its media
    media: Preview
    is_cut: bool


def make_tiles(location: Location, places: Iterable[Place], size: Size, progress: Progress) -> dict[Place, Tile]:
    def make(entry: tuple[Place, Row]) -> tuple[Place, Tile]:
        place, row = entry
        plain = {name: value for name, value in row.items() if name not in MEDIA_TYPES}
        return place, Tile(plain, preview(row, size), row.get("end", 0) - row.get("start", 0) > size.seconds)

    wanted, tiles = set(places), {}
    for place, tile in ahead(make, fetch(location, wanted), min(cores(), 8)):
        tiles[place] = tile
        progress("previews", len(tiles), len(wanted), "rows")
    return tiles
