"""A build from links on a slow server against the same build from local files, and planning a large table of links.

    python benchmarks/download.py [--videos 200] [--rows 10000000]

The server runs in this process on loopback, with 300 ms before each reply and a cap on each connection's bandwidth.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.render import render
from support.site import running_site

PLAN = """
import sys
from reelset.builder.folder import Folder
from reelset.builder.sources.listing import Listing
from reelset.builder.sources.plans import Known, Plans, add_plan
folder, listing = Folder(sys.argv[2]), Listing([sys.argv[1]], None, lambda _: False)
with folder.rank() as rank:
    add_plan(folder, rank, Known(Plans(folder)), listing, listing.columns)
Plans(folder).tasks()
"""


def run(*arguments):
    """Seconds, and peak memory in GB."""
    began = time.perf_counter()
    child = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    said = child.stderr.read()
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, said.decode()
    return time.perf_counter() - began, usage.ru_maxrss / 2**20


def builds(folder, count, rate):
    data = render(folder / "model.mp4", (3, 3), size=(640, 360)).read_bytes()
    (folder / "videos").mkdir()
    with running_site(latency=0.3, rate=rate) as site:
        for number in range(count):  # a box that decoders skip makes each another video
            (file := folder / "videos" / f"{number}.mp4").write_bytes(data + b"\0\0\0\x0cfree" + number.to_bytes(4))
            site.add(f"/{file.name}", file)
        (folder / "links.txt").write_text("".join(f"{site.url}{path}\n" for path in site.routes))
        build = ["-m", "reelset.cli", "build", "--no-captions", "--no-curation", "--allow-private-hosts"]
        local, _ = run(*build, folder / "videos", "-o", folder / "local")
        web, _ = run(*build, folder / "links.txt", "-o", folder / "web")
    serial = count * (0.3 + len(data) / rate)
    print(f"{count} videos of {len(data) / 1e6:.2f} MB, which take {serial:.0f} s to download one at a time")
    print(f"files {local:.1f} s, links {web:.1f} s: {web / local:.2f}x (target: at most 1.2x)")


def plans(folder, rows):
    forms = {
        "links.txt": ("", lambda at: f"https://cdn{at % 50}.example.com/videos/{at:x}/clip.mp4"),
        "paths.txt": ("", lambda at: f"videos/{at % 1000}/{at}.mp4"),
        "spans.csv": ("youtube_id,start,end,label\n", lambda at: f"{at * 9 // 10:011x},{at % 90},{at % 90 + 10},dog"),
    }
    for name, (header, row) in forms.items():
        with (folder / name).open("w") as table:
            table.write(header)
            table.writelines(f"{row(at)}\n" for at in range(rows))
        seconds, memory = run("-c", PLAN, folder / name, folder / f"{name}.out")
        print(f"planning {rows:,} rows of {name}: {seconds:.0f} s, {memory:.2f} GB (target: 60 s, 2 GB for 10 million)")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--videos", type=int, default=200)
    parser.add_argument("--rate", type=float, default=500_000, help="bytes a second for each connection")
    parser.add_argument("--rows", type=int, default=10_000_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if args.videos:
            builds(Path(scratch), args.videos, args.rate)
        if args.rows:
            plans(Path(scratch), args.rows)


if __name__ == "__main__":
    main()
