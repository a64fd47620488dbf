"""Training learns: recall at 1 on held-out videos as a multiple of chance, with true and with shuffled captions.

    python benchmarks/report_training.py [--videos 40] [--seeds 1] [--samples 3200]

reelset builds a dataset from rendered videos, in which each scene is one of 64 pictures with one of 64 chords, and is
captioned by construction. The tiny CLIP, CLAP and ViCLIP train on it from random weights.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from reelset.analysis import train

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.lessons import build_lessons

MODELS = {"frame": "CLIP", "audio": "CLAP", "video": "ViCLIP"}
TARGET, CHANCE_BELOW = 5, 2.5


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--videos", type=int, default=40)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--samples", type=int, default=3200)
    parser.add_argument("--configs", nargs="+", default=list(MODELS))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        dataset = build_lessons(scratch, args.videos)
        for config, shuffled in ((config, shuffled) for config in args.configs for shuffled in (False, True)):
            began, output = time.perf_counter(), Path(scratch, f"{config}-{shuffled}")
            options = {"seeds": args.seeds, "samples": args.samples, "batch_size": 32, "shuffle_captions": shuffled}
            study = train(dataset, output, config=config, **options)
            means = [each for each in study.means if each.weights == "trained" and each.metric.endswith("@1")]
            ratios = [each.mean / each.chance for each in means]
            met = max(ratios) < CHANCE_BELOW if shuffled else min(ratios) >= TARGET
            print(
                f"{MODELS[config]:7}{'shuffled' if shuffled else 'true':9}"
                + "".join(
                    f"{each.metric} {each.mean:6.1%} = {each.mean / each.chance:4.1f}x chance   " for each in means
                )
                + f"target: {'chance' if shuffled else f'{TARGET}x'}, {'met' if met else 'MISSED'}"
                f"   {time.perf_counter() - began:.0f} s",
                flush=True,
            )


if __name__ == "__main__":
    main()
