from typing import Any

import click

from reelset.cli import options
lazy from reelset.analysis import auditing
lazy from reelset.analysis.card import interval
lazy from reelset.cli.progress import Display
lazy from reelset.cli.summary import counted


@click.command(cls=options.Command)
@click.argument("dataset", metavar="DIR|REPO_ID")
@click.option("-o", "--output", metavar="PAGE", help="The page to write. Default: audit.html.")
@options.configs
@click.option("--rows", type=click.IntRange(1, 1000), default=134, metavar="N", help="Captions per config (134).")
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="Decides which rows are drawn.")
@click.option("--revision", metavar="NAME", help="A branch, tag or commit on the Hub.")
@click.option("--marks", multiple=True, metavar="FILE", help="Record the marks that the page saved. May be repeated.")
def audit(dataset: str, output: str | None, marks: tuple[str, ...], **choices: Any) -> None:
    """Write a page for marking random captions, or record its marks.

    Recorded marks give rates with confidence intervals in the card and in each later report.
    """
    if marks and (output or choices["configs"] or choices["revision"]):
        raise click.UsageError("--marks records marks and writes no page, so it takes no other option.")
    if not marks:
        with Display() as progress:
            count = auditing.audit(dataset, page := output or "audit.html", progress=progress, **choices)
        click.echo(f"Open {page} in a browser and mark its {counted(count, 'caption')}. Then pass the file to --marks.")
        return
    for config, found in auditing.record_marks(dataset, marks).items():
        outdated = f", and {found.outdated:,} on captions that have changed or gone" * bool(found.outdated)
        click.echo(f"{config}: {counted(found.marked, 'mark')}{outdated}")
        for verdict, rate in found.rates.items():
            click.echo(f"  {verdict:<13}{interval(rate)}")
    click.echo("The rates are in the card, with their 95% intervals.")
