import os
from typing import Any

import click

from reelset.cli import options, source_options
from reelset.cli.startup import loading
lazy from reelset.builder.extract.process import head_start
lazy from reelset.builder.runner.launch import cores


@click.command(cls=options.Command)
@click.argument("sources", nargs=-1, metavar="SOURCE...", type=click.Path(readable=False))
@click.option("-o", "--output", required=True, metavar="DIR", type=click.Path(), help="The dataset's folder.")
@options.configs
@click.option("--recipe", metavar="NAME|FILE", help="default, avt, bvd or a file. A folder keeps the one it has.")
@options.settings
@click.option("--format", metavar="FORMAT", help="parquet (the default), webdataset or arrow.")
@click.option("--captions/--no-captions", default=True, help="Write each row's text with models (the default).")
@click.option(
    "--no-curation",
    "curation",
    flag_value=False,
    default=True,
    help="Keep blurred, text-covered, plain and duplicate rows.",
)
@click.option("--workers", type=click.IntRange(1), metavar="N", help="Decoding processes. Default: one for each core.")
@source_options.sources
def build(sources: tuple[str, ...], output: str, **choices: Any) -> None:
    """Build a dataset from files, folders, globs, archives, links, stores, Hub datasets or tables of links or paths.

    Run it again to resume, or to add sources. With no SOURCE it only resumes.
    """
    workers = choices["workers"] or cores()
    is_new = not os.path.exists(os.path.join(output, "reelset.json"))
    with head_start(min(workers, 4) * is_new):
        _build(sources, output, workers, choices)


def _build(sources: tuple[str, ...], output: str, workers: int, choices: dict[str, Any]) -> None:
    with loading():
        from reelset.builder import building
        from reelset.builder.runner.launch import local_rank
        from reelset.cli.progress import Display
        from reelset.cli.summary import build_lines

    def show(summary: building.BuildSummary) -> None:
        if local_rank() == 0:
            click.echo("\n".join(build_lines(summary, output, workers)))

    try:
        with Display() as progress:
            summary = building.build(sources, output, progress=progress, **source_options.grouped(choices))
    except building.Incomplete as error:
        show(error.summary)
        raise
    show(summary)
