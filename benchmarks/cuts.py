"""Precision and recall of the scene detectors beside PySceneDetect's, on real shots joined by known transitions.

    python benchmarks/cuts.py FOLDER [--joins 160] [--seed 0]

Shots are the stretches of the folder's videos in which no detector finds anything. They are joined in random order:
half by cuts, a quarter by fades through black or white, a quarter by dissolves, each of 0.3 to 1.6 s. A quarter of
the shots get a flash and a quarter a fast pan. The first detection within two frames of a transition is right,
and every other is wrong.
"""

import argparse
import random
import tempfile
from collections import Counter
from itertools import pairwise
from pathlib import Path

import av
import cv2
import numpy as np
import scenedetect

from reelset.builder.cuts import mark_cuts
from reelset.builder.extract.borders import Borders
from reelset.builder.media.reader import Reader
from reelset.builder.media.source import Source
from reelset.builder.recipe import load_recipe

SIZE, FPS = (256, 144), 25
SHORTEST, LONGEST = 40, 110  # frames of a shot
KINDS = "cut", "fade", "dissolve"


def ours(recipe):
    chosen = load_recipe(recipe)

    def detect(path):
        with Source(str(path), chosen.limits, lambda: None) as source:
            reader = Reader(source, source.picture)
            borders = Borders(reader, source.duration // 2, chosen.extract)
            pictures = mark_cuts(reader.pictures(), chosen.extract.scenes, borders.inside, None)
            return [number for number, picture in enumerate(pictures) if picture.cut][1:]

    return detect


def theirs(detector):
    return lambda path: [start.frame_num for start, _ in scenedetect.detect(str(path), detector())][1:]


DETECTORS = {
    "reelset, default": ours("default"),
    "PySceneDetect content, 27": theirs(scenedetect.ContentDetector),
    "PySceneDetect adaptive": theirs(scenedetect.AdaptiveDetector),
}


def write(path, images):
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", FPS, {"preset": "superfast", "crf": "20"})
        stream.codec_context.width, stream.codec_context.height = SIZE
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        container.mux(stream.encode(None))


def find_shots(folder, scratch):
    shots = []
    for file in sorted(folder.iterdir()):
        with av.open(file) as container:
            images = [
                frame.to_ndarray(width=SIZE[0], height=SIZE[1], format="bgr24") for frame in container.decode(video=0)
            ]
        write(scratch, images)
        edges = sorted({0, len(images), *(cut for detect in DETECTORS.values() for cut in detect(scratch))})
        for start, end in pairwise(edges):
            shot = images[start + 3 : end - 3]
            shot = shot[max(0, (len(shot) - LONGEST) // 2) :][:LONGEST]
            contrasts = [cv2.cvtColor(image, cv2.COLOR_BGR2GRAY).std() for image in shot]
            if len(shot) >= SHORTEST and min(contrasts) > max(8, max(contrasts) / 2):  # not a fade of its own
                shots.append(shot)
    return shots


def mixed(one, other, share):
    return cv2.addWeighted(one, 1 - share, other, share, 0)


def flashed(shot, dice):
    at, white = len(shot) // 2, np.full_like(shot[0], 255)
    shares = dice.choice([[0.6], [1], [0.8, 0.8], [0.5, 1, 0.5], [0.9, 0.6, 0.4, 0.2]])
    return [
        *shot[:at],
        *(mixed(shot[at + n], white, share) for n, share in enumerate(shares)),
        *shot[at + len(shares) :],
    ]


def panned(shot, dice):
    """The view is half of the picture, and swings over to the other half in 4 to 10 frames, blurred by its speed."""
    length, (width, height) = dice.randint(4, 10), SIZE
    places = [(1 - np.cos(np.pi * np.clip((n - len(shot) // 2) / length + 0.5, 0, 1))) / 4 for n in range(len(shot))]
    views = []
    for image, before, place in zip(shot, [0, *places], places, strict=False):
        smeared = cv2.blur(image, (1 + int((place - before) * width / 2), 1))
        views.append(cv2.resize(smeared[height // 4 : -height // 4, int(place * width) :][:, : width // 2], SIZE))
    return views


def join(shots, count, dice, truth):
    """Yield the frames, and add each transition's kind, first frame and last frame to `truth`."""
    number, tail, order = 0, [], []
    for index in range(count + 1):
        if not order:
            order = dice.sample(range(len(shots)), len(shots))
        shot = dice.choice([lambda shot, _: shot] * 2 + [flashed, panned])(shots[order.pop()], dice)
        kind, length = dice.choice(["cut", *KINDS]), dice.randint(8, 40)
        room = min(len(tail), len(shot) // 3)
        if kind == "cut" or not index:
            between, used = [], 0
        elif kind == "dissolve":
            used = min(length, room)
            between = [mixed(tail[n - used], shot[n], (n + 1) / (used + 1)) for n in range(used)]
        else:
            used, colour = min(length // 2, room), np.full_like(shot[0], dice.choice([0, 0, 255]))
            between = [mixed(tail[n - used], colour, (n + 1) / used) for n in range(used)]
            between += [mixed(colour, shot[n], (n + 1) / (used + 1)) for n in range(used)]
        before, rest = tail[: len(tail) - used], len(shot) - len(shot) // 3
        if index:
            truth.append((kind, number + len(before), number + len(before) + len(between)))
        images, tail = [*before, *between, *shot[used:rest]], shot[rest:]
        number += len(images)
        yield from images
    yield from tail


def score(found, truth):
    hits = Counter(kind for kind, first, last in truth if any(first - 2 <= cut <= last + 2 for cut in found))
    precision, recall = hits.total() / max(1, len(found)), hits.total() / len(truth)
    return precision, recall, 2 * hits.total() / (len(found) + len(truth)), hits


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--joins", type=int, default=160)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    truth, best = [], {}
    with tempfile.TemporaryDirectory() as scratch:
        shots = find_shots(args.folder, video := Path(scratch, "video.mp4"))
        write(video, join(shots, args.joins, random.Random(args.seed), truth))
        totals = Counter(kind for kind, *_ in truth)
        print(f"{len(shots)} shots\n{'':27}precision  recall     F1" + "".join(f"{kind + 's':>11}" for kind in KINDS))
        for name, detect in DETECTORS.items():
            precision, recall, best[name], hits = score(detect(video), truth)
            kinds = "".join(f"{f'{hits[kind]}/{totals[kind]}':>11}" for kind in KINDS)
            print(f"{name:27}{precision:9.3f}{recall:8.3f}{best[name]:7.3f}{kinds}")
    default, *others = best.values()
    ratio = default / max(others)
    print(f"F1 against the better of PySceneDetect's: {ratio:.2f}x   target: 1x, {'met' if ratio >= 1 else 'MISSED'}")


if __name__ == "__main__":
    main()
