"""The caption stage: choose a captioner for each column, check them all, then run and pack one after another."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from reelset.builder.captions import weights
from reelset.builder.captions.annotating import annotate, filled, unfinished
from reelset.builder.captions.columns import FUSED, Column, further_column, section, text_columns
from reelset.builder.captions.jobs import Jobs
from reelset.builder.captions.memory import remember
from reelset.builder.captions.settings import Captioner, CaptionSettings
from reelset.builder.captions.spec import OF_A_MODEL, Spec
from reelset.builder.captions.summary import CaptionSummary, ColumnSummary
from reelset.builder.captions.wishes import with_wishes
from reelset.builder.folder import Folder
from reelset.builder.pack.checks import chosen_configs
from reelset.builder.pack.stage import pack
from reelset.builder.progress import Progress, silent
from reelset.builder.recipe import Changes, Recipe
from reelset.builder.runner.rank import Rank
from reelset.loaders.columns import Config
from reelset.loaders.errors import ReelsetError

__all__ = ["CaptionSummary", "caption", "check_captioners", "run_captions"]


def caption(
    folder: str | Path,
    *,
    configs: Sequence[str] | None = None,
    model: str | None = None,
    server: str | None = None,
    prompt: str | None = None,
    column: str = "text",
    trust_remote_code: bool = False,
    settings: Changes = (),
    progress: Progress = silent,
) -> CaptionSummary:
    """Caption the rows of a built dataset that lack text, or all rows if the captioner is another one.

    `model`, `server` and `prompt` hold for all chosen `configs`. Their text goes to `column`, which is `text` or a
    further column. `settings` are changes to the recipe's `caption` section.
    """
    dataset = Folder(folder)
    manifest = dataset.manifest()
    chosen = chosen_configs(manifest, configs)
    stored = dataset.recipe() or Recipe()
    flags = {"model": model, "server": server, "prompt": prompt, "trust_remote_code": trust_remote_code or None}
    given = {key: value for key, value in flags.items() if value is not None}
    # What was wished for `text` does not hold for a further column.
    start = with_wishes(dataset, stored) if column == "text" else _without(stored, chosen, Captioner.model_fields)
    # Nor does what was said of one model hold for the next.
    start = _without(start, chosen, OF_A_MODEL if model or server else [])
    recipe = start.changed(settings).changed(_for_each(chosen, given))
    if recipe.model_copy(update={"caption": stored.caption}) != stored:
        raise ReelsetError("`reelset caption` takes only settings that begin with `caption.`.")
    with dataset.rank() as rank:
        manifest = pack(dataset, rank, progress=progress)
        if column == "text":
            return _run(dataset, rank, recipe, recipe.caption, text_columns(recipe.caption, chosen, dataset), progress)
        follows_profile = bool(model) or recipe.caption.profile != stored.caption.profile
        columns = [
            further_column(dataset, manifest, config, column, getattr(recipe.caption, section(config)), follows_profile)
            for config in chosen
        ]
        return _run(dataset, rank, stored, recipe.caption, columns, progress)


def check_captioners(recipe: Recipe, folder: Folder | None = None) -> None:
    """Download the models that a build will need, and ask its servers, so that it fails before it starts."""
    jobs = Jobs(recipe.caption)
    for column in text_columns(recipe.caption, recipe.extract.configs, folder):
        jobs.check(column, column.captioner(recipe.caption))


def run_captions(folder: Folder, rank: Rank, recipe: Recipe, progress: Progress = silent) -> CaptionSummary:
    """Caption and pack a packed dataset."""
    configs = pack(folder, rank, progress=progress).configs_with_rows()
    return _run(folder, rank, recipe, recipe.caption, text_columns(recipe.caption, configs, folder), progress)


def _run(
    folder: Folder, rank: Rank, recipe: Recipe, settings: CaptionSettings, columns: Iterable[Column], progress: Progress
) -> CaptionSummary:
    summary, manifest = CaptionSummary(), folder.manifest()
    before = (folder.recipe() or recipe).caption
    with closing(Jobs(settings)) as jobs:
        plan = _plan(columns, settings)
        for number, (column, spec) in enumerate(plan):
            if unfinished(manifest, jobs.job(column, spec)):
                jobs.check(column, spec)
                plan[number] = column, spec.changed(license=weights.license_of(spec))
        for number, (column, spec) in enumerate(plan, 1):
            job = jobs.job(column, spec)
            remember(folder, job.annotator.signature, spec)
            outcome = annotate(folder, rank, job, progress)
            # A wish is recorded once it is met, or a model that fails would be tried by every later command.
            unmet = {each.section for each, _ in plan[number:]} - {each.section for each, _ in plan[:number]}
            met = recipe.caption.model_copy(update={name: getattr(before, name) for name in unmet if name})
            manifest = pack(folder, rank, recipe.model_copy(update={"caption": met}), progress)
            done = sum(filled(shard, job) for shard in manifest.shards_of(job.config))
            rows = manifest.rows(job.config)
            summary.columns.append(
                ColumnSummary(job.config, job.column, job.annotator.model, rows, done, outcome.failures)
            )
            summary.seconds += outcome.seconds
            summary.model_seconds += outcome.model_seconds
    return summary


def _plan(columns: Iterable[Column], settings: CaptionSettings) -> list[tuple[Column, Spec]]:
    """Each column with its captioner. Those of one model are neighbours, and fusions come last."""
    plan: list[tuple[Column, Spec]] = []
    for column in columns:
        spec = column.captioner(settings)
        if spec.task == "fusion":  # it is done again when the texts that it reads change
            read = (each for other, each in plan if other.config == column.config and other.name in FUSED)
            spec = spec.changed(inputs=[each.annotator().signature for each in read])
        plan.append((column, spec))
    models = [spec.model for _, spec in plan]
    return sorted(plan, key=lambda entry: (entry[1].task == "fusion", models.index(entry[1].model)))


def _for_each(configs: Sequence[Config], keys: Mapping[str, Any]) -> dict[str, Any]:
    return {f"caption.{section(config)}.{key}": value for config in configs for key, value in keys.items()}


def _without(recipe: Recipe, configs: Sequence[Config], keys: Iterable[str]) -> Recipe:
    return recipe.changed(_for_each(configs, dict.fromkeys(keys)))
