"""Whether a model score tells true rows from shuffled ones: python benchmarks/scores.py DIR [SCORE] [--model NAME]

DIR is a captioned dataset. Each sampled row is scored with its own text, and with the texts of rows of other videos.
"""

import argparse
import random
from pathlib import Path

import numpy as np

from reelset.builder.scoring.scores import MODELS, PICTURE_TEXT, SUITED, Score
from reelset.loaders.formats import shard_format
from reelset.loaders.manifest import Manifest

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("dataset", type=Path)
parser.add_argument("score", nargs="?", default=PICTURE_TEXT, choices=[name for name, model in MODELS.items() if model])
parser.add_argument("--model")
parser.add_argument("--rows", type=int, default=40, help="of each config")
options = parser.parse_args()

manifest, shelf = Manifest.read(options.dataset), {}  # type: ignore[var-annotated]
score = Score(options.score, options.model or MODELS[options.score], "benchmarked")
draw = random.Random(0)
for config in SUITED[score.kind]:
    text, shards = str(score.text(config)), manifest.shards_of(config)[:1]
    rows = [row for shard in shards for row in shard_format(manifest.format).read(options.dataset / shard.path)]
    rows = [row for row in rows if row.get(text)][: options.rows]  # a shard's rows are in random order
    if len({row["video_id"] for row in rows}) < 2:
        continue
    others = [draw.choice([each for each in rows if each["video_id"] != row["video_id"]]) for row in rows]
    shuffled = [row | {text: other[text]} for row, other in zip(rows, others, strict=True)]
    with score.job(manifest, config, shelf).open() as model:
        true, false = (
            np.array([model.answer(model.prepare([row]))[row["id"]][score.column] for row in each])  # type: ignore[index]
            for each in (rows, shuffled)
        )
    area = (true[:, None] > false).mean() + (true[:, None] == false).mean() / 2
    print(
        f"{config}: {len(rows)} rows, mean {true.mean():.3f} true and {false.mean():.3f} shuffled, "
        f"area under the ROC curve {area:.2f} (chance: 0.50)"
    )
