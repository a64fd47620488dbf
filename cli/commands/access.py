lazy import json
lazy from dataclasses import asdict

import click

from reelset.cli import options
lazy from reelset.cards.markdown import one_line
lazy from reelset.publish.requests import STATUSES, access_requests, answer_requests


@click.command()
@click.argument("repo_id")
@click.option("--accept", multiple=True, metavar="USER", help="Let this user read the files.")
@click.option("--reject", multiple=True, metavar="USER", help="Refuse this user, or end their access.")
@click.option("--reason", metavar="TEXT", help="What rejected users are told.")
@click.option("--all", "everyone", is_flag=True, help="List accepted and rejected requests too.")
@options.as_json
def access(
    repo_id: str, accept: tuple[str, ...], reject: tuple[str, ...], reason: str | None, everyone: bool, as_json: bool
) -> None:
    """List, accept and reject requests for a gated dataset."""
    if accept or reject or reason:
        requests = answer_requests(repo_id, accept, reject, reason)
    else:
        requests = access_requests(repo_id, STATUSES if everyone else ["pending"])
    if as_json:
        click.echo(json.dumps([asdict(request) for request in requests], indent=1, default=str))
        return
    for request in requests:  # strangers wrote this text, so it must not reach the terminal as control codes
        who = ", ".join(filter(None, [request.fullname, request.email, f"asked {request.timestamp:%Y-%m-%d}"]))
        click.echo(one_line(f"{request.username}: {request.status} ({who})"))
        for question, answer in (request.fields or {}).items():
            click.echo("  " + one_line(f"{question}: {answer}"))
    if not requests:
        click.echo("No requests." if everyone else "No pending requests.")
