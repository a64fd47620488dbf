from typing import Any

import click

from reelset.cli import options, source_options
lazy from reelset.builder.rebuilding import stage
lazy from reelset.builder.runner.launch import local_rank
lazy from reelset.cli.progress import Display
lazy from reelset.cli.summary import counted, failure_lines


@click.command(cls=options.Command)
@click.argument("twin")
@click.option("-o", "--output", required=True, metavar="DIR", type=click.Path(), help="The new dataset's folder.")
@options.configs
@click.option("--from", "sources", multiple=True, metavar="SOURCE", help="Videos at hand, matched by their `source`.")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Change a key of `download` or `limits`.")
@click.option("--workers", type=click.IntRange(1), metavar="N", help="Decoding processes. Default: one for each core.")
@source_options.fetching
def rebuild(twin: str, output: str, **choices: Any) -> None:
    """Make a dataset's media again from its twin of links, times and captions.

    TWIN is a folder or a Hub repository. The rows keep their ids, text and splits. Run it again to resume.
    """
    with Display() as progress:
        result = stage.rebuild(twin, output, progress=progress, **source_options.grouped(choices))
    if local_rank() == 0:
        click.echo(f"{result.rebuilt:,} of {counted(result.videos, 'video')} rebuilt in {output}")
        for line in failure_lines(result.vanished, result.examples):
            click.echo(line)
        for config, (rows, wanted) in result.rows.items():
            click.echo(f"{config}: {rows:,} of {counted(wanted, 'row')}")
        if result.vanished:
            click.echo(f"{result.report} lists the videos that are missing in whole or in part.")
    if result.stopped or not result.rebuilt:
        raise click.ClickException(result.stopped or "No video could be rebuilt.")
