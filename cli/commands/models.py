import click

from reelset.cli import options
lazy from reelset.builder.captions.fetching import fetch_models
lazy from reelset.builder.recipe import load_recipe


@click.command(cls=options.Command)
@click.option("--recipe", default="default", metavar="NAME|FILE", help="default, avt, bvd or a file.")
@options.configs
@click.option(
    "--gpu-memory",
    type=click.FloatRange(0),
    metavar="GIB",
    help="Of the machine that will caption; 0 for no GPU. By default, of this one.",
)
@options.settings
def models(recipe: str, configs: list[str], gpu_memory: float | None, settings: tuple[str, ...]) -> None:
    """Download a recipe's caption models, for machines without internet."""
    chosen = load_recipe(recipe, settings).changed({"extract.configs": configs} if configs else {})
    for model, folder in fetch_models(chosen, gpu_memory).items():
        click.echo(f"{model}: {folder}")
