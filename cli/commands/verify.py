import sys

import click

from reelset.cli import options
from reelset.cli.startup import skip_pandas
lazy from reelset.builder import inspection
lazy from reelset.cli.progress import Display
lazy from reelset.cli.summary import counted


@click.command()
@options.dataset_or_store
@options.as_json
def verify(folder: str, as_json: bool) -> None:
    """Check a dataset's files against its manifest."""
    skip_pandas()
    with Display() as progress:
        found = inspection.verify(folder, progress)
    whole = f"Whole: {counted(found.rows, 'row')} in {counted(found.shards, 'shard')}."
    click.echo(found.model_dump_json(indent=1) if as_json else "\n".join(found.problems) or whole)
    sys.exit(0 if found.ok else 1)
