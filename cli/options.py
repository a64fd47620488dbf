"""Options that several commands share."""

from pathlib import Path

import click


class Command(click.Command):
    """Lets `--configs` take several names in a row: `--configs video frame`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        from reelset.loaders.columns import CONFIGS

        spelled: list[str] = []
        for arg in args:
            if spelled[-2:-1] == ["--configs"] and arg in CONFIGS:
                spelled.append("--configs")
            spelled.append(arg)
        return super().parse_args(ctx, spelled)


dataset = click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
settings = click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Change one key of the recipe.")
configs = click.option(
    "--configs",
    multiple=True,
    metavar="NAME...",
    callback=lambda _context, _option, values: [name for value in values for name in value.split(",")],
    help="Only these of audio-image-text, video, audio and frame.",
)
