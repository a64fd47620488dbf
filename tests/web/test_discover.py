import gzip
import os
import random
import subprocess
import sys

import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from yt_dlp.extractor import gen_extractor_classes

from reelset.builder.sources.platforms import index, video_id_of
from reelset.builder.sources.urls import is_web
from support.rows import rows
from support.wat import page, raw_record

SPELLINGS = {
    ("youtube", "dQw4w9WgXcQ"): [
        "https://www.youtube.com/watch?feature=share&amp;v=dQw4w9WgXcQ&utm_source=x",
        "http://youtu.be/dQw4w9WgXcQ?si=abc&t=3",
        "//www.youtube-nocookie.com/embed/dQw4w9WgXcQ?rel=0",
        "https://m.youtube.com/watch?v=dQw4w9WgXcQ&list=PL0123456789abcdef",
        "https://www.youtube.com/shorts/dQw4w9WgXcQ",
    ],
    ("vimeo", "76979871"): ["https://vimeo.com/76979871?fbclid=1", "https://player.vimeo.com/video/76979871"],
    ("dailymotion", "x7tgad0"): ["https://dai.ly/x7tgad0", "https://www.dailymotion.com/embed/video/x7tgad0"],
}
NOT_VIDEOS = [
    "https://www.youtube.com/channel/UCuAXFkgsw1L7xaCfnd5JJOw",
    "https://www.youtube.com/@somebody",
    "https://www.youtube.com/elevenchars",
    "https://www.youtube.com/playlist?list=PL0123456789abcdef",
    "https://www.youtube.com/embed/videoseries?list=PL0123456789abcdef",
    "https://www.youtube.com/results?search_query=cats",
    "https://vimeo.com/channels/staffpicks",
    "https://www.dailymotion.com/playlist/x6hynp",
    "https://www.twitch.tv/somebody",
    "https://example.com/youtube.com/app.ts",
    "javascript:open('a.mp4')",
    "http://[",
    "/about",
]


def found(table):
    return {(row["platform"], row["id"]): row for row in pq.read_table(table).to_pylist()}


def numbered(folder, count):
    folder.mkdir(exist_ok=True)
    for number in range(count):
        links = [f"https://vimeo.com/{1000 + number}", "https://vimeo.com/7"]
        (folder / f"{number}.warc.wat.gz").write_bytes(page(f"https://example.com/{number}", links))
    return folder


def test_each_video_once_and_nothing_else(reelset, tmp_path):
    links = [link for own in SPELLINGS.values() for link in own]
    (tmp_path / "a.wat.gz").write_bytes(
        page("https://example.com/a/post?token=hidden", [*NOT_VIDEOS, {"url": "../m/film.MP4?utm_term=a&sig=hidden"}])
        + page("https://example.com/b", [*links, {"url": links[1], "text": " A\n song \ud83d"}, {"href": "x"}])
        + raw_record("https://example.com/c", b'{"HTML-Metadata": ')
        + page("https://example.com/d", [], {"Metas": [{"property": "og:video", "content": "https://vimeo.com/22"}]})
        + page("https://vimeo.com/somebody", ["/33"])
        + page("https://example.com/e", ["44"], {"Base": "https://vimeo.com/"})
    )
    (tmp_path / "b.wat").write_bytes(gzip.decompress(page("https://example.com/f", links)))
    printed = reelset("discover", tmp_path, "-o", tmp_path / "links.parquet")
    videos = found(tmp_path / "links.parquet")
    [direct] = [videos.pop(key) for key in list(videos) if key[0] == "direct"]
    assert (direct["url"], direct["page"]) == ("https://example.com/m/film.MP4", "https://example.com/a/post")
    assert videos.keys() == {*SPELLINGS, ("vimeo", "22"), ("vimeo", "33"), ("vimeo", "44")}
    assert videos["youtube", "dQw4w9WgXcQ"] == {
        "url": "https://www.youtube.com/watch?v=dQw4w9WgXcQ",
        "platform": "youtube",
        "id": "dQw4w9WgXcQ",
        "text": "A song",
        "page": "https://example.com/b",
    }
    assert videos["vimeo", "76979871"]["url"] == "https://vimeo.com/76979871"
    assert "7 videos on 6 pages of 2 files" in printed
    assert "1 record with invalid JSON" in printed

    reelset("discover", tmp_path, "-o", tmp_path / "links.parquet", "--platforms", "YouTube,dailymotion")
    assert {platform for platform, _ in found(tmp_path / "links.parquet")} == {"youtube", "dailymotion"}
    assert "'youtube'" in reelset("discover", tmp_path, "-o", tmp_path / "x.parquet", "--platforms", "youtub", ok=False)


