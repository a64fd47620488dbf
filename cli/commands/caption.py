from typing import Any

import click

from reelset.cli import options
lazy from reelset.builder.captions import stage
lazy from reelset.cli.progress import Display


@click.command(cls=options.Command)
@options.dataset_or_store
@options.configs
@click.option("--model", metavar="NAME", help="A Hub id, a folder, or the name of the server's model.")
@click.option("--server", metavar="URL", help="An OpenAI-compatible server. Its key is read from OPENAI_API_KEY.")
@click.option("--prompt", metavar="TEXT", help="What the model is asked.")
@click.option("--column", default="text", metavar="NAME", help="Write a further column, and leave `text` alone.")
@click.option("--trust-remote-code", is_flag=True, help="Run the code that comes with the model.")
@options.settings
def caption(folder: str, **arguments: Any) -> None:
    """Caption a dataset, or caption it again with another model.

    Only rows that lack text from the chosen model are done, so the same command resumes a run and retries failures.
    """
    with Display() as progress:
        summary = stage.caption(folder, progress=progress, **arguments)
    click.echo("\n".join(summary.lines()))
