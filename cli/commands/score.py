from typing import Any

import click

from reelset.cli import options
lazy from reelset.builder.runner.launch import local_rank
lazy from reelset.builder.scoring import stage
lazy from reelset.cli.progress import Display


@click.command(cls=options.Command)
@options.dataset_or_store
@click.argument("scores", nargs=-1, metavar="[SCORE]...")
@options.configs
@click.option("--model", metavar="NAME", help="A Hub id or a folder.")
@click.option("--label", "labels", multiple=True, help="A classifier's class to score. Several add up.")
@click.option("--column", metavar="NAME", help="The column to write. Default: picture_text_score and so on.")
def score(folder: str, scores: tuple[str, ...], **choices: Any) -> None:
    """Add a model's score to every row, to filter on.

    \b
    picture-text   how well the text fits the picture (SigLIP or CLIP)
    sound-text     how well the text fits the sound (CLAP)
    sound-picture  whether the sound belongs to the picture (CLAP + SigLIP or CLIP)
    classifier     any image classifier, for unsafe content or aesthetics

    With no SCORE it completes the scores that the dataset has, or adds picture-text.
    """
    with Display() as progress:
        columns = stage.score(folder, scores, progress=progress, **choices)
    for each in columns if local_rank() == 0 else ():
        click.echo(f"{each.config}: {each.filled:,} of {each.rows:,} rows have `{each.column}` from {each.model}")
        for cause, rows in each.failures.items():
            click.echo(f"  {rows:,} hold null: {cause}")
