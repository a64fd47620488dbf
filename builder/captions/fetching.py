"""Fetching a recipe's models ahead, for machines without internet."""

from pathlib import Path

from reelset.builder.captions import weights
from reelset.builder.captions.columns import text_columns
from reelset.builder.captions.profiles import DEEPSEEK_VL2, starting_point
from reelset.builder.recipe import Recipe


def fetch_models(recipe: Recipe, gpu_gib: float | None = None) -> dict[str, Path]:
    """Download the recipe's local models into the Hugging Face cache, and return their folders.

    The default profile depends on the GPU: `gpu_gib` is that of the machine that will caption, or 0 for none.
    """
    models = [
        column.wish.model or starting_point(recipe.caption.profile, column.task, gib=gpu_gib).model
        for column in text_columns(recipe.caption, recipe.extract.configs, None)
        if not column.wish.server
    ]
    return {model: weights.fetch(model) for model in dict.fromkeys(models) if model != DEEPSEEK_VL2}
