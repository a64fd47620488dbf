"""Copies of real videos, and what signatures cost: python benchmarks/duplicates_real.py VIDEOS

Needs the ffmpeg command. Each video's first 24 s are copied in five ways, and all are built together.
"""

import argparse
import subprocess
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from reelset.builder import build
from reelset.builder.duplicates.listing import copies
from reelset.builder.duplicates.signer import Signer
from reelset.builder.extract.outcome import Outcome
from reelset.builder.extract.settings import ExtractSettings, Limits
from reelset.builder.extract.video import Pulse, extract_video

WAYS = {
    "starved": ("null", "-crf 35 -ar 22050 -b:a 32k"),
    "letterboxed-trimmed": ("pad=iw:ih+80:0:40", "-crf 28 -ss 2.37"),
    "3-seconds-brighter": ("fps=15,eq=brightness=0.04:contrast=1.1", "-crf 28 -ss 3.13 -t 3 -af volume=0.5"),
    "muted-trimmed": ("null", "-crf 28 -ss 1.11 -an"),
    "as-it-is": ("null", "-crf 23"),
}


def copy(video: Path, folder: Path) -> None:
    graph = f"[0:v:0]scale=320:-2,split={len(WAYS)}" + "".join(f"[in{at}]" for at in range(len(WAYS)))
    outputs = []
    for at, (way, (filters, options)) in enumerate(WAYS.items()):
        graph += f";[in{at}]{filters}[out{at}]"
        outputs += ["-map", f"[out{at}]", "-map", "0:a:0?", "-ac", "1", "-preset", "veryfast", *options.split()]
        outputs.append(f"file:{folder}/{video.name}~{way}.mp4")
    subprocess.run(
        ["ffmpeg", "-v", "error", "-t", "24", "-i", f"file:{video}", "-filter_complex", graph, *outputs], check=True
    )


def accuracy(videos: list[Path], scratch: Path) -> None:
    (folder := scratch / "copies").mkdir()
    for video in videos:
        copy(video, folder)
    settings = {"extract.video.min_motion": 0}
    for sources in (videos, folder):
        build(sources, scratch / "out", captions=False, configs=["video"], settings=settings)
    found = copies(scratch / "out")
    twins = {each.source: each.original for each in found if "~" not in each.source}
    print(f"copies among the videos themselves: {twins or 'none'}")

    def family(source: str) -> str:
        return twins.get(name := source.partition("~")[0], name)

    right = Counter(name.partition("~")[2][:-4] for name in {each.source for each in found if not each.has_rows})
    for way in WAYS:
        print(f"{way}: {right[way]} of {len(videos)} dropped whole")
    print(f"matches between different videos: {sum(family(each.source) != family(each.original) for each in found)}")


def cost(videos: list[Path], scratch: Path) -> None:
    """Time inside the signer. It excludes decoding that the signer happens to be first to ask for."""
    spent = 0.0

    def timed(method):  # type: ignore[no-untyped-def]
        def run(self, *args):  # type: ignore[no-untyped-def]
            nonlocal spent
            if method.__name__ == "feed":
                args[0].thumbnail(ExtractSettings().scenes.analysis_width), self._video.borders.of_video(args[0])
            began = time.perf_counter()
            method(self, *args)
            spent += time.perf_counter() - began

        return run

    began = time.perf_counter()
    with patch.multiple(Signer, **{name: timed(getattr(Signer, name)) for name in ("feed", "hear", "finish")}):
        for video in videos:
            extract_video(str(video), Outcome(0, 0, 0, "", "", 0), scratch, ExtractSettings(), Limits(), Pulse())
    print(f"signatures add {spent / (time.perf_counter() - began - spent):.1%} to extraction (target: at most 3%)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, help="a folder of videos")
    parser.add_argument("--only", choices=["cost", "accuracy"])
    options = parser.parse_args()
    with TemporaryDirectory() as name:
        for measure in (each for each in (cost, accuracy) if options.only in (None, each.__name__)):
            measure(sorted(options.videos.resolve().iterdir()), Path(name))
