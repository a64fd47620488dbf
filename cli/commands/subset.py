from pathlib import Path
from typing import Any

import click

from reelset.cli import options
lazy from reelset.builder import subsetting
lazy from reelset.cli.progress import Display


@click.command(cls=options.Command)
@options.dataset
@click.option("-o", "--out", required=True, type=click.Path(path_type=Path), help="A new or empty folder.")
@click.option("--rows", type=click.IntRange(1), metavar="N", help="Take N random rows of each config.")
@click.option("--seed", default=0, help="Smaller subsets of one seed lie within larger ones.")
@click.option("--where", metavar="SQL", help="Only rows such as \"end - start > 2 AND text LIKE '%dog%'\".")
@click.option("--per-video", type=click.IntRange(1), metavar="N", help="At most N rows of each config from a video.")
@click.option("--balance", metavar="COLUMN", help="Equally many rows for each value of a column.")
@options.configs
@options.settings
def subset(folder: Path, out: Path, **choices: Any) -> None:
    """Make a new dataset from part of one.

    With --set it can also get other splits (pack.splits.test=0.1), another pack.format or another pack.shard_mb.
    """
    with Display() as progress:
        made = subsetting.subset(folder, out, progress=progress, **choices)
    for config, splits in made.rows.items():
        total = sum(splits.values())
        notes = [f"{split} {rows:,}" for split, rows in splits.items() if list(splits) != ["train"]]
        if total < (choices["rows"] or 1):
            notes.append("no more qualify" if total else "left out")
        click.echo(f"{config}: {total:,} of {made.of[config]:,} rows" + (f" ({', '.join(notes)})" if notes else ""))
    click.echo(f"Wrote {made.path}.")
