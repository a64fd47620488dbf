from pathlib import Path

import click

from reelset.cli import options
lazy from reelset.cards.markdown import counted
lazy from reelset.cli.progress import Display
lazy from reelset.publish.removal import remove_videos


@click.command()
@options.dataset
@click.argument("videos", metavar="VIDEO...", nargs=-1, required=True)
@click.option("--repo", "repo_id", metavar="REPO_ID", help="Also remove them from this repository and its open twin.")
def remove(folder: Path, videos: tuple[str, ...], repo_id: str | None) -> None:
    """Take videos out of a dataset, and keep them out of later builds.

    Each VIDEO is a video_id, or a URL or file name from the source column.
    """
    with Display() as progress:
        removal = remove_videos(folder, videos, repo_id, progress)
    rows = ", ".join(f"{counted(count, 'row')} of {config}" for config, count in removal.rows.items() if count)
    click.echo(f"Removed {counted(len(removal.videos), 'video')} from {folder}: {rows or 'already out'}.")
    for each in removal.repositories:
        click.echo(f"Updated {each.url} to {each.tag}: {counted(len(each.changed), 'file')} changed.")
    if repo_id:
        click.echo(f"The Hub's history still holds the videos. `reelset purge {repo_id}` erases it.")
    else:
        click.echo("A published copy still has them. Add --repo REPO_ID to remove them on the Hub too.")
    if removal.has_images:
        click.echo("The card's images were made before this and may show them. Make those again.")
