from pathlib import Path
from typing import Any

import click

from reelset.cli import options
from reelset.cli.startup import skip_pandas
lazy from reelset import builder
lazy from reelset.cli.progress import Display

FORMATS = ("parquet", "webdataset", "arrow", "avt", "files")


@click.command()
@options.dataset
@click.option("-o", "--out", required=True, type=click.Path(path_type=Path), help="A new or empty folder.")
@click.option("--format", "format_", required=True, type=click.Choice(FORMATS, case_sensitive=False))
def export(folder: Path, out: Path, format_: Any) -> None:
    """Write a dataset in another format, with its media unchanged.

    parquet, webdataset and arrow give a whole dataset with its card. avt gives numbered zips and CSV tables of the
    audio-image-text rows. files gives plain media files with a metadata.csv.
    """
    skip_pandas()
    with Display() as progress:
        exported = builder.export(folder, out, format_, progress)
    counts = ", ".join(f"{rows:,} {config}" for config, rows in exported.rows.items())
    click.echo(f"Exported {counts} rows to {exported.path} as {format_}.")
