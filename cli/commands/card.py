from pathlib import Path
from typing import Any

import click

from reelset.cli import options
from reelset.cli.card_options import card_fields, card_options, print_notices
lazy from reelset.publish.editing import edit_card


@click.command()
@options.dataset
@card_options
def card(folder: Path, **fields: Any) -> None:
    """Set the licence, title or other fields of a dataset's card.

    You can also edit DIR/README.md. Your fields and text survive later builds.
    """
    print_notices(edit_card(folder, card_fields(**fields)))
    click.echo(f"Wrote {folder / 'README.md'}")
