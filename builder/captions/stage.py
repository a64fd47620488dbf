"""The caption stage."""

from collections.abc import Sequence
from pathlib import Path

from reelset.builder.captions.summary import CaptionSummary
from reelset.builder.folder import Folder
from reelset.builder.progress import Progress, silent
from reelset.builder.recipe import Recipe
from reelset.builder.runner.rank import Rank

__all__ = ["CaptionSummary", "caption", "check_captioners", "run_captions"]


def caption(
    folder: str | Path,
    *,
    configs: Sequence[str] | None = None,
    model: str | None = None,
    server: str | None = None,
    progress: Progress = silent,
) -> CaptionSummary:
    raise NotImplementedError


def check_captioners(recipe: Recipe) -> None:
    raise NotImplementedError


def run_captions(folder: Folder, rank: Rank, recipe: Recipe, progress: Progress = silent) -> CaptionSummary:
    raise NotImplementedError
