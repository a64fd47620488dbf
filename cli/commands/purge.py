import click

lazy from reelset.publish.purging import purge_history


@click.command()
@click.argument("repo_id")
@click.option("--confirm", metavar="REPO_ID", help="The repository's id again, in place of the question.")
def purge(repo_id: str, confirm: str | None) -> None:
    """Erase a published dataset's history, where removed videos live on.

    This cannot be undone. It covers the dataset's open twin too.
    """
    if confirm is None:
        click.echo(
            f"This erases every earlier version of {repo_id} and of its open twin: commits, tags, and all large files "
            "that the current version does not use. Links to those versions will break, and it cannot be undone."
        )
        confirm = click.prompt("Type the repository's id to go on")
    for repo, tag in purge_history(repo_id, confirm=str(confirm).strip()).items():
        click.echo(f"Erased the history of {repo}. Its only version is {tag}.")
