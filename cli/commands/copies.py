import json
from pathlib import Path

import click

from reelset.cli import options
lazy from reelset.builder.duplicates import listing
lazy from reelset.cli.summary import printable


@click.command()
@options.dataset
@options.as_json
def copies(folder: Path, as_json: bool) -> None:
    """List the videos that repeat another, with the times to look at."""
    found = listing.copies(folder)
    if as_json:
        return click.echo(json.dumps([each.model_dump() for each in found], indent=1))
    for each in found:
        line = f"{each.source} from {each.start:.0f} s to {each.end:.0f} s"
        line += f" repeats {each.original} from {each.original_start:.0f} s"
        click.echo(printable(line if each.has_rows else f"{line}, and gave no rows"))
    if not found:
        click.echo("No copies were found.")
