"""`reelset report`."""

from collections.abc import Sequence
from pathlib import Path

from reelset.analysis import card as card_section
from reelset.analysis.lists import read_classes
from reelset.analysis.marks import gather
from reelset.analysis.overlap import read_list
from reelset.analysis.page.previews import Size
from reelset.analysis.page.rendering import write_page
from reelset.analysis.page.tiles import make_tiles
from reelset.analysis.reading import Place, chosen_configs, local_folder, random_places
from reelset.analysis.statistics.figures import Figures
from reelset.analysis.statistics.measuring import Questions, measure
from reelset.builder.arguments import as_list, check_page
from reelset.builder.progress import Progress, silent
from reelset.loaders.columns import Config
from reelset.loaders.errors import ReelsetError
from reelset.loaders.location import Location, Token, locate
from reelset.loaders.manifest import Manifest

PREVIEW = Size(pixels=360, seconds=10)


def report(
    dataset: str | Path,
    page: str | Path | None = None,
    *,
    configs: Sequence[str] | None = None,
    classes: str | Path | None = None,
    overlap: Sequence[str | Path] = (),
    marks: Sequence[str | Path] = (),
    gallery: int = 60,
    sound_rows: int = 100_000,
    card: bool = True,
    seed: int = 0,
    revision: str | None = None,
    token: Token = None,
    progress: Progress = silent,
) -> Figures:
    """Measure a folder or a Hub repository. With a `page`, write it, and put the main plots in a folder's card.

    docs/report.md explains each argument and figure.
    """
    path = None if page is None else check_page(page)
    location = locate(dataset, revision, token)
    chosen = chosen_configs(location, configs)
    names = read_classes(classes) if classes else None
    lists = [read_list(file) for file in as_list(overlap)]
    questions = Questions(sound_rows, seed, names, lists, gather(location, marks))
    figures = measure(location, chosen, questions, progress)
    if path:
        _write(location, figures, path, gallery, seed, progress)
        if card and not configs and not marks and (folder := local_folder(location)):
            try:
                card_section.add_plots(folder, figures)
            except (ReelsetError, OSError) as error:
                figures.notes.append(f"The card has not been given the plots: {error}")
            else:
                figures.notes.append(f"The main plots are in the card, {folder / 'README.md'}.")
    return figures


def _write(location: Location, figures: Figures, path: Path, rows: int, seed: int, progress: Progress) -> None:
    drawn = {config: random_places(location, config, rows, seed) for config in figures.configs} if rows else {}
    ends = [
        Place(example.shard, example.position)
        for config in drawn
        for score in figures.configs[config].scores.values()
        for example in (*score.lowest, *score.highest)
    ]
    tiles = make_tiles(location, sum(drawn.values(), ends), PREVIEW, progress)
    write_page(
        path,
        "report",
        figures=figures,
        tiles=tiles,
        gallery={config: [tiles[place] for place in places] for config, places in drawn.items()},
        further_text={config: _further_text(location.manifest, config) for config in drawn},
        preview_seconds=PREVIEW.seconds,
    )


def _further_text(manifest: Manifest, config: Config) -> list[str]:
    """What models wrote besides the caption."""
    written = {column for shard in manifest.shards_of(config) for column in shard.filled} - {"text"}
    return [name for name, kind in manifest.configs[config].columns.items() if kind == "string" and name in written]
