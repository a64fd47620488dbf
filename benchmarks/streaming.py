"""Bytes that a Hub stand-in on loopback sends for parts of a large dataset.

    python benchmarks/streaming.py BUILT_DATASET [--mb 1000] [--format parquet]

The stand-in holds the dataset in memory.
"""

import argparse
import tempfile
import time
from pathlib import Path

import datasets
from loading_data import enlarge

from reelset.loaders import load
from reelset.loaders.formats import shard_format
from reelset.loaders.manifest import Manifest
from support.hub import running_hub


def measure(hub, folder, config):
    manifest = Manifest.read(folder)
    total, rows = sum(shard.bytes for shard in manifest.shards), manifest.rows(config)
    first = folder / manifest.shards[0].path
    clip = (
        max(len(row["video"]["bytes"]) for row in shard_format(manifest.format).read(first)) if config == "video" else 0
    )
    hub.reset()
    hub.add("owner/set", folder)

    def ours(**options):
        return load("owner/set", config, "train", streaming=True, **options)

    def plain():
        return datasets.load_dataset("owner/set", config, split="train", streaming=True)

    def count(stream):
        return sum(map(len, stream.with_format("arrow").iter(1000)))

    reads = {
        "first row": (lambda: len([next(iter(ours()))]), 1, 3e6 + clip),
        "all captions": (lambda: count(ours(columns=["text"])), rows, 0.02 * total + clip),
        "random 1%": (lambda: count(ours(rows=rows // 100, seed=1)), rows // 100, 0.05 * total + clip),
        "first row, plain": (lambda: len([next(iter(plain()))]), 1, 12e6 + clip),
    }
    if manifest.format == "webdataset":  # a tar is one reply, which the stand-in would count whole
        del reads["first row, plain"]
    print(f"\n{config}: {rows:,} rows, {total / 1e6:,.0f} MB of {manifest.format} in {len(manifest.shards)} shards")
    for name, (read, expected, limit) in reads.items():
        hub.bytes_sent, hub.log = 0, []
        assert read() == expected
        time.sleep(0.5)  # what is read ahead counts too
        sent = hub.bytes_sent
        print(
            f"  {name:17}{sent / 1e6:7.2f} MB {sent / total:7.2%} {len(hub.log):4} requests"
            f"   target: under {limit / 1e6:.1f} MB, {'met' if sent < limit else 'MISSED'}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--mb", type=int, default=1000)
    parser.add_argument("--format", default="parquet")
    parser.add_argument("--configs", nargs="+", default=["audio-image-text", "frame", "video"])
    args = parser.parse_args()
    for config in args.configs:
        with tempfile.TemporaryDirectory() as scratch, running_hub(scratch) as hub:
            measure(hub, enlarge(args.dataset, Path(scratch, "set"), args.format, {config: args.mb}), config)


if __name__ == "__main__":
    main()
