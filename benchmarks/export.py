"""The speed of `export` against copying files, and its memory at two sizes.

    python benchmarks/export.py BUILT_DATASET [--mb 1000]

The source holds all four configs in equal parts, and lies in the page cache. Each time is that of a new process, from
the call until the result is on the disk. `avt` and `files` write more bytes or more files than they read, so their
yardstick is a copy of what they wrote.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from loading_data import enlarge

from reelset.loaders.columns import CONFIGS

TIMED = """
import json, os, re, shutil, sys, time
import pandas  # pyarrow imports it on first use, which is no part of the speed
from reelset.builder import export
source, out, format = sys.argv[1:]
os.sync()
began = time.perf_counter()
shutil.copytree(source, out) if format == "copy" else export(source, out, format)
written = time.perf_counter()
os.sync()
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1000
print(json.dumps({"cached": written - began, "seconds": time.perf_counter() - began, "mb": peak}))
"""


def timed(source, out, format):
    shutil.rmtree(out, ignore_errors=True)
    return json.loads(subprocess.check_output([sys.executable, "-c", TIMED, source, out, format]))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--mb", type=int, default=1000)
    parser.add_argument("--formats", nargs="+", default=["webdataset", "arrow", "parquet", "files", "avt"])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        small, source, out, copy = (Path(scratch, name) for name in ("small", "source", "out", "copy"))
        for folder, size in ((small, args.mb // 40), (source, args.mb // 4)):
            enlarge(args.dataset, folder, "parquet", dict.fromkeys(CONFIGS, size))
        for format in args.formats:
            tenth, full = timed(small, out, format), timed(source, out, format)
            copied = timed(out if format in ("files", "avt") else source, copy, "copy")
            ratio = copied["seconds"] / full["seconds"]
            print(
                f"{format:11}{full['seconds']:6.2f} s, copy {copied['seconds']:5.2f} s: {ratio:.2f}x"
                f"   target: 0.5x, {'met' if ratio >= 0.5 else 'MISSED'}"
                f"   to the page cache only: {copied['cached'] / full['cached']:.2f}x"
                f"   memory {full['mb']:.0f} MB, {full['mb'] / tenth['mb']:.2f}x that for a tenth"
            )


if __name__ == "__main__":
    main()
