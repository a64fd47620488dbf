"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

lazy from reelset.loaders.columns import CONFIGS


class Command(click.Command):
    """Lets `--configs` take several names in a row: `--configs video frame`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelled: list[str] = []
        for arg in args:
            if spelled[-2:-1] == ["--configs"] and arg in CONFIGS:
                spelled.append("--configs")
            spelled.append(arg)
        return super().parse_args(ctx, spelled)


def together(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def add(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return add


def _local(_context: click.Context, _argument: click.Parameter, folder: str) -> Path:
    if "://" in folder:
        raise click.BadParameter(f"this command needs a local folder. Copy {folder} to one first.")
    return Path(folder)


dataset = click.argument("folder", metavar="DIR", type=click.Path(), callback=_local)
dataset_or_store = click.argument("folder", metavar="DIR", type=click.Path())
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
settings = click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Change one key of the recipe.")
configs = click.option(
    "--configs",
    multiple=True,
    metavar="NAME...",
    callback=lambda _context, _option, values: [name for value in values for name in value.split(",")],
    help="Only these of audio-image-text, video, audio and frame.",
)
