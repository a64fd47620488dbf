from typing import Any

import click

from reelset.cli import options, source_options
lazy from reelset.builder import downloading
lazy from reelset.builder.runner.launch import local_rank
lazy from reelset.cli.progress import Display
lazy from reelset.cli.summary import counted, failure_lines


@click.command(cls=options.Command)
@click.argument("sources", nargs=-1, metavar="SOURCE...")
@click.option("-o", "--output", required=True, metavar="DIR", type=click.Path(), help="The folder for the videos.")
@options.configs
@click.option("--recipe", metavar="NAME|FILE", help="That of the later build. It decides the resolution.")
@options.settings
@source_options.sources
def download(sources: tuple[str, ...], output: str, **choices: Any) -> None:
    """Fetch videos and their metadata, for `reelset build DIR` on machines without the internet.

    Run it again to resume, or to add sources.
    """
    with Display() as progress:
        result = downloading.download(sources, output, progress=progress, **source_options.grouped(choices))
    if local_rank() == 0:
        click.echo(f"{result.kept:,} of {counted(result.sources, 'source')} downloaded to {output}")
        for line in failure_lines(result.failed, result.examples):
            click.echo(line)
        if result.failed:
            click.echo(f"{downloading.FAILURES} there lists all failures.")
    if result.stopped or not result.kept:
        raise click.ClickException(result.stopped or "No source could be downloaded.")
