"""`reelset build --no-captions` beside the baseline and the floor, as whole processes, on any folder of videos.

python benchmarks/extraction.py FOLDER [--methods] [--no-baseline] [--baseline SCRIPT]
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from statistics import median

import pyarrow.parquet as pq
from measuring import HERE, REELSET, build, floor, measure

TOLERANCE = 0.05  # seconds


def agreement(name, out, config, columns, theirs):
    """F1 between our rows' times and the baseline's, and every row that only one side has."""
    rows = [
        row
        for path in out.glob(f"{config}/*/*/*")
        for row in pq.read_table(path, columns=["source", *columns]).to_pylist()
    ]
    ours = [(row["source"], *(row[column] for column in columns)) for row in rows]

    def alone(these, those):
        def same(a, b):
            return a[0] == b[0] and all(abs(x - y) <= TOLERANCE for x, y in zip(a[1:], b[1:], strict=True))

        return sorted(row for row in these if not any(same(row, other) for other in those))

    extra, missed = alone(ours, theirs), alone(theirs, ours)
    print(f"  {name}: {len(ours)} rows against {len(theirs)}, F1 {1 - len(extra + missed) / len(ours + theirs):.3f}")
    for side, found in (("reelset", extra), ("baseline", missed)):
        for source in dict.fromkeys(row[0] for row in found):
            print(f"    only {side}: {source} at", *(f"{row[1]:.2f}" for row in found if row[0] == source))


def methods(folder, script, scratch):
    for recipe, parts in (("avt", ["pairs"]), ("bvd", ["clips", "frames"])):
        out, theirs = scratch / recipe, scratch / f"baseline-{recipe}"
        ours = build(folder, "--recipe", recipe, out=out).seconds
        other = measure(sys.executable, script, folder, theirs, *parts).seconds
        print(f"{recipe}: {ours:.1f} s, baseline {other:.1f} s: {other / ours:.2f}x as fast (target: over 1x)")
        result = json.loads((theirs / "result.json").read_text()).items()
        if recipe == "avt":
            starts = [(video, time) for video, found in result for time in found["pairs"]["starts"]]
            agreement("pairs", out, "audio-image-text", ["start"], starts)
        else:
            spans = [(video, *span) for video, found in result for span in found["clips"]["kept"]]
            agreement("clips", out, "video", ["start", "end"], spans)
            times = [(video, time) for video, found in result for time in found["frames"]["times"]]
            agreement("frames", out, "frame", ["time"], times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--baseline", type=Path, default=HERE / "baseline.py")
    parser.add_argument("--no-baseline", action="store_true", help="compare with the floor alone")
    parser.add_argument("--methods", action="store_true", help="also time the avt and bvd recipes, and compare rows")
    parser.add_argument("--configs", action="store_true", help="also time each config alone, and each format")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        first = build(args.folder, out=scratch / "out", memory=True)
        print(f"memory: {first.worker_mb:.0f} MB a worker (target: 500 at 1080p), {first.main_mb:.0f} MB for the rank")
        runs = [(build(args.folder).seconds, floor(args.folder)) for _ in range(args.repeats)]
        ours, limit = (median(times) for times in zip(*runs, strict=True))
        print(f"all four configs: {ours:.2f} s, floor {limit:.2f} s: {ours / limit:.2f}x the floor (target: 1.5x)")
        print(f"run again: {build(args.folder, out=scratch / 'out').seconds:.2f} s (target: under 1 s)")
        print(f"--help: {measure(REELSET, '--help').seconds:.2f} s (target: under 0.2 s)")
        if not args.no_baseline:
            other = measure(sys.executable, args.baseline, args.folder, scratch / "baseline").seconds
            print(f"baseline: {other:.1f} s: reelset is {other / ours:.1f}x as fast (target: 8x)")
        choices = [f"--configs={name}" for name in ("audio-image-text", "video", "audio", "frame")]
        for choice in [*choices, "--format=webdataset", "--format=arrow", "--no-curation"] * args.configs:
            print(f"{choice}: {build(args.folder, choice).seconds / limit:.2f}x the floor")
        if args.methods:
            methods(args.folder, args.baseline, scratch)


if __name__ == "__main__":
    main()
