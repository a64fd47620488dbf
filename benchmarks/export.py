"""The speed of `export` against copying files, and its memory at two sizes.

    python benchmarks/export.py BUILT_DATASET [--mb 1000] [--sources parquet] [--formats avt]

The source holds all four configs in equal parts, and lies in the page cache. Each export runs in a new process. It and
the copy are timed until the result is on the disk. `avt` and `files` write more bytes or more files than they read, so
their yardstick is a copy of what they wrote.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from loading_data import enlarge

from reelset.builder.exporting import EXPORT_FORMATS
from reelset.loaders.columns import CONFIGS
from support.synthetic import FORMATS

TARGET = 0.5
EXPORT = """
import json, os, re, sys, time
import pandas  # pyarrow imports it on first use, which is no part of the speed
from reelset.builder import export
began = time.perf_counter()
export(*sys.argv[1:])
cached = time.perf_counter() - began
os.sync()
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1000
print(json.dumps({"cached": cached, "seconds": time.perf_counter() - began, "mb": peak}))
"""


def prepare(source, out):
    shutil.rmtree(out, ignore_errors=True)
    for file in filter(Path.is_file, source.rglob("*")):
        with file.open("rb") as cached:
            while cached.read(1 << 20):
                pass
    os.sync()


def exported(source, out, format):
    prepare(source, out)
    return json.loads(subprocess.check_output([sys.executable, "-c", EXPORT, source, out, format]))


def copied(source, out):
    prepare(source, out)
    began = time.perf_counter()
    shutil.copytree(source, out)
    cached = time.perf_counter() - began
    os.sync()
    return {"cached": cached, "seconds": time.perf_counter() - began}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--mb", type=int, default=1000)
    parser.add_argument("--sources", nargs="+", default=FORMATS)
    parser.add_argument("--formats", nargs="+", default=EXPORT_FORMATS)
    args = parser.parse_args()
    for origin in args.sources:
        with tempfile.TemporaryDirectory() as scratch:
            small, source, out, copy = (Path(scratch, name) for name in ("small", "source", "out", "copy"))
            for folder, size in ((small, args.mb // 40), (source, args.mb // 4)):
                enlarge(args.dataset, folder, origin, dict.fromkeys(CONFIGS, size))
            for format in args.formats:
                tenth, full = exported(small, out, format), exported(source, out, format)
                plain = copied(source if format in FORMATS else out, copy)
                ratio = plain["seconds"] / full["seconds"]
                print(
                    f"{origin:>10} to {format:11}{full['seconds']:5.2f} s, copy {plain['seconds']:5.2f} s: {ratio:.2f}x"
                    f"   target: {TARGET}x, {'met' if ratio >= TARGET else 'MISSED'}"
                    f"   to the page cache only: {plain['cached'] / full['cached']:.2f}x"
                    f"   memory {full['mb']:.0f} MB, {full['mb'] / tenth['mb']:.2f}x that for a tenth",
                    flush=True,
                )


if __name__ == "__main__":
    main()
