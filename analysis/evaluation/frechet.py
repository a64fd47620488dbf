"""`reelset evaluate frechet`: how far two sets of images lie apart, as Gaussians of their embeddings."""

from collections.abc import Iterator
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from reelset.analysis.evaluation.encoder import BATCH, KINDS, Encoder, load_encoder
from reelset.analysis.evaluation.external import decode, load_split, media_column, undecoded
from reelset.analysis.evaluation.spelling import parse
from reelset.analysis.reading import ahead, chosen_configs, sample_column
from reelset.builder.captions.loading import device, within_memory
from reelset.builder.progress import Progress, silent
from reelset.loaders.errors import ReelsetError
from reelset.loaders.location import locate

MODEL = "openai/clip-vit-base-patch32"

Cells = Iterator[dict[str, Any]]


class Frechet(BaseModel):
    distance: float
    floor: float  # between the two halves of the first set
    images: int  # from each set
    dimensions: int
    model: str


@within_memory()
def frechet(
    first: str | Path,
    second: str | Path,
    *,
    model: str = MODEL,
    images: int = 100_000,
    seed: int = 0,
    progress: Progress = silent,
) -> Frechet:
    """Each set is a reelset dataset, a folder of images, or anything else that `datasets` loads."""
    sets = [_Images(str(first)), _Images(str(second))]
    encoder = load_encoder(model, "image").to(device())
    count, needed = min(images, *(each.count for each in sets)), 2 * (encoder.dimensions + 1)
    if count < needed:
        sizes = " and ".join(f"{each.name} has {each.count:,}" for each in sets)
        raise ReelsetError(
            f"{count:,} images from each set are too few: {sizes}. The embeddings of {model} have "
            f"{encoder.dimensions} dimensions, and each half of a set needs more images than that, so {needed:,} in "
            "all. With fewer, the distance would measure the sample's size."
        )
    halves, others = (_halves(each, encoder, count, seed, progress) for each in sets)
    return Frechet(
        distance=distance(halves.sum(0), others.sum(0)),
        floor=distance(*halves),
        images=count,
        dimensions=encoder.dimensions,
        model=model,
    )


def moments(embeddings: np.ndarray) -> np.ndarray:
    """The count, sums and sums of products as one matrix, so that those of two samples add up."""
    extended = np.column_stack([np.ones(len(embeddings)), embeddings])
    return extended.T @ extended


def distance(first: np.ndarray, second: np.ndarray) -> float:
    """The squared distance, as FID states it, between the Gaussians of two `moments`."""
    (mean, spread), (other_mean, other_spread) = _gaussian(first), _gaussian(second)
    values, vectors = np.linalg.eigh(spread)
    root = vectors * np.sqrt(values.clip(0))
    shared = np.sqrt(np.linalg.eigvalsh(root.T @ other_spread @ root).clip(0)).sum()
    return max(0.0, float(np.square(mean - other_mean).sum() + np.trace(spread + other_spread) - 2 * shared))


def _gaussian(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count = sums[0, 0]
    mean = sums[0, 1:] / count
    return mean, (sums[1:, 1:] - count * np.outer(mean, mean)) / (count - 1)


class _Images:
    def __init__(self, spec: str) -> None:
        self.name, keys = parse(spec, ("config", "split", "media"))
        try:
            self._location = None if keys.keys() - {"config"} else locate(self.name)
        except ReelsetError:
            self._location = None
        if self._location:
            configs = chosen_configs(self._location, [keys["config"]] if keys else None, with_media=True)
            if not (stills := [config for config in configs if KINDS[config] == "image"]):
                raise ReelsetError(f"{spec} has no stills: those are in the configs frame and audio-image-text.")
            self._config = stills[-1]
            self.count = self._location.manifest.rows(self._config)
        else:
            rows = load_split(self.name, keys.get("config"), keys.get("split"), ("train",))
            self._column, _ = media_column(rows, self.name, ["image"], keys.get("media"))
            self._rows, self.count = undecoded(rows, self._column, "image"), len(rows)

    def draw(self, count: int, seed: int) -> Cells:
        if self._location:
            for cells in sample_column(self._location, self._config, "image", count, seed):
                yield from cells.to_pylist()
        else:
            chosen = np.sort(np.random.default_rng(seed).choice(self.count, count, replace=False))
            yield from filter(None, self._rows.select(chosen)[self._column])


def _halves(images: _Images, encoder: Encoder, count: int, seed: int, progress: Progress) -> np.ndarray:
    """The moments of two random halves. Taking turns would split runs of like images too evenly."""
    sides = np.random.default_rng(seed).permutation(count) % 2
    sums, done = np.zeros((2, encoder.dimensions + 1, encoder.dimensions + 1)), 0
    for batch in batched(ahead(lambda cell: decode(cell, encoder), images.draw(count, seed)), BATCH, strict=False):
        embeddings, own = encoder.embed_media(batch).numpy(), sides[done : done + len(batch)]
        sums += [moments(embeddings[own == side]) for side in (0, 1)]
        progress(f"embed {images.name}", done := done + len(batch), count, "images")
    return sums
