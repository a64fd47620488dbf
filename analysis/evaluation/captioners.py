"""`reelset evaluate captioners`: several captioners on one sample, by CLIPScore and by speed."""

import time
from collections.abc import Sequence
from contextlib import closing
from itertools import batched
from pathlib import Path

import torch
from pydantic import BaseModel, ValidationError
from torch.nn.functional import normalize

from reelset.analysis.evaluation.encoder import KINDS, Encoder, load_encoder
from reelset.analysis.evaluation.external import decode
from reelset.analysis.evaluation.intervals import mean_and_margin
from reelset.analysis.evaluation.spelling import parse
from reelset.analysis.reading import ahead, chosen_configs, fetch, random_places
from reelset.builder.arguments import as_list
from reelset.builder.captions.choosing import choose
from reelset.builder.captions.columns import TEXT, Column
from reelset.builder.captions.jobs import Jobs
from reelset.builder.captions.loading import device, within_memory
from reelset.builder.captions.model import Job, RowError
from reelset.builder.captions.settings import Captioner, CaptionSettings
from reelset.builder.progress import Progress, silent
from reelset.loaders.columns import Config, Row
from reelset.loaders.errors import ReelsetError
from reelset.loaders.location import locate

SCORERS = {"audio": "laion/clap-htsat-unfused"}
SCORER = "openai/clip-vit-large-patch14-336"
OWN = "(the dataset's captions)"


class Contestant(BaseModel):
    name: str
    score: float  # the mean of 100 times the cosine, or of 0 where that is negative
    margin: float  # of the 95% interval
    rows_per_second: float | None
    failed: int
    captions: dict[str, str]  # by row id


class Comparison(BaseModel):
    config: Config
    scorer: str
    rows: int  # that every captioner answered; only these are scored
    captioners: list[Contestant]


@within_memory()
def compare_captioners(
    dataset: str | Path,
    captioners: Sequence[str],
    *,
    config: str = "frame",
    rows: int = 100,
    scorer: str | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Comparison:
    """Each captioner is a model's name, with any keys of a recipe's captioner: `NAME,server=URL,prompt=TEXT`."""
    location = locate(dataset)
    [chosen] = chosen_configs(location, [config], with_media=True)
    settings, scorer = CaptionSettings(), scorer or SCORERS.get(chosen, SCORER)
    sample = [row for _, row in fetch(location, random_places(location, chosen, rows, seed))]
    captions: dict[str, dict[str, str]] = {}
    speeds = {}
    with closing(Jobs(settings)) as jobs:
        planned = {}
        for name in as_list(captioners):
            column = Column(chosen, "text", TEXT[chosen], _wish(name), None)
            jobs.check(column, spec := choose(column.task, column.wish, None, settings))
            planned[name] = jobs.job(column, spec)
        encoder = load_encoder(scorer, KINDS[chosen])
        for name, job in planned.items():
            captions[name], speeds[name] = _run(job, sample, progress)
    if all(row["text"] is not None for row in sample):
        captions[OWN] = {row["id"]: row["text"] for row in sample}
    scored = [row for row in sample if all(row["id"] in own for own in captions.values())]
    if not captions or len(scored) < 2:
        raise ReelsetError(
            f"A comparison needs at least one captioner, and two rows that all have captioned. There are {len(scored)}."
        )
    media = _embed(encoder.to(device()), scored, progress)
    results = []
    for name, own in captions.items():
        texts = normalize(encoder.embed_texts(own[row["id"]] for row in scored))
        score, margin = mean_and_margin(100 * (media * texts).sum(1).clamp(0).numpy())
        facts = {"rows_per_second": speeds.get(name), "failed": len(sample) - len(own), "captions": own}
        results.append(Contestant.model_validate({"name": name, "score": score, "margin": margin} | facts))
    return Comparison(config=chosen, scorer=scorer, rows=len(scored), captioners=results)


def _wish(spec: str) -> Captioner:
    name, keys = parse(spec, list(Captioner.model_fields))
    try:
        return Captioner.model_validate({"model": name or None} | keys)
    except ValidationError as error:
        problem = error.errors()[0]
        raise ReelsetError(f"{problem['loc'][0]} of a captioner is not valid: {problem['msg']}") from None


def _run(job: Job, rows: list[Row], progress: Progress) -> tuple[dict[str, str], float]:
    """The captions, and rows a second. Loading the model and a first row to warm it up are not timed."""
    captions, cause, done = {}, None, 0
    with job.open() as model:
        model.answer(model.prepare(rows[:1]))
        began = time.perf_counter()
        for prepared in ahead(model.prepare, map(list, batched(rows, model.batch_size, strict=False)), model.threads):
            for id, answer in model.answer(prepared).items():
                if isinstance(answer, RowError):
                    cause = answer
                else:
                    captions[id] = str(answer["text"])
                progress(job.annotator.model, done := done + 1, len(rows), "rows")
        seconds = time.perf_counter() - began
    if not captions:
        raise ReelsetError(f"{job.annotator.model} failed on every row: {cause}.")
    return captions, len(captions) / seconds


def _embed(encoder: Encoder, rows: list[Row], progress: Progress) -> torch.Tensor:
    found = []
    for batch in batched(ahead(lambda row: decode(row[encoder.kind], encoder), rows), 8, strict=False):
        found.append(encoder.embed_media(batch))
        progress("score", sum(map(len, found)), len(rows), "rows")
    return normalize(torch.cat(found))
