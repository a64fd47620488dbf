from typing import Any

import click

lazy from reelset.builder.discovery import stage
lazy from reelset.builder.runner.launch import local_rank
lazy from reelset.cli.progress import Display
lazy from reelset.cli.summary import counted, printable


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="WAT...")
@click.option("-o", "--output", required=True, metavar="TABLE", help="The Parquet file to write.")
@click.option(
    "--platforms",
    multiple=True,
    metavar="NAME,...",
    callback=lambda _context, _option, values: [name for value in values for name in value.replace(",", " ").split()],
    help="Only these, such as youtube,vimeo,dailymotion. Links to media files are `direct`.",
)
@click.option("--sample", type=click.IntRange(1), metavar="N", help="Read a random N of the WAT files.")
@click.option("--seed", default=0, help="The seed of --sample.")
@click.option("--mirror", metavar="URL", help="Where crawls lie, if not on Common Crawl's site: s3://commoncrawl.")
def discover(inputs: tuple[str, ...], output: str, mirror: str | None, **choices: Any) -> None:
    """Find video links in Common Crawl's WAT files.

    WAT is a file, a folder, a glob, an address, a wat.paths.gz list, or a crawl's name such as CC-MAIN-2024-10.
    Run it again to resume.
    """
    with Display() as progress:
        found = stage.discover(inputs, output, mirror=mirror or stage.MIRROR, progress=progress, **choices)
    if local_rank() == 0:
        read = f"{counted(found.pages, 'page')} of {counted(found.files, 'file')}"
        click.echo(f"{counted(sum(found.videos.values()), 'video')} on {read}, in {output}")
        for platform, count in list(found.videos.items())[:10]:
            click.echo(f"  {platform}: {count:,}")
        if found.unreadable:
            click.echo(f"Skipped {counted(found.unreadable, 'record')} with invalid JSON.")
    if found.failed:
        reasons = "\n".join(map(printable, found.failed[:5]))
        raise click.ClickException(f"{counted(len(found.failed), 'file')} left for the next run:\n{reasons}")
