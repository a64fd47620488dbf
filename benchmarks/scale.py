"""How `reelset build --no-captions` grows with workers, with a video's length, and with the number of sources.

python benchmarks/scale.py workers FOLDER    two workers against one
python benchmarks/scale.py length            memory for a single shot of two hours against two minutes
python benchmarks/scale.py tiny [COUNT]      cost per tiny video beyond decoding
python benchmarks/scale.py plan [COUNT]      planning and resuming a long list
"""

import resource
import subprocess
import sys
import tempfile
import time
from multiprocessing import get_context
from pathlib import Path

from measuring import HERE, build, floor

from reelset.builder import status
from reelset.builder.runner.launch import cores

sys.path.insert(0, str(HERE.parent / "tests"))
from support.footage import shoot
from support.render import render


def workers(scratch, folder):
    one, two = (build(folder, f"--workers={count}").seconds for count in (1, 2))
    print(f"one worker {one:.1f} s, two {two:.1f} s: {one / two:.2f}x (target: 1.8x)")


def length(scratch):
    loop = render(scratch / "loop.mp4", (30,), size=(640, 360), gop=125, fps=25)
    peaks = []
    for minutes in (2, 120):
        video = scratch / f"{minutes}.mp4"
        repeat = ["-stream_loop", str(2 * minutes - 1), "-i", loop, "-c", "copy", video]
        subprocess.run(["ffmpeg", "-nostdin", "-v", "error", *repeat], check=True)
        peaks.append(cost := build(video, "--workers=1", memory=True))
        parts = f"worker {cost.worker_mb:.0f} MB, rank {cost.main_mb:.0f} MB"
        print(f"{minutes} minutes: {cost.seconds:.0f} s, {cost.total_mb:.0f} MB in all; {parts}")
    short, long = peaks
    print(f"the build: {long.total_mb / short.total_mb:.2f}x (target: 1.2x)")
    print(f"worker {long.worker_mb / short.worker_mb:.2f}x, rank {long.main_mb / short.main_mb:.2f}x")


def tiny(scratch, count=10_000):
    """Each video is 1.6 s of footage and sound of its own. It gives a clip, a sound, and stills unless blurred."""
    count, folder = int(count), scratch / "videos"
    with get_context("fork").Pool(maxtasksperchild=1) as pool:
        pool.starmap(shoot, [(folder / f"{seed}.mp4", seed, 1.6) for seed in range(count)], chunksize=250)
    ours, limit = build(folder, out=scratch / "out").seconds, floor(folder)
    extra, found = (ours - limit) / count * 1000, status(scratch / "out")
    print(
        f"{ours:.0f} s, floor {limit:.0f} s: {extra:.1f} ms a video beyond decoding, on {cores()} cores (target: 20 ms)"
    )
    print(f"{sum(found.rows.values()):,} rows in {found.shards} shards, {found.bytes / 1e6:.0f} MB")


def until_first_source(listing, out):
    """Seconds and peak memory up to the moment when extraction starts."""
    from reelset.builder import build

    def stop(stage, *_):
        if stage == "extract":
            raise KeyboardInterrupt

    began = time.perf_counter()
    try:
        build(listing, out, captions=False, progress=stop)
    except KeyboardInterrupt:
        return time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def plan(scratch, count=10_000_000):
    """The paths lead through symlinks to 10,000 files, so each is looked up but the disk's cache answers."""
    (scratch / "files").mkdir()
    for number in range(10_000):
        (scratch / "files" / f"video-{number:05d}.mp4").write_bytes(b"0")
    with (scratch / "paths.txt").open("w") as paths, (scratch / "urls.txt").open("w") as urls:
        for group in range(int(count) // 10_000):
            (scratch / f"{group:04d}").symlink_to("files")
            paths.writelines(f"{group:04d}/video-{number:05d}.mp4\n" for number in range(10_000))
            urls.writelines(f"http://127.0.0.1:9/{group:04d}/video-{number:05d}.mp4\n" for number in range(10_000))
    for kind in ("paths", "urls"):
        for step in ("plan", "resume"):
            with get_context("spawn").Pool(1) as pool:
                seconds, gigabytes = pool.apply(until_first_source, (scratch / f"{kind}.txt", scratch / kind))
            print(f"{step} {int(count):,} {kind}: {seconds:.0f} s, {gigabytes:.2f} GB (target: 60 s, 2 GB)")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as name:
        {"workers": workers, "length": length, "tiny": tiny, "plan": plan}[sys.argv[1]](Path(name), *sys.argv[2:])
