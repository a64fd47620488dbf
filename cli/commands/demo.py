from pathlib import Path

import click

lazy from reelset.analysis import report
lazy from reelset.builder import build, render_samples
lazy from reelset.builder.runner.launch import cores
lazy from reelset.cli.preview import preview
lazy from reelset.cli.progress import Display
lazy from reelset.cli.summary import build_lines


@click.command()
@click.option(
    "-o", "--output", default="reelset-demo", metavar="DIR", type=click.Path(path_type=Path), show_default=True
)
@click.option("--captions/--no-captions", default=True, help="Captions download 0.8 GB of models, once.")
def demo(output: Path, captions: bool) -> None:
    """Render sample videos, build and caption them, and show the rows."""
    videos, dataset, page = output / "videos", output / "dataset", output / "report.html"
    click.echo(f"Rendered {len(render_samples(videos))} sample videos.\n\n$ reelset build {videos} -o {dataset}")
    with Display() as progress:
        summary = build(videos, dataset, captions=captions, progress=progress)
    click.echo("\n".join(build_lines(summary, str(dataset), cores())))
    for line in preview(dataset):
        click.echo(line)
    report(dataset, page)
    click.echo(f"\nSee and hear the rows in the report: {page.absolute().as_uri()}")
