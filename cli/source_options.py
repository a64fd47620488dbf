"""Options of the commands that read sources."""

import shlex
from collections.abc import Callable
from typing import Any

import click

from reelset.cli.options import together
lazy from reelset.builder.fetch.settings import Access
lazy from reelset.builder.tables.layout import Layout


def _names(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name.strip() for value in values for name in value.split(",") if name.strip())


def _words(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    try:
        return tuple(word for value in values for word in shlex.split(value))
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def _list(*names: str, metavar: str, help: str) -> Callable[[Any], Any]:
    return click.option(*names, multiple=True, metavar=metavar, callback=_names, help=help)


fetching = together(
    click.option("--retry-failed", is_flag=True, help="Try again those failed sources that can end differently."),
    click.option("--allow-private-hosts", is_flag=True, help="Let a table's links reach this machine and its network."),
    click.option("--yt-dlp", multiple=True, metavar="'OPTIONS'", callback=_words, help="Your own options for yt-dlp."),
)
sources = together(
    fetching,
    click.option("--sample", type=click.IntRange(1), metavar="N", help="Take a random N. `build` projects the whole."),
    click.option("--seed", default=0, help="The seed of --sample."),
    _list("--only-license", "licenses", metavar="NAME,...", help="Keep only such videos: cc, cc-by, cc0 and so on."),
    _list("--subtitles", metavar="LANGUAGE,...", help="Add a site's subtitles, in the first of these that it has."),
    click.option("--root", metavar="DIR", help="Where a table's paths lie, if not in its own folder."),
    _list("--columns", metavar="NAME,...", help="The header of a table that has none, such as url,start,end."),
    click.option("--url-column", metavar="NAME", help="The column with the links, paths or YouTube ids."),
    click.option(
        "--span-seconds",
        type=click.FloatRange(0, min_open=True),
        metavar="N",
        help="The length of each span, for a table with starts and no ends.",
    ),
)


def grouped(choices: dict[str, Any]) -> dict[str, Any]:
    """The choices as the Python functions take them."""
    rest = dict(choices)
    rest["access"] = Access(rest.pop("allow_private_hosts"), rest.pop("yt_dlp"))
    if "columns" in rest:
        rest["layout"] = Layout(rest.pop("columns"), rest.pop("url_column"), rest.pop("span_seconds"))
    return rest
