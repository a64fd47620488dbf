import click

from reelset.cli import options
from reelset.cli.startup import skip_pandas
lazy from reelset.builder import inspection
lazy from reelset.cli.summary import status_lines


@click.command()
@options.dataset_or_store
@click.option("--all", "everything", is_flag=True, help="List every failed source, not only the first of each cause.")
@options.as_json
def status(folder: str, everything: bool, as_json: bool) -> None:
    """Show a build's progress, rows and failures."""
    skip_pandas()
    found = inspection.status(folder, None if everything else inspection.EXAMPLES)
    lines = [*status_lines(found, None), *(f"{config}: {n:,} without text" for config, n in found.uncaptioned.items())]
    click.echo(found.model_dump_json(indent=1) if as_json else "\n".join(lines))
