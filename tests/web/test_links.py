"""Building from links, with the real yt-dlp."""

import base64
import json
import ssl
import subprocess

import pyarrow.parquet as pq
import pytest
from datasets import load_dataset

from support.render import frames_of
from support.rows import check_rows, contents, rows
from support.site import running_site

TIMES = [number / 25 for number in range(100)]
VTT = "WEBVTT\n\n00:00.100 --> 00:01.000\n<b>First</b> &amp; early\n\n00:03.000 --> 00:03.500\nLate\n"


def without_source(folder):
    return [(config, id, *media) for config, id, _, *media in contents(folder)]


def test_links_give_the_rows_of_the_files_and_leave_no_download(build, site, clips, table):
    urls = [site.add(f"/{clip.name}", clip) for clip in clips[:2]]
    site.add("/file", clips[2])
    urls.append(site.add("/moved", (302, {"Location": "/file"}, b"")))
    out, _ = build(table(*urls, f"{urls[0]}?utm_source=feed#t=3", name="links.txt"), "--allow-private-hosts")
    assert without_source(out) == without_source(build(*clips, to="local")[0])
    assert {row["source"] for row in rows(out, "video")} == set(urls)
    assert len(site.asked("/one.mp4")) == len(site.asked("/robots.txt")) == 1
    assert not list(out.rglob("media*"))
    site.log.clear()
    build(table(*urls, name="links.txt"), "--allow-private-hosts")
    assert site.log == []


def test_a_page_and_streams(build, site, clips, streams):
    for file in streams.iterdir():
        site.add(f"/hls/{file.name}", file)
    site.add("/two.mp4", clips[1])
    page = site.add("/post", '<!doctype html><title>My trip</title><video src="two.mp4"></video>')
    out, _ = build(page, f"{site.url}/hls/index.m3u8", f"{site.url}/hls/dash.mpd")
    first, second = rows(out, "video", page)
    assert first["meta_title"].startswith("My trip")
    assert (first["end"], second["end"]) == pytest.approx((2.4, 4.4), abs=0.01)
    for name in ("index.m3u8", "dash.mpd"):
        found = [(row["frames"], row["has_audio"]) for row in rows(out, "video", f"{site.url}/hls/{name}")]
        assert found == [(60, True), (40, True)]


def test_https_checks_certificates(download, clips, tmp_path):
    certificate = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"]
    files = ["-subj", "/CN=test", "-keyout", tmp_path / "key", "-out", tmp_path / "cert"]
    subprocess.run([*certificate, *files], check=True, capture_output=True)
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(tmp_path / "cert", tmp_path / "key")
    with running_site(tls=tls) as site:
        url = site.add("/a.mp4", clips[0])
        causes, printed = download(url, "--set", "download.attempts=1", ok=False)
        assert causes == {"a.mp4": "unreachable"}
        assert "certificate" in printed
        assert download(url, "--retry-failed", "--yt-dlp", "--no-check-certificates")[0] == {}
    assert next(tmp_path.glob("kept/videos/*/*.mp4")).read_bytes() == clips[0].read_bytes()


def test_a_proxy_is_used_and_opens_no_private_address(download, site, clips, table):
    with running_site(host="127.0.0.2") as origin:
        site.add(url := f"{origin.url}/a.mp4", clips[0])
        proxy = ["--yt-dlp", f"--proxy {site.url}"]
        assert download(table(url), *proxy, private=False, ok=False)[0] == {"a.mp4": "private address"}
        assert site.log == []
        assert download(url, *proxy, to="typed", private=False)[0] == {}
    assert origin.log == []


def test_a_platform_gives_ids_metadata_subtitles_and_no_needless_pixels(build, site, looptube, streams, table):
    formats = [
        {"url": site.add("/360", streams / "picture.mp4"), "height": 360, "vcodec": "avc1", "acodec": "none"},
        {"url": site.add("/720", streams / "tall.mp4"), "height": 720, "vcodec": "avc1", "acodec": "none"},
        {"url": site.add("/240", streams / "tall.mp4"), "height": 240, "vcodec": "avc1", "acodec": "none"},
        {"url": site.add("/sound", streams / "sound.m4a"), "vcodec": "none", "acodec": "mp4a.40.2"},
    ]
    facts = {"title": "Ça va", "uploader": "A channel", "categories": ["Music"], "language": "fr"}
    facts |= {"upload_date": "20210304", "license": "Creative Commons Attribution license (reuse allowed)"}
    subtitles = {"en": [{"url": site.add("/en", VTT), "ext": "vtt"}]}
    url = looptube("abc123", formats=[each | {"ext": "mp4"} for each in formats], subtitles=subtitles, **facts)
    closed = looptube("def456", url=site.add("/closed", streams / "tall.mp4"), license="Standard YouTube License")
    choices = ["--subtitles", "de,en", "--only-license", "cc", "--set", "download.short_side=400"]
    out, printed = build(table("url", url, closed), "--allow-private-hosts", *choices)

    assert {path for path, _ in site.log} == {"/api/abc123", "/api/def456", "/360", "/sound", "/en"}
    assert "licence: 1" in printed
    check_rows(out, url, TIMES)
    loaded = load_dataset(str(out), "video", split="train").remove_columns("video").sort("start")
    assert list(loaded["id"]) == [f"looptube-abc123-{row['id'][-11:]}" for row in rows(out, "video")]
    assert list(loaded["meta_subtitles"]) == ["First & early", "Late"]
    expected = {"title": "Ça va", "author": "A channel", "platform": "looptube", "category": "Music"}
    expected |= {"language": "fr", "upload_date": "2021-03-04", "license": facts["license"], "subtitles_language": "en"}
    assert {name: loaded[0][f"meta_{name}"] for name in expected} == expected
    [source] = pq.read_table(out / "sources.parquet").to_pylist()
    assert (source["title"], source["author"], source["license"]) == ("Ça va", "A channel", facts["license"])


