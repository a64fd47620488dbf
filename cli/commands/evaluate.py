import json
import os
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import click

from reelset.cli import options
lazy from reelset import analysis
lazy from reelset.cli.progress import Display

dataset = click.argument("dataset", metavar="DIR|REPO_ID")
config = click.option("--config", default="frame", metavar="NAME", help="frame (the default) or another config.")
seed = click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="Decides which rows are drawn.")


@click.group()
def evaluate() -> None:
    """Judge a dataset with embedding models and by training."""


@evaluate.command()
@click.argument("first")
@click.argument("second")
@click.option("--model", default="openai/clip-vit-base-patch32", show_default=True, help="A CLIP or SigLIP model.")
@click.option("--images", type=click.IntRange(1), default=100_000, metavar="N", help="From each set (100,000).")
@seed
@options.as_json
def frechet(first: str, second: str, as_json: bool, **choices: Any) -> None:
    """The Fréchet distance between two sets of images.

    Each is a reelset dataset, a folder of images, or another dataset: NAME[,config=...][,split=...][,media=COLUMN].
    """
    with Display() as progress:
        found = analysis.frechet(first, second, progress=progress, **choices)
    lines = [
        f"Fréchet distance: {found.distance:.4g}, on {found.images:,} images from each set",
        f"Floor: {found.floor:.4g}, between two halves of the first set",
        *["The distance does not exceed the floor, so it shows no difference."] * (found.distance <= found.floor),
    ]
    click.echo(found.model_dump_json(indent=1) if as_json else "\n".join(lines))


@evaluate.command()
@dataset
@click.argument("captioners", nargs=-1, metavar="MODEL...")
@config
@click.option("--rows", type=click.IntRange(2, 10_000), default=100, metavar="N", help="The sample's size (100).")
@click.option("--scorer", metavar="NAME", help="A CLIP or SigLIP model, or CLAP for sounds. Default: CLIP L/14-336.")
@seed
@options.as_json
def captioners(dataset: str, captioners: tuple[str, ...], as_json: bool, **choices: Any) -> None:
    """Captioners side by side: CLIPScore and rows a second.

    Each MODEL is NAME[,server=URL][,prompt=TEXT], with any other key of a captioner. The dataset is not changed.
    """
    with Display() as progress:
        found = analysis.compare_captioners(dataset, captioners, progress=progress, **choices)
    if as_json:
        click.echo(found.model_dump_json(indent=1))
        return
    click.echo(f"{found.rows:,} rows of {found.config}, scored by {found.scorer}, with 95% intervals")
    table = [["captioner", "CLIPScore", "rows a second", "failed"]]
    for each in found.captioners:
        speed = f"{each.rows_per_second:.3g}" if each.rows_per_second else ""
        table.append([each.name, f"{each.score:.1f} ± {each.margin:.1f}", speed, str(each.failed)])
    _print_table(table)


@evaluate.command()
@click.argument("model")
@click.argument("test_sets", nargs=-1, required=True, metavar="TEST_SET...")
@click.option("--trained-on", metavar="DIR|REPO_ID", help="The dataset whose videos `youtube_id=` leaves out.")
@options.as_json
def score(model: str, test_sets: tuple[str, ...], trained_on: str | None, as_json: bool) -> None:
    """A model's recall or zero-shot accuracy on test sets.

    Each is anything that `datasets` loads: NAME[,config=...][,split=...][,text=COLUMN or ,label=COLUMN].
    """
    with Display() as progress:
        found = analysis.score(model, test_sets, trained_on=trained_on, progress=progress)
    if _is_first_rank() and as_json:
        click.echo(json.dumps({name: scores.model_dump() for name, scores in found.items()}, indent=1))
    elif _is_first_rank():
        for name, scores in found.items():
            _print_scores(name, scores, {"model": {key: f"{100 * value:.1f}" for key, value in scores.values.items()}})


