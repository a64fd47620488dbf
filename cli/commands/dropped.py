from pathlib import Path

import click

from reelset.cli import options
lazy from reelset.builder.filters import page
lazy from reelset.cli.summary import printable


@click.command()
@options.dataset
@click.option(
    "-o",
    "--output",
    default="dropped.html",
    metavar="PAGE",
    type=click.Path(dir_okay=False),
    help="The page to write. Default: dropped.html.",
)
def dropped(folder: Path, output: str) -> None:
    """Write a page with examples of the rows that each filter dropped."""
    kinds = page.dropped(folder, output)
    click.echo(f"{'config':<17}{'dropped':>10}{'examples':>10}  reason" if kinds else "No row was dropped.")
    for kind in kinds:
        rows = "?" if kind.rows is None else f"{kind.rows:,}"
        click.echo(f"{kind.config:<17}{rows:>10}{len(kind.examples):>10}  {printable(kind.reason)}")
    if kinds and not any(kind.examples for kind in kinds):
        click.echo("There are no examples here. Only the folder that a dataset was built in has them, in .reelset/.")
    click.echo(f"Open {output} in a browser.")
