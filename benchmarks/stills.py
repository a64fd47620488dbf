"""The still filters against labels, and what scores and filters add to extraction.

    python benchmarks/stills.py FOLDER [--labels FILE --root DIR]

The cost is the processor time spent in scores, filters and examples, over all the rest of one default extraction of
FOLDER. FILE is a CSV table with the columns `file` (under DIR), `time` (seconds) and `label`: `good`, or what is wrong
with the still. Stills are taken as the `frame` config takes them, unless a column `config` says `audio-image-text`.
"""

import argparse
import csv
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path
from unittest.mock import patch

from reelset.builder.extract import activity, consumer, keyframes, pairs, sounds
from reelset.builder.extract.outcome import Outcome
from reelset.builder.extract.video import Pulse, extract_video
from reelset.builder.filters.examples import Examples
from reelset.builder.filters.stills import still_scores
from reelset.builder.filters.verdict import still_flaw
from reelset.builder.media.clock import SLACK, ticks
from reelset.builder.media.source import Source
from reelset.builder.recipe import load_recipe

RECIPE = load_recipe()
STEPS = {
    "still scores": [(keyframes, "still_scores"), (pairs, "still_scores")],
    "sound scores": [(sounds, "sound_scores"), (pairs, "sound_scores")],
    "motion and brightness": [(activity.Activity, "feed")],
    "verdicts": [(consumer, "flaw_of")],
    "examples": [(Examples, "offer")],
}


def against(name, share, target):
    print(f"{name}: {share:.1%}   target: under {target:.0%}, {'met' if share < target else 'MISSED'}")


def cost(folder):
    spent = Counter()

    def timed(step, function):
        def call(*args):
            began = time.process_time()
            result = function(*args)
            spent[step] += time.process_time() - began
            return result

        return call

    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        for step, places in STEPS.items():
            for owner, name in places:
                stack.enter_context(patch.object(owner, name, timed(step, getattr(owner, name))))
        parts, examples = Path(scratch), Examples(Path(scratch))
        began = time.process_time()
        for number, file in enumerate(sorted(folder.iterdir())):
            outcome = Outcome(0, number, 0, file.name, "", 0)
            extract_video(str(file), outcome, parts, RECIPE.extract, RECIPE.limits, Pulse(), examples=examples)
        rest = time.process_time() - began - spent.total()
    print(", ".join(f"{step} {seconds / rest:.1%}" for step, seconds in spent.items()))
    against(f"Added to {rest:.1f} s of extraction", spent.total() / rest, 0.1)


def flaws(path, times, configs):
    with Source(str(path), RECIPE.limits, lambda: None) as source:
        video = consumer.Video.open("", RECIPE.extract, source, None, None)
        pictures = video.reader.pictures()
        picture = next(pictures)
        for seconds, config in zip(times, configs, strict=True):
            while picture.end <= ticks(seconds) + SLACK:
                picture = next(pictures)
            still = (
                pairs.pair_image(video, picture) if config == pairs.CONFIG else [keyframes.frame_image(video, picture)]
            )
            yield still_flaw(still_scores(*still), RECIPE.extract.filters)


def quality(labels, root):
    with labels.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    stills = sorted((row["file"], float(row["time"]), row.get("config", ""), row["label"]) for row in rows)
    total, kept = Counter(label for *_, label in stills), Counter()
    for name, group in groupby(stills, lambda still: still[0]):
        _, times, configs, own = zip(*group, strict=True)
        kept.update(label for label, flaw in zip(own, flaws(root / name, times, configs), strict=True) if not flaw)
    print(f"{len(stills)} stills. Kept: " + ", ".join(f"{label} {kept[label]}/{total[label]}" for label in total))
    print(f"Bad before filtering: {1 - total['good'] / len(stills):.1%}")
    against("Bad among the kept", 1 - kept["good"] / kept.total(), 0.02)
    against("Good ones lost", 1 - kept["good"] / total["good"], 0.05)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--labels", type=Path)
    parser.add_argument("--root", type=Path)
    args = parser.parse_args()
    cost(args.folder)
    if args.labels:
        quality(args.labels, args.root or args.folder)


if __name__ == "__main__":
    main()
