"""`reelset audit`: a page on which a person marks random captions, and keeping those marks with the dataset."""

from collections.abc import Sequence
from pathlib import Path

from reelset.analysis import card
from reelset.analysis.marks import VERDICTS, Marks, Tally, digest, gather, read_marks
from reelset.analysis.page.previews import Size
from reelset.analysis.page.rendering import write_page
from reelset.analysis.page.tiles import make_tiles
from reelset.analysis.reading import chosen_configs, local_folder, random_places, scan
from reelset.analysis.statistics.figures import Audit
from reelset.analysis.statistics.measuring import display_name
from reelset.builder.arguments import as_list, check_page
from reelset.builder.progress import Progress, silent
from reelset.loaders.columns import Config
from reelset.loaders.errors import ReelsetError
from reelset.loaders.location import Token, locate

PREVIEW = Size(pixels=640)
MEANINGS = (
    "All that it says is so.",
    "The gist is right, but a detail is wrong.",
    "It gets the main subject or action wrong.",
)


def audit(
    dataset: str | Path,
    page: str | Path,
    *,
    configs: Sequence[str] | None = None,
    rows: int = 134,
    seed: int = 0,
    revision: str | None = None,
    token: Token = None,
    progress: Progress = silent,
) -> int:
    """Write a page with up to `rows` random captions of each config, and return how many it holds."""
    path, location = check_page(page), locate(dataset, revision, token)
    chosen = chosen_configs(location, configs, with_media=True)
    drawn = [(config, at) for config in chosen for at in random_places(location, config, rows, seed, captioned=True)]
    if not drawn:
        raise ReelsetError(f"{location.name} has no captions to audit. Run `reelset caption` first.")
    tiles = make_tiles(location, (place for _, place in drawn), PREVIEW, progress)
    items = [(config, tiles[place], digest(tiles[place].row["text"])) for config, place in drawn]
    key = digest(repr([(config, tile.row["id"], caption) for config, tile, caption in items]))
    verdicts = dict(zip(VERDICTS, MEANINGS, strict=True))
    write_page(path, "audit", name=display_name(location), items=items, key=key, verdicts=verdicts)
    return len(items)


def record_marks(dataset: str | Path, files: Sequence[str | Path]) -> dict[Config, Audit]:
    """Add saved marks to those that a folder holds, put the rates in its card, and return them."""
    location = locate(dataset)
    if not (folder := local_folder(location)):
        raise ReelsetError(
            f"Marks are kept in a dataset's folder, and {location.name} is not one. Record them there and publish "
            "again, or pass them to `reelset report --marks`."
        )
    marks = gather(location, files := as_list(files))
    tallies = {config: Tally(marks, config) for config in chosen_configs(location, None)}
    for config, tally in tallies.items():
        for _, table in scan(location, location.manifest.shards_of(config) if tally.marks else [], ["id", "text"]):
            tally.add(table)
    current = {mark.key for tally in tallies.values() for mark in tally.current}
    for file in files:
        if current.isdisjoint(mark.key for mark in read_marks(file)):
            raise ReelsetError(
                f"No mark in {file} is on a caption of {location.name}. They are from another dataset, or the "
                "captions have changed since."
            )
    audits = {config: found for config, tally in tallies.items() if (found := tally.result())}
    card.add_audit(folder, audits, Marks(marks=marks))
    return audits
