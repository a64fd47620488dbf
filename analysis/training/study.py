"""`reelset evaluate train`: a run for each size and seed, each scored on held-out videos and on test sets."""

import json
from collections.abc import Sequence
from itertools import islice, product
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.utils import set_seed
from threadpoolctl import threadpool_limits

from reelset.analysis.evaluation.encoder import KINDS, Encoder, load_encoder
from reelset.analysis.evaluation.retrieval import Scores
from reelset.analysis.evaluation.scoring import needs_cpu
from reelset.analysis.evaluation.testset import TestSet
from reelset.analysis.reading import chosen_configs, scan
from reelset.analysis.training.holdout import portions, score_portion
from reelset.analysis.training.loop import CHECKPOINTS, fit
from reelset.analysis.training.results import Run, Study, plot
from reelset.analysis.training.settings import TINY, Training, training
from reelset.analysis.training.starting import starting_encoder, write_tiny
from reelset.analysis.training.wise import blend_best, weights_of
from reelset.builder.arguments import as_list
from reelset.builder.captions.loading import within_memory
from reelset.builder.progress import Progress, silent
from reelset.builder.recipe import differences
from reelset.builder.runner.files import names, remove, replacing, sync
from reelset.builder.runner.launch import cores
from reelset.loaders.errors import ReelsetError
from reelset.loaders.location import Location, locate
from reelset.loaders.selection import Selection

SETTINGS, RESULTS, PLOT, LOSSES = "settings.json", "results.json", "scaling.png", "losses.json"
HELD_OUT = "held-out videos"
TOKENIZER_ROWS = 200_000


@within_memory()
def train(
    dataset: str | Path,
    output: str | Path,
    *,
    config: str = "frame",
    model: str = TINY,
    from_scratch: bool = False,
    sizes: Sequence[int] = (),
    seeds: int = 3,
    test_sets: Sequence[str] = (),
    workers: int | None = None,
    checkpoint_steps: int = 100,
    gradient_checkpointing: bool = False,
    progress: Progress = silent,
    **choices: Any,
) -> Study:
    """Train CLIP on stills, ViCLIP on clips or CLAP on sounds. `choices` are further keys of `Training`.

    Call it again to resume, or to add sizes, seeds or test sets. docs/evaluate.md explains each argument.
    """
    location = locate(dataset)
    settings = training(chosen_configs(location, [config], with_media=True)[0], str(model), from_scratch, choices)
    if gradient_checkpointing and config == "audio":
        raise ReelsetError("transformers has no gradient checkpointing for CLAP.")
    workers = min(8, cores() - 2) if workers is None else workers
    trainer = _Trainer(dataset, location, Path(output).expanduser(), settings, test_sets, max(0, workers), progress)
    sizes = trainer.checked(sizes)
    trainer.claim_output()
    study = Study(settings=settings, runs=[])
    with threadpool_limits(1, "blas"):  # NumPy's threads only hinder each other on CLAP's many small spectrograms
        for rows, seed in product(sizes, range(seeds)):
            study.runs.append(trainer.run(rows, seed, checkpoint_steps, gradient_checkpointing))
            trainer.write(study)
    return study


