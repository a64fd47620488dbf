"""The options of `card` and `publish` that set a card's fields, and what the two print."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from reelset.cli.options import together
lazy from reelset.cards.metadata import TERMS
lazy from reelset.publish.editing import read_terms

_SWITCHES = {"true": True, "false": False}  # as text, the Hub would not take `viewer=false` for a no
_LISTS = ("authors", "language", "tags", "task_categories", "task_ids", "size_categories", "source_datasets")
card_options = together(
    click.option("--license", metavar="ID", help="The dataset's licence, such as cc-by-4.0."),
    click.option("--title", metavar="TEXT", help="The dataset's name on its page."),
    click.option("--contact", metavar="TEXT", help="An address or URL for takedown requests."),
    click.option(
        "--terms",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="A Markdown file with your own terms of use for the gate.",
    ),
    click.option("--field", multiple=True, metavar="KEY=VALUE", help="Set any field of the card. KEY= unsets it."),
)


def card_fields(
    license: str | None, title: str | None, contact: str | None, terms: Path | None, field: Iterable[str]
) -> dict[str, Any]:
    named = {"license": license, "pretty_name": title, "contact": contact, TERMS: terms and read_terms(terms)}
    fields: dict[str, Any] = {key: value or None for key, value in named.items() if value is not None}
    for assignment in field:
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not (key and equals):
            raise click.UsageError(f"--field takes KEY=VALUE, not {assignment!r}.")
        items = [item for part in value.strip("[]").split(",") if (item := part.strip(" '\""))]
        fields[key] = _SWITCHES.get(value.lower(), (items if key in _LISTS else value) or None)
    return fields


def print_notices(notices: Iterable[str]) -> None:
    for notice in notices:
        click.echo(f"Note: {notice}", err=True)
