"""One training run, which resumes from its last checkpoint."""

import json
import math
from collections.abc import Callable, Iterator
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator

from reelset.analysis.evaluation.encoder import Encoder
from reelset.analysis.training.loss import contrastive_loss
from reelset.analysis.training.settings import BETAS, GRADIENT_NORM, MAX_SCALE, WEIGHT_DECAY, Training
from reelset.builder.runner.files import names, remove, sync
from reelset.builder.scoring.encoders import TEXT_INPUTS
from reelset.loaders.errors import ReelsetError
from reelset.loaders.pytorch.loader import Loader

CHECKPOINTS, PLACE = "checkpoints", "place.json"


def fit(
    accelerator: Accelerator,
    encoder: Encoder,
    loader: Loader,
    settings: Training,
    folder: Path,
    checkpoint_steps: int,
    report: Callable[[int], None],
) -> list[float]:
    """Train the encoder in place, and return the loss of each step."""
    if accelerator.num_processes > 1 and accelerator.device.type == "cuda":
        torch.nn.SyncBatchNorm.convert_sync_batchnorm(encoder)
    model, optimizer = accelerator.prepare(encoder.train(), _optimizer(encoder, settings))
    losses = _resume(accelerator, loader, folder / CHECKPOINTS)
    batches: Iterator[Any] = chain.from_iterable(repeat(loader))
    for step in range(len(losses), settings.steps):
        inputs = next(batches)["inputs"]
        if settings.shuffle_captions:
            order = torch.randperm(len(inputs["input_ids"]), generator=torch.Generator().manual_seed(step))
            inputs |= {name: inputs[name][order] for name in TEXT_INPUTS if name in inputs}
        for group in optimizer.param_groups:
            group["lr"] = learning_rate(settings, step)
        loss = contrastive_loss(*model(inputs))
        accelerator.backward(loss)
        accelerator.clip_grad_norm_(model.parameters(), GRADIENT_NORM)
        optimizer.step()
        optimizer.zero_grad()
        for scale in encoder.log_scales():
            scale.data.clamp_(max=math.log(MAX_SCALE))
        losses.append(accelerator.reduce(loss.detach(), "mean").item())
        if not math.isfinite(losses[-1]):
            raise ReelsetError(f"The loss is {losses[-1]} at step {step + 1}. Train with a lower --learning-rate.")
        if len(losses) % checkpoint_steps == 0 and len(losses) < settings.steps:
            _save(accelerator, {"losses": losses, "loader": loader.state_dict()}, folder / CHECKPOINTS)
        report(len(losses))
    accelerator.free_memory()
    encoder.eval()
    return losses


def learning_rate(settings: Training, step: int) -> float:
    """A straight rise, then a cosine to zero."""
    if step < settings.warmup_steps:
        return settings.learning_rate * (step + 1) / settings.warmup_steps
    share = (step - settings.warmup_steps) / (settings.steps - settings.warmup_steps)
    return settings.learning_rate * (1 + math.cos(math.pi * share)) / 2


def _optimizer(encoder: Encoder, settings: Training) -> torch.optim.Optimizer:
    """Gains, biases and the logit scale do not decay."""
    groups = [
        {"params": [each for each in encoder.parameters() if each.ndim > 1], "weight_decay": WEIGHT_DECAY},
        {"params": [each for each in encoder.parameters() if each.ndim <= 1], "weight_decay": 0},
    ]
    return torch.optim.AdamW(groups, settings.learning_rate, BETAS, eps=1e-6, fused=True)


def _resume(accelerator: Accelerator, loader: Loader, checkpoints: Path) -> list[float]:
    if not (saved := names(checkpoints)):
        return []
    place = json.loads((checkpoints / saved[-1] / PLACE).read_bytes())
    loader.load_state_dict(place["loader"])
    accelerator.load_state(checkpoints / saved[-1])
    return list(place["losses"])


def _save(accelerator: Accelerator, place: dict[str, Any], checkpoints: Path) -> None:
    """A checkpoint gets its name once every rank has written its part. Only then does the one before it go."""
    accelerator.save_state(draft := checkpoints / ".draft")
    accelerator.wait_for_everyone()
    if accelerator.is_main_process:
        (draft / PLACE).write_text(json.dumps(place))
        for file in draft.iterdir():
            sync(file)
        earlier = names(checkpoints)
        draft.rename(checkpoints / f"step-{len(place['losses']):09d}")
        for name in earlier:
            remove(checkpoints / name)
    accelerator.wait_for_everyone()