class _Trainer:
    def __init__(
        self,
        dataset: str | Path,
        location: Location,
        output: Path,
        settings: Training,
        test_sets: Sequence[str],
        workers: int,
        progress: Progress,
    ) -> None:
        self._dataset, self._location, self._output, self._settings = dataset, location, output, settings
        # A CLAP may have weights for longer sounds than it gets here.
        parallel = DistributedDataParallelKwargs(find_unused_parameters=settings.config == "audio")
        self._accelerator = Accelerator(cpu=needs_cpu(), kwargs_handlers=[parallel])
        self._workers, self._progress = workers, progress if self._accelerator.is_main_process else silent
        self._portions = portions(location, settings.config, ["test", *["validation"] * (not settings.from_scratch)])
        self._kind = KINDS[settings.config]
        self._tests = {spec: TestSet(spec, [self._kind], location) for spec in as_list(test_sets)}
        self._baselines: dict[int | None, dict[str, Scores]] = {}

    def checked(self, sizes: Sequence[int]) -> list[int]:
        """The sizes to train on, once it is clear that all can be."""
        batch, ranks, rows = self._settings.batch_size, self._accelerator.num_processes, self._portions["train"].rows
        if batch % ranks:
            raise ReelsetError(f"A batch of {batch} rows cannot be shared equally by {ranks} ranks.")
        for size in (sizes := sorted({size or rows for size in sizes or [rows]})):
            if size > rows:
                raise ReelsetError(f"There are only {rows:,} captioned rows to train on, not {size:,}.")
            if size < batch:
                raise ReelsetError(f"{size:,} training rows do not fill a batch of {batch:,}. Lower --batch-size.")
        return sizes

    def claim_output(self) -> None:
        """Bind the folder to the data and the settings, or check them against those of the runs that it holds."""
        settings, file = self._settings, self._output / SETTINGS
        data = Selection(self._location, settings.config).digest()
        record = settings.model_dump(mode="json") | {"the dataset's digest": data}
        has_runs = file.exists() and any(self._output.glob("rows-*-seed-*"))
        if has_runs and (changed := differences(json.loads(file.read_bytes()), record)):
            raise ReelsetError(
                f"{self._output} holds a study with other settings:\n  " + "\n  ".join(changed) + "\nName a new folder."
            )
        if not file.exists() and (self._output.is_file() or names(self._output)):
            raise ReelsetError(f"{self._output} holds other files. Name a new or empty folder.")
        if settings.model != TINY:
            self._with_time(starting_encoder(settings, self._output))
        self._accelerator.wait_for_everyone()
        if self._accelerator.is_main_process and not has_runs:
            with replacing(file) as draft:
                draft.write_text(json.dumps(record, indent=1))
            if settings.model == TINY:
                remove(self._output / TINY)
                tables = scan(self._location, self._location.manifest.shards_of(settings.config, "train"), ["text"])
                captions = (text for _, table in tables for text in table["text"].drop_null().to_pylist())
                write_tiny(self._output / TINY, self._kind, islice(captions, TOKENIZER_ROWS))
        self._accelerator.wait_for_everyone()

    def _with_time(self, encoder: Encoder) -> Encoder:
        if self._kind == "video":
            encoder.add_time()
        return encoder

    def run(self, rows: int, seed: int, checkpoint_steps: int, gradient_checkpointing: bool) -> Run:
        settings, device = self._settings, self._accelerator.device
        folder = self._output / f"rows-{rows}-seed-{seed}"
        set_seed(seed)
        encoder = starting_encoder(settings, self._output).to(device)
        name = "frame-averaged baseline" if self._kind == "video" and encoder.time is None else "baseline"
        if (key := seed if settings.from_scratch else None) not in self._baselines:
            self._baselines[key] = self._score(encoder)
        start = weights_of(self._with_time(encoder))
        if (folder / "model").exists():
            encoder = load_encoder(folder / "model", self._kind).to(device)
        else:
            if gradient_checkpointing:
                encoder.model.activation_checkpointing_enable()
            self._fit(encoder, rows, seed, folder, checkpoint_steps)
        losses = json.loads((folder / LOSSES).read_bytes())
        scores = {name: self._baselines[key], "trained": self._score(encoder)}
        run = Run(rows=rows, seed=seed, losses=losses, scores=scores)
        if not settings.from_scratch:
            run.wise_share = blend_best(encoder, start, lambda blended: self._score_on(blended, "validation"))
            run.scores["WiSE-FT"] = self._score(encoder)
            self._save(encoder, folder / "wise-ft")
        return run

    def _fit(self, encoder: Encoder, rows: int, seed: int, folder: Path, checkpoint_steps: int) -> None:
        accelerator, settings, portion = self._accelerator, self._settings, self._portions["train"]
        options = {"batch_size": settings.batch_size // accelerator.num_processes, "drop_last": True, "seed": seed}
        options |= {"num_workers": self._workers, "persistent_workers": self._workers > 0}
        loader = encoder.loader(self._dataset, settings.config, "train", filters=portion.filters, rows=rows, **options)
        set_seed(seed, device_specific=True)

        def report(step: int) -> None:
            self._progress(f"train on {rows:,} rows, seed {seed}", step, settings.steps, "steps")

        try:
            losses = fit(accelerator, encoder, loader, settings, folder, checkpoint_steps, report)
        except torch.OutOfMemoryError:
            raise ReelsetError(
                f"{options['batch_size']:,} rows a rank do not fit in the GPU's memory. "
                "Use more ranks, --gradient-checkpointing, or a lower --batch-size."
            ) from None
        if accelerator.is_main_process:
            with replacing(folder / LOSSES) as draft:
                draft.write_text(json.dumps(losses))
        self._save(encoder, folder / "model")
        if accelerator.is_main_process:
            remove(folder / CHECKPOINTS)

    def _save(self, encoder: Encoder, target: Path) -> None:
        if self._accelerator.is_main_process and not target.exists():
            encoder.save(draft := target.with_name(f".{target.name}"))
            for file in draft.iterdir():
                sync(file)
            draft.rename(target)
        self._accelerator.wait_for_everyone()

    def _score_on(self, encoder: Encoder, portion: str) -> Scores:
        return score_portion(encoder, self._dataset, self._settings.config, self._portions[portion], self._workers)

    def _score(self, encoder: Encoder) -> dict[str, Scores]:
        tests = {spec: test.score(encoder, self._progress) for spec, test in self._tests.items()}
        return {HELD_OUT: self._score_on(encoder, "test"), **tests}

    def write(self, study: Study) -> None:
        if self._accelerator.is_main_process:
            with replacing(self._output / RESULTS) as draft:
                draft.write_text(study.model_dump_json(indent=1), encoding="utf-8")
            with replacing(self._output / PLOT) as draft:
                plot(study, draft)
