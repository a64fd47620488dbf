from pathlib import Path
from typing import Any

import click

from reelset.cli import options
from reelset.cli.card_options import card_fields, card_options, print_notices
lazy from reelset.cards.markdown import counted, size
lazy from reelset.cards.release import Access
lazy from reelset.cli.progress import Display
lazy from reelset.publish import publishing
lazy from reelset.publish.gate import NAMES, READERS


@click.command()
@options.dataset
@click.argument("repo_id")
@click.option("--gated", is_flag=True, help="A public page, with the files behind terms of use and your review.")
@click.option("--auto-approve", is_flag=True, help="With --gated: let in everyone who accepts the terms.")
@click.option("--public", is_flag=True, help="Anyone can read the files.")
@click.option("--open-twin", metavar="REPO_ID", help="Also publish the rows without media there, with no gate.")
@card_options
@click.option("--tag", metavar="NAME", help="The version's tag. By default v1, v2 and so on.")
@click.option("--loosen", is_flag=True, help="Allow an existing repository to get more readers than it has.")
@click.option("--overwrite-card", is_flag=True, help="Discard what was edited in the card on the Hub.")
@click.option("--allow-uncaptioned", is_flag=True, help="Publish although some rows have no caption.")
@click.option("--dry-run", is_flag=True, help="Show the files and who could read them. Uses no network.")
def publish(folder: Path, repo_id: str, gated: bool, auto_approve: bool, public: bool, **given: Any) -> None:
    """Upload a dataset and its card to the Hub.

    The dataset is private, unless --gated or --public is given. Run the command again to resume, or to send what has
    changed.
    """
    if gated and public:
        raise click.UsageError("Choose --gated or --public, not both.")
    if auto_approve and not gated:
        raise click.UsageError("--auto-approve goes with --gated.")

    access: Access = "public" if public else "auto" if auto_approve else "manual" if gated else "private"
    fields = card_fields(**{key: given.pop(key) for key in ("license", "title", "contact", "terms", "field")})
    with Display() as progress:
        result = publishing.publish(folder, repo_id, access, fields=fields, progress=progress, **given)
    for each in result.repositories:
        total = f"{counted(len(each.files), 'file')}, {size(sum(each.files.values()))}"
        if given["dry_run"]:
            click.echo(f"Would publish {each.repo_id}: {total}")
            click.echo("\n".join(f"  {size(count):>9}  {path}" for path, count in sorted(each.files.items())))
        else:
            click.echo(f"Published {each.url} as {each.tag}: {total}, {len(each.changed):,} changed")
        click.echo(f"It is {NAMES[each.access]}. Who can read the files: {READERS[each.access]}.")
    print_notices(result.notices)
