"""Finding copies among a million rows, from seeded signatures: python benchmarks/duplicates.py [--rows-per-video N]

Timed is what packing adds for it: hashing, the index, comparing over time, judging rows and storing signatures.
Reading signatures from the work folder is not: they are in memory.
A tenth of the videos are trimmed, noisy copies, and a tenth are different moments before one camera.
"""

import argparse
import resource
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from reelset.builder.duplicates.finder import Finder
from reelset.builder.duplicates.rows import is_duplicate
from reelset.builder.duplicates.signature import BANDS, GRID, RATE, Signature
from reelset.builder.duplicates.store import Store, record, with_rows, write_records

ROW_SECONDS = 1.1  # of video for each row of any config, as the default recipe gives on edited footage


def track(random: np.random.Generator, steps: int, width: int, spread: float) -> np.ndarray:
    """Values that drift over about a second, at four times the signature's rate."""
    knots = random.standard_normal((steps // 3, width), np.float32)
    return spread * cv2.resize(knots, (width, 4 * steps), interpolation=cv2.INTER_CUBIC)


def signatures(videos: int, steps: int) -> tuple[dict[str, Signature], dict[str, str]]:
    random, made, truth = np.random.default_rng(0), {}, {}
    room = random.uniform(60, 190, GRID**2)
    for number in range(videos):
        if number % 10 == 1:
            start = int(random.integers(steps))
            truth[str(number)] = str(number - 1)
            tracks = [each[start::4] + random.standard_normal(each[start::4].shape, np.float32) for each in fine]  # noqa: F821
        else:
            picture = track(random, steps, GRID**2, 25) + 125
            if number % 10 == 5:
                picture = room + (picture - 125) * np.isin(np.arange(GRID**2), [19, 20, 27, 28, 35, 36]) / 3
            fine = picture, track(random, steps, BANDS, 10) + 110
            tracks = [each[::4] for each in fine]
        made[str(number)] = Signature(*(each.clip(1, 255).astype(np.uint8) for each in tracks), 1)
    return made, truth


def measure(rows: int, rows_per_video: int) -> float:
    made, truth = signatures(rows // rows_per_video, round(rows_per_video * ROW_SECONDS * RATE))
    found = {}

    def records(finder: Finder):  # type: ignore[no-untyped-def]
        for id, copies, hashes in finder.check_all(made):
            signature = made[id]
            starts = np.arange(0, signature.steps / RATE - 1, ROW_SECONDS).tolist() if copies else []
            stretches = [copy.stretch for copy in copies]
            if sum(is_duplicate("video", {"start": at, "end": at + 1}, signature, stretches) for at in starts):
                found[id] = copies[0].of
                yield record(id, id, False, copies)
            else:
                finder.admit(id, hashes)
                yield record(id, id, False, copies) | with_rows(signature, hashes, None)

    began, worked = time.perf_counter(), time.process_time()
    with TemporaryDirectory() as name, Store(Path(name)) as store:
        finder = Finder(store, (), {id: lambda id=id: made[id] for id in made}, {}, keyframes=False)
        write_records(Path(name) / "signatures.parquet", records(finder))
    seconds, right = time.perf_counter() - began, len(found.items() & truth.items())
    print(
        f"{rows:>9,} rows in {len(made):,} videos: {seconds:.1f} s ({time.process_time() - worked:.1f} s of CPU), "
        f"{right:,} of {len(truth):,} copies found, {len(found) - right} false, "
        f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB"
    )
    return seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--rows-per-video", type=int, default=100)
    options = parser.parse_args()
    small, large = (measure(rows, options.rows_per_video) for rows in (options.rows // 10, options.rows))
    print(f"ten times the rows: {large / small:.1f}x the time (all pairs would take 100x)")
    print(f"a million rows: {large * 1e6 / options.rows:.0f} s (target: under 60 s)")