def test_spans_of_one_video_make_one_download_and_keep_their_own_cells(build, site, looptube, clips, table):
    url = looptube("abc123", url=site.add("/one.mp4", clips[0]))
    lines = ["url,start,end,label,votes", f"{url},0:00.4,0:01.6,dog,3", f"{url.replace('watch', 'embed')},2,3.2,cat,"]
    out, _ = build(table(*lines), "--allow-private-hosts")
    assert len(site.asked("/one.mp4")) == 1
    for config in ("video", "audio"):
        found = [(row["start"], row["end"], row["meta_label"], row["meta_votes"]) for row in rows(out, config)]
        assert found == [(0.4, 1.6, "dog", 3), (2, 3.2, "cat", None)]
    assert all(row["motion"] > 0 and row["brightness"] > 0 for row in rows(out, "video"))
    assert len(frames_of(rows(out, "video")[0]["video"]["bytes"])) == 30
    assert all(row["meta_label"] == ("dog" if row["time"] < 1.6 else "cat") for row in rows(out, "audio-image-text"))

    build(table(*lines[:2], f"{url},3,4,bird,1"), "--allow-private-hosts")
    assert [(row["start"], row["meta_label"]) for row in rows(out, "audio")] == [(0.4, "dog"), (3, "bird")]


def test_secrets_open_the_link_and_are_written_nowhere(build, reelset, site, clips, table):
    def guarded(request):
        is_known = request.headers["Authorization"] == f"Basic {base64.b64encode(b'me:hunter2').decode()}"
        return clips[0] if is_known else (401, {}, b"")

    site.add("/basic.mp4", guarded)
    site.add("/signed.mp4", lambda request: clips[1] if "Signature=s3cr3tNew" in request.path else (403, {}, b""))
    site.add("/page", "<html><body>Nothing here")

    def lines(signature):
        yield "url,poster"
        yield f"{site.url.replace('//', '//me:hunter2@')}/basic.mp4,{site.url}/a.jpg?size=2&token=s3cr3tCell"
        yield f"{site.url}/signed.mp4?v=2&X-Amz-Signature={signature},"
        yield f"{site.url}/page?access_token=s3cr3tPage,"

    out, printed = build(table(*lines("s3cr3tOld")), "--allow-private-hosts")
    assert "forbidden: 1" in printed
    printed += build(table(*lines("s3cr3tNew")), "--allow-private-hosts", "--retry-failed")[1]
    printed += reelset("status", out, "--json")
    found = {row["source"]: row["meta_poster"] for row in rows(out, "video")}
    assert found == {f"{site.url}/basic.mp4": f"{site.url}/a.jpg?size=2", f"{site.url}/signed.mp4?v=2": None}
    assert len(site.asked("/basic.mp4")) == 1
    for file in filter(lambda path: path.is_file(), out.rglob("*")):
        is_table = file.suffix == ".parquet"
        printed += str(pq.read_table(file).to_pylist()) if is_table else file.read_text(errors="replace")
    assert "hunter2" not in printed
    assert "s3cr3t" not in printed


def test_a_download_builds_offline_to_the_same_rows(build, download, site, looptube, clips, table, tmp_path):
    subtitles = {"en": [{"data": VTT, "ext": "vtt"}]}
    url = looptube("abc123", url=site.add("/one.mp4", clips[0]), license="CC0", subtitles=subtitles)
    links = table("url,start,end,n", f"{url},1,3.5,7", f"{site.add('/two.mp4', clips[1])},,,8", f"{site.url}/no.mp4,,,")
    online, _ = build(links, "--allow-private-hosts", "--subtitles", "en")
    assert download(links, "--subtitles", "en")[0] == {"no.mp4": "gone"}
    site.routes.clear()
    site.log.clear()
    download(links)
    offline, _ = build((tmp_path / "kept").rename(tmp_path / "moved"), to="offline")
    assert site.log == []
    for config in ("video", "audio", "frame", "audio-image-text"):
        assert rows(offline, config) == rows(online, config)
    assert rows(offline, "video", url)[0]["meta_subtitles"] == "Late"
    assert {json.loads(file.read_text())["source"] for file in tmp_path.glob("moved/videos/*/*.json")} >= {url}


def test_yt_dlp_options_reach_every_request(download, site, clips):
    url = site.add("/a.mp4", lambda request: clips[0] if request.headers["X-Pass"] == "a b" else (401, {}, b""))
    assert download(url, ok=False)[0] == {"a.mp4": "sign-in wall"}
    assert download(url, "--retry-failed", "--yt-dlp", "--add-headers 'X-Pass:a b'")[0] == {}
    assert "no such option: --nonsense" in download(url, "--yt-dlp", "--nonsense", to="other", ok=False)[1]
