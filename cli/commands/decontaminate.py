from pathlib import Path

import click

from reelset.cli import options
lazy from reelset.builder import decontaminating
lazy from reelset.cli.progress import Display
lazy from reelset.cli.summary import counted, printable

SHOWN = 20


@click.command()
@options.dataset
@click.argument("benchmarks", nargs=-1, required=True, metavar="BENCHMARK...", type=click.Path(path_type=Path))
@click.option("--dry-run", is_flag=True, help="Only report the overlap.")
@options.as_json
def decontaminate(folder: Path, benchmarks: tuple[Path, ...], dry_run: bool, as_json: bool) -> None:
    """Remove the videos that a dataset shares with benchmarks.

    A BENCHMARK is a list of video ids or URLs (text, CSV, JSON or Parquet), or a folder of test videos.
    """
    with Display() as progress:
        found = decontaminating.decontaminate(folder, benchmarks, dry_run=dry_run, progress=progress)
    if as_json:
        return click.echo(found.model_dump_json(indent=1))
    for each in found.benchmarks:
        lines = [f"{each.name}: overlaps {len(each.overlap):,} of our {counted(found.videos, 'video')}"]
        lines += [f"  {video.source}: {video.why}" for video in each.overlap[:SHOWN]]
        lines += [f"  NOT COMPARED: {source} ({cause})" for source, cause in [*each.unread.items()][:SHOWN]]
        if max(len(each.overlap), len(each.unread)) > SHOWN:
            lines.append("  --json lists all.")
        if each.nameless:
            lines.append(
                f"  Of ours, {each.nameless:,} have no id or URL. Only a folder of test videos can find those."
            )
        click.echo("\n".join(map(printable, lines)))
    if found.removed is None:
        click.echo("Nothing was removed (--dry-run).")
    elif rows := ", ".join(f"{count:,} {config}" for config, count in found.removed.items() if count):
        click.echo(f"Removed {rows} rows.")
