"""`reelset evaluate score`: any model on any test set, without training."""

import os
from collections.abc import Sequence
from pathlib import Path

import torch
from accelerate import PartialState

from reelset.analysis.evaluation.encoder import Kind, load_encoder
from reelset.analysis.evaluation.retrieval import Scores
from reelset.analysis.evaluation.testset import TestSet
from reelset.builder.arguments import as_list
from reelset.builder.captions.loading import within_memory
from reelset.builder.progress import Progress, silent
from reelset.loaders.location import locate


@within_memory()
def score(
    model: str | Path, test_sets: Sequence[str], *, trained_on: str | Path | None = None, progress: Progress = silent
) -> dict[str, Scores]:
    """Recall or zero-shot accuracy on each test set. A CLIP takes a clip as the mean of its frames."""
    encoder = load_encoder(model, None).to(PartialState(cpu=needs_cpu()).device)
    kinds: list[Kind] = ["image", "video"] if encoder.kind == "image" else [encoder.kind]
    tests = {spec: TestSet(spec, kinds, locate(trained_on) if trained_on else None) for spec in as_list(test_sets)}
    found = {}
    for spec, test in tests.items():
        encoder.kind = test.kind
        found[spec] = test.score(encoder, progress)
    return found


def needs_cpu() -> bool:
    """Without a GPU, Accelerate lets each rank believe that it is alone, unless it is told to use the CPU."""
    return int(os.environ.get("WORLD_SIZE", 1)) > 1 and not torch.cuda.is_available()
