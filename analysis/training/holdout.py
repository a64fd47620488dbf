"""The rows to train, to validate and to test on. No video is in two of them."""

import heapq
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import torch
from accelerate.utils import gather_object
from xxhash import xxh3_64_intdigest

from reelset.analysis.evaluation.encoder import BATCH, Encoder
from reelset.analysis.evaluation.retrieval import Scores, retrieval
from reelset.analysis.reading import CAPTIONED, scan
from reelset.loaders.columns import Config
from reelset.loaders.errors import ReelsetError
from reelset.loaders.location import Location
from reelset.loaders.selection import Selection

ONE_IN, MAX_VIDEOS = 10, 2000
MAX_ROWS = 5000  # scored; recall depends on the number of candidates, so it is the same in every run


@dataclass
class Portion:
    split: str
    filters: pc.Expression
    rows: int


def portions(location: Location, config: Config, held: list[str]) -> dict[str, Portion]:
    """`train` and the `held` splits. Each that the dataset lacks is a tenth of the training videos."""
    splits = location.manifest.splits(config)
    chosen = {name: (name, CAPTIONED) for name in ("train", *held)}
    if lacking := [name for name in held if name not in splits]:
        videos = _first_videos(location, config)
        if len(videos) <= len(lacking):
            raise ReelsetError(
                f"{config} has captions from {len(videos)} training videos, and at least {len(lacking) + 1} are "
                "needed to hold some out. Add sources, or run `reelset caption`."
            )
        count = max(1, len(videos) // ONE_IN)
        for number, name in enumerate(lacking):
            chosen[name] = "train", CAPTIONED & pc.field("video_id").isin(videos[number * count :][:count])
        chosen["train"] = "train", CAPTIONED & ~pc.field("video_id").isin(videos[: len(lacking) * count])
    found = {}
    for name, (split, filters) in chosen.items():
        parts = Selection(location, config, ["id"], filters).parts(split, counted=True)
        found[name] = Portion(split, filters, sum(part.rows for part in parts))
        if found[name].rows < 2:
            raise ReelsetError(f"{config} has {found[name].rows} captioned rows for {name}, which is too few.")
    return found


def _first_videos(location: Location, config: Config) -> list[str]:
    """Videos with captions in the order of their hashes, so that no seed changes what is held out."""
    limit, first = ONE_IN * MAX_VIDEOS, set[str]()

    def ordered(videos: set[str]) -> list[str]:
        return heapq.nsmallest(limit, videos, key=lambda video: xxh3_64_intdigest(video.encode()))

    for _, table in scan(location, location.manifest.shards_of(config, "train"), ["video_id", "text"]):
        first.update(table.drop_null()["video_id"].unique().to_pylist())
        if len(first) > 4 * limit:
            first = set(ordered(first))
    return ordered(first)


@torch.no_grad()
def score_portion(encoder: Encoder, dataset: str | Path, config: Config, portion: Portion, workers: int) -> Scores:
    options = {"filters": portion.filters, "rows": min(MAX_ROWS, portion.rows), "num_workers": workers}
    loader = encoder.loader(dataset, config, portion.split, shuffle=False, batch_size=BATCH, **options)
    batches = gather_object([(encoder.media(batch["inputs"]).cpu(), batch["text"]) for batch in loader])
    texts, numbers = np.unique([text for _, own in batches for text in own], return_inverse=True)
    pairs = np.column_stack([np.arange(len(numbers)), numbers])
    return retrieval(torch.cat([media for media, _ in batches]), encoder.embed_texts(texts.tolist()), pairs)
