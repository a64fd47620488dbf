"""The entry point: finds the commands, and turns errors and signals into messages."""

import errno
import pkgutil
import signal
import sys
from importlib import import_module
from typing import Any

import click

from reelset.cli import commands
from reelset.cli.startup import limit_hub_timeouts
from reelset.loaders.errors import ReelsetError, nearest

RESUME = "Finished work is kept: run the same command to go on."

SECTIONS = {
    "Start": "demo doctor",
    "Build": "build caption status verify models",
    "Get videos": "discover download rebuild",
    "Curate": "dropped copies score decontaminate subset",
    "Analyse": "report audit evaluate",
    "Share": "card export publish access remove purge",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return getattr(import_module(f"{commands.__name__}.{cmd_name}"), cmd_name)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if not (args[0] in (names := self.list_commands(ctx)) or ctx.resilient_parsing):
            ctx.fail(f"There is no command {args[0]!r}. Did you mean {nearest(args[0], names)!r}?")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections = {title: names.split() for title, names in SECTIONS.items()}
        sections["Other"] = [
            name for name in self.list_commands(ctx) if all(name not in own for own in sections.values())
        ]
        for title, names in sections.items():
            found = [command for name in names if (command := self.get_command(ctx, name))]
            if found:
                with formatter.section(title):
                    formatter.write_dl([(f"{each.name:<13}", each.get_short_help_str(200)) for each in found])

    def invoke(self, ctx: click.Context) -> Any:
        limit_hub_timeouts()
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        try:
            return super().invoke(ctx)
        except ReelsetError as error:
            raise click.ClickException(str(error)) from None
        except KeyboardInterrupt:
            click.echo(f"\nInterrupted. {RESUME}", err=True)
            sys.exit(130)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise click.ClickException(f"The disk is full ({error}). Free some space. {RESUME}") from None
            if error.errno in (errno.EACCES, errno.EROFS, errno.ENOTDIR):
                raise click.ClickException(str(error)) from None
            raise


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="reelset")
def main() -> None:
    """Turn videos into captioned multimodal datasets. Start with `reelset demo`."""