def test_a_crawl_is_sampled_and_resumed(reelset, site, tmp_path):
    paths = {f"crawl-data/CC-MAIN-2024-10/wat/{file.name}": file for file in numbered(tmp_path / "in", 6).iterdir()}
    site.routes = {f"/{path}": file for path, file in paths.items()}
    site.add("/crawl-data/CC-MAIN-2024-10/wat.paths.gz", gzip.compress("\n".join(paths).encode()))
    command = ["discover", "CC-MAIN-2024-10", "--mirror", site.url, "-o", tmp_path / "links.parquet"]
    reelset(*command, "--sample", 2)
    assert len(found(tmp_path / "links.parquet")) == 3

    lost = next(f"/{path}" for path in paths if not site.asked(f"/{path}"))
    data = site.routes[lost].read_bytes()
    site.add(lost, (200, {"Content-Length": len(data)}, data[:-40]))
    assert "1 file left for the next run" in reelset(*command, ok=False)
    assert len(found(tmp_path / "links.parquet")) == 6
    site.add(lost, data)
    reelset(*command)
    assert len(found(tmp_path / "links.parquet")) == 7
    assert all(len(site.asked(f"/{path}")) == 1 for path in paths if f"/{path}" != lost)


@pytest.mark.parametrize(
    "content", [b"", b"<html>", gzip.compress(b"text"), (page("http://a.example", ["/b"] * 99) * 2)[:-700]], ids=len
)
def test_a_file_that_is_no_whole_wat_is_named(reelset, tmp_path, content):
    (tmp_path / "a.wat.gz").write_bytes(content)
    assert "a.wat.gz" in reelset("discover", tmp_path / "a.wat.gz", "-o", tmp_path / "links.parquet", ok=False)


def test_the_table_builds(reelset, build, site, clips, tmp_path):
    site.add("/a.mp4", clips[0])
    (tmp_path / "a.wat.gz").write_bytes(page(f"{site.url}/post", [{"url": "a.mp4", "text": "Our film"}]))
    reelset("discover", tmp_path / "a.wat.gz", "-o", tmp_path / "links.parquet")
    row = rows(build(tmp_path / "links.parquet", "--allow-private-hosts", "--configs", "frame")[0], "frame")[0]
    assert (row["source"], row["meta_text"], row["meta_page"]) == (f"{site.url}/a.mp4", "Our film", f"{site.url}/post")


def test_another_file_is_not_overwritten(reelset, tmp_path):
    (tmp_path / "mine.parquet").write_text("mine")
    assert "exists" in reelset("discover", numbered(tmp_path, 1), "-o", tmp_path / "mine.parquet", ok=False)


def test_two_ranks_write_the_table_of_one(reelset, tmp_path, monkeypatch):
    wats = numbered(tmp_path / "in", 8)
    command = [sys.executable, "-m", "reelset.cli", "discover", wats, "-o", tmp_path / "two.parquet"]
    launch = [{"LOCAL_RANK": str(rank), "LOCAL_WORLD_SIZE": "2"} for rank in range(2)]
    ranks = [subprocess.Popen(command, env=os.environ | each, stdout=subprocess.PIPE, text=True) for each in launch]
    assert [(bool(rank.communicate()[0]), rank.returncode) for rank in ranks] == [(True, 0), (False, 0)]
    monkeypatch.setattr("reelset.builder.discovery.stage._BATCH", 3)  # a video's links then span batches
    reelset("discover", wats, "-o", tmp_path / "one.parquet")
    assert pq.read_table(tmp_path / "two.parquet").equals(pq.read_table(tmp_path / "one.parquet"))


def test_the_index_chooses_the_extractor_that_yt_dlp_does():
    """On yt-dlp's own examples: each must be found by a keyword of its extractor."""
    words = dict(zip(index().extractors, index().words, strict=True))
    examples = [
        (extractor, case["url"])
        for extractor in random.Random(0).sample(list(words), 400)
        for case in extractor.get_testcases(include_onlymatching=True)
        if is_web(case["url"]) and extractor.suitable(case["url"])
    ]
    assert len(examples) > 1000
    assert [url for extractor, url in examples if not any(word in url.lower() for word in words[extractor])] == []
    for _, url in examples[::20]:
        assert index().extractor(url) is next(each for each in gen_extractor_classes() if each.suitable(url))


@given(st.from_regex(r"[A-Za-z0-9_-]{11}", fullmatch=True), st.sampled_from(SPELLINGS["youtube", "dQw4w9WgXcQ"][1::2]))
def test_any_youtube_id_is_kept_as_it_is(id, link):
    assert video_id_of(link.replace("dQw4w9WgXcQ", id)) == f"youtube-{id}"
