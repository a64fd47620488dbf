"""The report's statistics: text at ten million rows, and sound against a plain `datasets` loop.

    python benchmarks/report.py [--rows 10000000] [--sounds 4000] [--only text|sound]

Text: `reelset report --json` as a process, on a tenth of the rows and on all, with 1,000 classes to look for. Captions
have 4 to 16 of 30,000 words, drawn by Zipf's law, and a video has 8 rows. The shards hold no media, which is not read.
Sound: the same amplitude counts, moments and diversity index both ways. The plain dataset is prepared beforehand.
"""

import argparse
import io
import json
import os
import subprocess
import sys
import tempfile
import time
import wave
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from reelset.loaders.columns import COLUMNS
from reelset.loaders.manifest import MANIFEST, SOURCES_TABLE, ConfigInfo, Manifest, Shard, SourceCounts, shard_path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

WORDS, SHARD_ROWS, VIDEO_ROWS = 30_000, 20_000, 8
PAIRS = "audio-image-text"
TEXT_SECONDS, SOUND_RATIO = 60, 2
# A child's `ru_maxrss` starts at its parent's, so the child reports its own peak.
REPORT = """import sys; from reelset.cli.main import main
main(sys.argv[1:], standalone_mode=False)
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0], file=sys.stderr)"""


def verdict(met):
    return "met" if met else "MISSED"


def write_texts(folder, rows):
    """Return the manifest, having written the shards and a list of classes."""
    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("etaoinshrdlu"), random.integers(3, 9))) for _ in range(WORDS)]
    spelled = pa.array([*words, *map(str.title, words), *(f"{word}." for word in words)])
    shards = []
    for number in range(rows // SHARD_ROWS):
        ends = np.cumsum([0, *random.integers(4, 17, SHARD_ROWS)])
        picks = (WORDS ** random.random(ends[-1])).astype(int) - 1
        picks[ends[:-1]] += WORDS
        picks[ends[1:] - 1] += 2 * WORDS
        text = pc.binary_join(pa.ListArray.from_arrays(ends, spelled.take(picks)), " ")
        videos = pa.array(random.permutation(number * SHARD_ROWS + np.arange(SHARD_ROWS)) // VIDEO_ROWS)
        (file := folder / (path := shard_path("frame", "train", number, ".parquet"))).parent.mkdir(0o777, True, True)
        table = pa.table({"text": text, "video_id": videos.cast(pa.string())})
        pq.write_table(table, file, compression="zstd", use_dictionary=False)
        facts = {"rows": SHARD_ROWS, "bytes": file.stat().st_size, "sha256": "", "seconds": 0}
        shards.append(Shard(path=path, config="frame", split="train", **facts))
    (folder / "classes.txt").write_text("\n".join(" ".join(words[n : n + 1 + n % 2]) for n in range(100, 1100)))
    return Manifest(recipe={}, configs={"frame": ConfigInfo(columns=COLUMNS["frame"])}, shards=shards)


def time_text(folder, manifest, rows):
    count = rows // VIDEO_ROWS
    ids = pa.array(np.arange(count)).cast(pa.string())
    sources = {"video_id": ids, "collection": pa.repeat("web", count), "duration": np.full(count, 60.0)}
    pq.write_table(pa.table(sources), folder / SOURCES_TABLE)
    part = {"shards": manifest.shards[: rows // SHARD_ROWS], "sources": SourceCounts(videos=count)}
    (folder / MANIFEST).write_text(manifest.model_copy(update=part).to_json())
    command = [sys.executable, "-c", REPORT, "report", folder, "--json", "--classes", folder / "classes.txt"]
    began = time.perf_counter()
    ended = subprocess.run(command, capture_output=True, text=True, check=True)
    seconds, megabytes = time.perf_counter() - began, int(ended.stderr.split()[-1]) / 1000
    assert json.loads(ended.stdout)["configs"]["frame"]["text"]["captions"] == rows
    print(f"text of {rows:>10,} rows: {seconds:5.1f} s, peak memory {megabytes:.0f} MB")
    return seconds, megabytes


def text(folder, rows):
    manifest = write_texts(folder, rows)
    (_, small), (seconds, large) = (time_text(folder, manifest, count) for count in (rows // 10, rows))
    scaled = seconds * 10_000_000 / rows
    print(f"  {scaled:.0f} s for 10 million rows   target: under {TEXT_SECONDS} s, {verdict(scaled < TEXT_SECONDS)}")
    print(f"  memory at ten times the rows and videos: {large / small:.2f}x")


def plain_sound(dataset):
    from scipy import stats

    counts, powers, bands = np.zeros(256 * 800, np.int64), np.zeros((4, 16_000)), np.zeros(32)
    columns, hann, indexes = np.arange(16_000) // 20, np.hanning(513)[:-1], []
    for row in dataset:
        samples = row["audio"].get_all_samples().data[0].numpy().astype(np.float64) * 2**15
        np.add.at(counts, (samples.astype(int) // 256 + 128) * 800 + columns, 1)
        squares = samples * samples
        powers += samples, squares, squares * samples, squares * squares
        levels = np.abs(np.fft.rfft(samples[: 31 * 512].reshape(31, 512) * hann))[:, 1:]
        active = (levels > levels.max() * 10**-2.5).sum(0).reshape(32, 8).sum(1)
        shares = active[active > 0] / active.sum()
        indexes.append(-(shares * np.log(shares)).sum())
        bands += active
    return stats.entropy(bands)


def sound(folder, rows):
    import datasets
    from scipy.signal import lfilter

    from reelset.analysis import report
    from support.synthetic import row, write_dataset

    random = np.random.default_rng(0)

    def pair(number):
        with wave.open(file := io.BytesIO(), "wb") as writer:
            writer.setparams((1, 2, 16_000, 0, "NONE", ""))
            writer.writeframes(lfilter([1], [1, -0.98], random.laplace(0, 300, 16_000)).astype("<i2").tobytes())
        return row(PAIRS, number // VIDEO_ROWS, number, audio=file.getvalue(), image=os.urandom(35_000))

    shards = (
        (PAIRS, "train", [pair(n) for n in range(first, min(rows, first + 7000))]) for first in range(0, rows, 7000)
    )
    write_dataset(folder / "set", "parquet", shards)
    datasets.disable_progress_bars()
    dataset = datasets.load_dataset(str(folder / "set"), split="train", cache_dir=folder / "cache")
    ways = (
        lambda: plain_sound(dataset.select_columns("audio")),
        lambda: report(folder / "set", sound_rows=rows).configs[PAIRS].sound.diversity.index,
    )
    seconds, found = [[], []], []
    for number in (0, 1, 0, 1):
        began = time.perf_counter()
        found.append(ways[number]())
        seconds[number].append(time.perf_counter() - began)
    assert np.ptp(found) < 1e-4, found
    plain, ours = (rows / min(own) for own in seconds)
    print(f"sound of {rows:,} rows: plain {plain:,.0f} rows/s, reelset {ours:,.0f} rows/s")
    print(f"  {ours / plain:.1f}x   target: {SOUND_RATIO}x, {verdict(ours >= SOUND_RATIO * plain)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=10_000_000, help="a multiple of 200,000")
    parser.add_argument("--sounds", type=int, default=4000)
    parser.add_argument("--only", choices=["text", "sound"])
    args = parser.parse_args()
    for name, measure, rows in ("text", text, args.rows), ("sound", sound, args.sounds):
        if args.only in (None, name):
            with tempfile.TemporaryDirectory() as scratch:
                measure(Path(scratch), rows)


if __name__ == "__main__":
    main()
