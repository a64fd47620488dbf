"""Whether a model score tells true rows from shuffled ones: python benchmarks/scores.py DIR [SCORE] [--model NAME]

Each sampled row of the dataset DIR is scored as it is, and with the text (for `sound-picture`, the picture) of every
row of the other videos.
The interval comes from drawing videos again, as the rows of one video are alike.
"""

import argparse
from pathlib import Path

import numpy as np

from reelset.builder.scoring.scores import MODELS, PICTURE_TEXT, SUITED, Score
from reelset.loaders.formats import shard_format
from reelset.loaders.manifest import Manifest

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("dataset", type=Path)
parser.add_argument("score", nargs="?", default=PICTURE_TEXT, choices=[name for name, model in MODELS.items() if model])
parser.add_argument("--model")
parser.add_argument("--rows", type=int, default=50, help="of each config")
options = parser.parse_args()


def area(cosines, shuffled, chosen):
    true, false = cosines.diagonal()[chosen], cosines[np.ix_(chosen, chosen)][shuffled[np.ix_(chosen, chosen)]]
    return (true[:, None] > false).mean()


manifest, shelf = Manifest.read(options.dataset), {}  # type: ignore[var-annotated]
score = Score(options.score, options.model or MODELS[options.score], "benchmarked")
draw = np.random.default_rng(0)
for config in SUITED[score.kind]:
    text, shards = score.text(config) or "id", manifest.shards_of(config)[:1]
    rows = [row for shard in shards for row in shard_format(manifest.format).read(options.dataset / shard.path)]
    rows = [row for row in rows if row.get(text)][: options.rows]  # a shard's rows are in random order
    if len({row["video_id"] for row in rows}) < 2:
        continue
    with score.job(manifest, config, shelf).open() as model:
        batches = [batch for row in rows if (batch := model.prepare([row])).rows]
        media, texts = (
            np.vstack([one.cpu() for one in each]) for each in zip(*map(model.vectors, batches), strict=True)
        )
    videos, words = (np.array([batch.rows[0][name] for batch in batches]) for name in ("video_id", text))
    cosines, shuffled = media @ texts.T, (videos[:, None] != videos) & (words[:, None] != words)
    groups = [np.flatnonzero(videos == each) for each in np.unique(videos)]
    again = [np.concatenate([groups[at] for at in draw.integers(len(groups), size=len(groups))]) for _ in range(1000)]
    low, high = np.nanquantile([area(cosines, shuffled, each) for each in again], [0.025, 0.975])
    print(
        f"{config}: {len(videos)} rows of {len(groups)} videos, mean {cosines.diagonal().mean():.3f} true and "
        f"{cosines[shuffled].mean():.3f} shuffled, area under the ROC curve "
        f"{area(cosines, shuffled, np.arange(len(videos))):.2f} (95% interval {low:.2f} to {high:.2f}; chance: 0.50)"
    )