def _sizes(_context: click.Context, _option: click.Parameter, text: str) -> list[int]:
    words = [word.strip().replace("_", "") for word in text.split(",")]
    if not all(word == "all" or (word.isdecimal() and word[0] != "0") for word in words):
        raise click.BadParameter("write numbers of rows without separators of their own, such as 1000,10000,all")
    return [0 if word == "all" else int(word) for word in words]


@evaluate.command()
@dataset
@click.option("-o", "--output", required=True, metavar="DIR", help="For checkpoints, models and results.")
@config
@click.option("--model", default="tiny", metavar="NAME", help="tiny (the default), or a CLIP or CLAP to start from.")
@click.option("--from-scratch", is_flag=True, help="Take only the model's shape and processor, not its weights.")
@click.option("--text-model", metavar="NAME", help="A pretrained RoBERTa for a new CLAP.")
@click.option("--samples", type=int, metavar="N", help="Samples seen in each run.")
@click.option("--batch-size", type=int, metavar="N", help="Over all ranks together.")
@click.option("--learning-rate", type=float, metavar="X")
@click.option("--warmup-steps", type=int, metavar="N")
@click.option("--sizes", default="all", callback=_sizes, metavar="N,N...", help="Train on subsets of these sizes.")
@click.option("--seeds", type=click.IntRange(1), default=3, metavar="N", help="Runs for each size (3).")
@click.option("--test-set", "test_sets", multiple=True, metavar="SET", help="As for `score`. May be repeated.")
@click.option("--shuffle-captions", is_flag=True, help="The control: train with each caption on a random row.")
@click.option("--workers", type=click.IntRange(0), metavar="N", help="Decoding processes of each rank.")
@click.option("--checkpoint-steps", type=click.IntRange(1), default=100, metavar="N", help="Save this often (100).")
@click.option("--gradient-checkpointing", is_flag=True, help="Fit larger batches, at some cost in speed.")
@options.as_json
def train(dataset: str, output: str, as_json: bool, **choices: Any) -> None:
    """Train a contrastive model, and score it.

    It is CLIP on frame, ViCLIP on video or CLAP on audio. Run it again to resume.
    For several GPUs: accelerate launch -m reelset.cli evaluate train ...
    """
    with Display() as progress:
        study = analysis.train(dataset, output, progress=progress, **choices)
    if _is_first_rank() and as_json:
        click.echo(study.model_dump_json(indent=1))
    elif _is_first_rank():
        for test, scores in study.runs[0].scores["trained"].items():
            lines: dict[str, dict[str, str]] = {}
            for each in (mean for mean in study.means if mean.test == test):
                shown = f"{100 * each.mean:.1f}" + ("" if each.margin is None else f" ± {100 * each.margin:.1f}")
                lines.setdefault(f"{each.weights}, {each.rows:,} rows", {})[each.metric] = shown
            _print_scores(test, scores, lines)
        click.echo(f"Intervals are 95% over the seeds. Models, results.json and scaling.png are in {output}.")


def _is_first_rank() -> bool:
    return os.environ.get("RANK", "0") == "0"


def _print_scores(test: str, scores: Any, lines: dict[str, dict[str, str]]) -> None:
    overlap = f", without {scores.overlapping:,} rows whose video is in the training data" * bool(scores.overlapping)
    click.echo(f"{test}: {scores.items:,} items and {scores.texts:,} texts{overlap}")
    lines = {"chance": {metric: f"{100 * value:.1f}" for metric, value in scores.chance.items()}} | lines
    for title, group in groupby(scores.chance, lambda metric: metric.partition("@")[0]):
        metrics = list(group)
        header = [f"{title}, in %", *(f"at {metric.partition('@')[2]}" for metric in metrics)]
        _print_table([header, *([name, *(own[metric] for metric in metrics)] for name, own in lines.items())])


def _print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for first, *rest in rows:
        click.echo("  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:], strict=False)]))
    click.echo()
