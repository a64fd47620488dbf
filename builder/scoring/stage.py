"""`score`: choose the scores, check them all, then run and pack one after another."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from reelset.builder.arguments import as_list
from reelset.builder.captions.annotating import annotate, filled
from reelset.builder.captions.loading import within_memory
from reelset.builder.captions.summary import ColumnSummary
from reelset.builder.folder import Folder
from reelset.builder.pack.checks import chosen_configs
from reelset.builder.pack.stage import pack
from reelset.builder.progress import Progress, silent
from reelset.builder.scoring.scores import CLASSIFIER, MODELS, PICTURE_TEXT, SUITED, Score, scores_in
from reelset.loaders.columns import Config
from reelset.loaders.errors import ReelsetError, nearest
from reelset.loaders.manifest import Manifest


@within_memory()
def score(
    folder: str | Path,
    scores: str | Sequence[str] = (),
    *,
    configs: Sequence[str] | None = None,
    model: str | None = None,
    labels: str | Sequence[str] = (),
    column: str | None = None,
    progress: Progress = silent,
) -> list[ColumnSummary]:
    """Give the rows of a built dataset the named scores, where they lack them.

    Without `scores`, those that the dataset has are completed; one that has none gets "picture-text". `model`,
    `labels` and `column` go with a single score.
    """
    dataset = Folder(folder)
    kinds, labels = as_list(scores), as_list(labels)
    chosen = chosen_configs(dataset.manifest(), configs)
    shelf: dict[Score, Any] = {}
    summaries = []
    with dataset.rank() as rank:
        manifest = pack(dataset, rank, progress=progress)
        plan = [(each, config) for config in chosen for each in scores_in(manifest, config)]
        if kinds or model or labels or column or not plan:
            if len(kinds) > 1 and (model or labels or column):
                raise ReelsetError("--model, --label and --column go with one score at a time.")
            wishes = [
                _wish(kind, model, labels, column, plan) for kind in kinds or [CLASSIFIER if labels else PICTURE_TEXT]
            ]
            plan = [(each, config) for each in wishes for config in _suited(each, manifest, chosen, bool(configs))]
        for job in [each.job(manifest, config, shelf) for each, config in sorted(plan, key=lambda at: at[0].column)]:
            failures = annotate(dataset, rank, job, progress).failures
            manifest = pack(dataset, rank, progress=progress)
            done, rows = sum(filled(shard, job) for shard in manifest.shards_of(job.config)), manifest.rows(job.config)
            summaries.append(ColumnSummary(job.config, job.column, job.annotator.model, rows, done, failures))
    return summaries


def _wish(
    kind: str, model: str | None, labels: Sequence[str], column: str | None, present: list[tuple[Score, Config]]
) -> Score:
    if kind not in MODELS:
        raise ReelsetError(f"There is no score {kind!r}. Did you mean {nearest(kind, MODELS)!r}?")
    if labels and kind != CLASSIFIER:
        raise ReelsetError(f"--label goes with the score {CLASSIFIER!r}, not with {kind!r}.")
    column = column or f"{kind.replace('-', '_')}_score"
    used = next((each for each, _ in present if (each.kind, each.column) == (kind, column)), None)
    if used and not model:
        return Score(kind, used.model, column, tuple(labels) or used.labels)
    if not (model := model or MODELS[kind]):
        raise ReelsetError("Name the image classifier with --model: a Hub id or a folder.")
    return Score(kind, model, column, tuple(labels))


def _suited(score: Score, manifest: Manifest, configs: list[Config], are_named: bool) -> list[Config]:
    """The configs that have what the score reads. One that the user named must have it."""
    lacks: dict[Config, str] = {}
    for config in configs:
        if config not in SUITED[score.kind]:
            lacks[config] = f"{config} lacks the media for it"
        elif (text := score.text(config)) and not any(text in each.filled for each in manifest.shards_of(config)):
            flag = "" if text == "text" else " --set caption.sound_text.enabled=true"
            lacks[config] = f"{config} has no `{text}` yet (`reelset caption DIR{flag}` writes it)"
    if lacks and (are_named or len(lacks) == len(configs)):
        raise ReelsetError(f"Cannot score {score.kind}: {'; '.join(lacks.values())}.")
    return [config for config in configs if config not in lacks]
