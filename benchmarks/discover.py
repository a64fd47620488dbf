"""`discover` against a plain loop over records and extractors, and against decompressing the file alone.

    python benchmarks/discover.py [--wat FILE] [--pages 20000]

Without --wat it writes a synthetic file shaped like Common Crawl's: about 100 links a page, of which 4% go to social
sites and 0.4% to videos, and 1 page in 100 on a site that has an extractor.
"""

import argparse
import gzip
import json
import random
import resource
import string
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path
from urllib.parse import urljoin

import pyarrow.parquet as pq
from fastwarc.warc import ArchiveIterator, WarcRecordType
from yt_dlp.extractor import gen_extractor_classes

from reelset.builder.discovery.links import direct_video
from reelset.builder.discovery.stage import discover
from reelset.builder.sources.platforms import video_of, youtube_video
from reelset.builder.sources.urls import is_web

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.wat import page

SOCIAL = [
    *("https://www.facebook.com/{w}", "https://twitter.com/{w}", "https://www.instagram.com/{w}/", "https://t.me/{w}"),
    *("https://www.youtube.com/channel/UC{y}{y}", "https://www.facebook.com/sharer/sharer.php?u={w}"),
    *(
        "https://www.linkedin.com/company/{w}",
        "https://www.pinterest.com/{w}",
        "https://twitter.com/intent/tweet?u={w}",
    ),
]
VIDEOS = [
    *("https://www.youtube.com/watch?v={y}", "https://youtu.be/{y}?si={w}", "//www.youtube.com/embed/{y}?rel=0"),
    *("https://vimeo.com/{n}", "https://player.vimeo.com/video/{n}", "https://www.dailymotion.com/video/x{n}"),
    *("/files/{w}.mp4", "https://twitter.com/{w}/status/{n}", "https://www.tiktok.com/@{w}/video/{n}"),
]


def write_wat(path, pages):
    draw = random.Random(0)
    words = ["".join(draw.choices(string.ascii_lowercase, k=draw.randint(3, 10))) for _ in range(20_000)]
    words += ["video", "news", "watch", "media", "embed", "blog", "index.html", "category"] * 200

    def link(host):
        kind, own = draw.random(), "/".join(draw.choices(words, k=draw.randint(1, 4)))
        if kind < 0.044:
            name = "".join(draw.choices(string.ascii_letters + string.digits, k=11))
            url = draw.choice(VIDEOS if kind < 0.004 else SOCIAL)
            url = url.format(w=draw.choice(words), y=name, n=draw.randrange(10**7, 10**9))
        else:
            url = f"/{own}" if kind < 0.45 else f"https://{host if kind < 0.9 else draw.choice(words) + '.org'}/{own}"
        return {"path": "A@/href", "url": url, "text": " ".join(draw.choices(words, k=draw.randint(1, 4)))}

    with open(path, "wb") as file:
        for number in range(pages):
            host = f"www.{draw.choice(words)}.com" if number % 100 else draw.choice(["www.bbc.co.uk", "vimeo.com"])
            metas = [{"name": draw.choice(words), "content": " ".join(draw.choices(words, k=6))} for _ in range(10)]
            headers = {draw.choice(words): draw.randbytes(12).hex() for _ in range(14)}
            links = [link(host) for _ in range(draw.randint(10, 190))]
            file.write(page(f"https://{host}/{draw.choice(words)}", links, {"Metas": metas}, headers))


def plain_loop(path, records):
    """The videos of the first records."""
    extractors = [each for each in gen_extractor_classes() if each.ie_key() != "Generic"]
    found = set()
    with open(path, "rb") as file:
        for record in islice(ArchiveIterator(file, WarcRecordType.metadata, parse_http=False), records):
            envelope = json.loads(record.reader.read())["Envelope"]
            html = envelope["Payload-Metadata"].get("HTTP-Response-Metadata", {}).get("HTML-Metadata", {})
            for link in html.get("Links", []):
                url = urljoin(envelope["WARC-Header-Metadata"]["WARC-Target-URI"], link.get("url", ""))
                if is_web(url):
                    extractor = next((each for each in extractors if each.suitable(url)), None)
                    if video := youtube_video(url) or (extractor and video_of(extractor, url)) or direct_video(url):
                        found.add((video.platform, video.id))
    return found


def head(path, records, target):
    with open(path, "rb") as file:
        after = next(islice(ArchiveIterator(file, WarcRecordType.metadata, parse_http=False), records, None))
        size = after.stream_pos
    with open(path, "rb") as file:
        target.write_bytes(file.read(size))
    return size


def timed(work):
    began = time.perf_counter()
    return work(), time.perf_counter() - began


def decompress(path):
    with gzip.open(path) as file:
        while file.read(1 << 20):
            pass


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wat", type=Path, help="a real WAT file")
    parser.add_argument("--pages", type=int, default=20_000, help="of the synthetic file; a real one has about 35,000")
    parser.add_argument("--loop-pages", type=int, default=60, help="the plain loop is timed on these, and scaled")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if not (wat := args.wat):
            write_wat(wat := folder / "synthetic.warc.wat.gz", args.pages)
        size = head(wat, 3 * args.loop_pages, folder / "head.wat.gz")
        _, start_up = timed(lambda: discover(folder / "head.wat.gz", folder / "head.parquet"))
        _, floor = timed(lambda: decompress(wat))
        result, ours = timed(lambda: discover(wat, folder / "links.parquet"))

        plain_loop(wat, 6)  # compiles the patterns
        expected, loop = timed(lambda: plain_loop(wat, 3 * args.loop_pages))
        loop *= wat.stat().st_size / size
        found = {(row["platform"], row["id"]) for row in pq.read_table(folder / "head.parquet").to_pylist()}

        print(f"{wat.stat().st_size / 1e6:.0f} MB, {result.pages:,} pages, {sum(result.videos.values()):,} videos")
        print(f"decompress {floor:.2f} s, discover {ours:.2f} s, plain loop {loop:.0f} s (scaled)")
        print(f"once for each process, and not counted: {start_up:.1f} s to load libraries and index the extractors")
        print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")
        print(f"against the plain loop: {loop / ours:.0f}x (target: at least 10x)")
        print(f"against decompressing: {ours / floor:.2f}x (target: at most 3x)")
        print(
            f"on the loop's pages: {len(expected - found)} of its {len(expected)} missed, {len(found - expected)} more"
        )


if __name__ == "__main__":
    main()
