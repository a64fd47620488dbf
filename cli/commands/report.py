from typing import Any

import click

from reelset.cli import options
lazy from reelset.analysis import reporting
lazy from reelset.cli.progress import Display


@click.command(cls=options.Command)
@click.argument("dataset", metavar="DIR|REPO_ID")
@click.option("-o", "--output", metavar="PAGE", help="The page to write. Default: report.html, or none with --json.")
@options.as_json
@options.configs
@click.option("--classes", metavar="FILE|imagenet", help="Class names to look for in the captions, one on each line.")
@click.option("--overlap", multiple=True, metavar="FILE", help="A test set's YouTube ids or URLs. May be repeated.")
@click.option("--marks", multiple=True, metavar="FILE", help="Audit marks to count without recording them.")
@click.option("--gallery", type=click.IntRange(0, 1000), default=60, metavar="N", help="Rows shown per config (60).")
@click.option(
    "--sound-rows", type=click.IntRange(0), default=100_000, metavar="N", help="Measure at most N sounds (100,000)."
)
@click.option("--card/--no-card", default=True, help="Put the main plots in a folder's card (the default).")
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="Decides which rows are drawn.")
@click.option("--revision", metavar="NAME", help="A branch, tag or commit on the Hub.")
def report(dataset: str, output: str | None, as_json: bool, **choices: Any) -> None:
    """Write a page of statistics with a gallery, which works offline."""
    page = output or (None if as_json else "report.html")
    with Display() as progress:
        figures = reporting.report(dataset, page, progress=progress, **choices)
    if as_json:
        click.echo(figures.model_dump_json(indent=1))
    for note in [*figures.notes, f"Open {page} in a browser."] if page else []:
        click.echo(note, err=as_json)
