"""Causes, limits and guards. `download` shares all of them with `build`, and starts no decoder."""

import gzip
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest

from reelset.builder import download as download_to
from reelset.builder.fetch.addresses import is_public
from reelset.builder.fetch.settings import Access
from reelset.builder.fetch.visit import Visit
from support.rows import rows
from support.site import running_site

ONCE = ("--set", "download.attempts=1")
MESSAGES = {
    "Private video. Sign in if you've been granted access to this video": "private",
    "Sign in to confirm you're not a bot. Use --cookies for the authentication": "sign-in wall",
    "Sign in to confirm your age": "sign-in wall",
    "Video unavailable. The uploader has not made this video available in your country": "blocked region",
    "Video unavailable. This content isn't available, try again later": "rate limit",
    "Video unavailable. This video has been removed by the uploader": "gone",
    "This video is DRM protected": "protected",
    "Something new": "site error",
}


def test_each_failure_has_its_cause_and_only_some_are_retried(download, site, looptube, clips, streams, table):
    data = clips[0].read_bytes()
    for file in streams.glob("index*"):
        site.add(f"/hls/{file.name}", file if file.name != "index1.ts" else (404, {}, b""))
    site.add("/login", "<html><form><input type=password></form>")
    answers = {
        "gone": [(404, {}, b""), (410, {}, b"")],
        "sign-in wall": [(401, {}, b""), (302, {"Location": "/login"}, b"")],
        "forbidden": [(403, {}, b"")],
        "blocked region": [(451, {}, b"")],
        "server error": [(500, {}, b"")],
        "not a video": ["<html><p>Hello", b"just some bytes" * 50, (200, {"Content-Type": "image/jpeg"}, b"\xff\xd8")],
        "cut short": [(200, {"Content-Length": len(data)}, data[:5000])],
        "too large": [
            (200, {"Content-Length": 10**10}, b""),
            (200, {"Content-Encoding": "gzip"}, gzip.compress(data + bytes(3_000_000))),
        ],
    }
    expected = {
        site.add(f"/{cause[:2]}{number}.mp4", answer): cause
        for cause, own in answers.items()
        for number, answer in enumerate(own)
    }
    expected |= {looptube(f"video{at}00", error=message): cause for at, (message, cause) in enumerate(MESSAGES.items())}
    expected[looptube("live100", url=f"{site.url}/live.m3u8", is_live=True)] = "live"
    expected[looptube("rtmp100", url="rtmp://127.0.0.1:1/stream", ext="flv")] = "unsupported stream"
    expected[site.add("/two", '<html><video src="a.mp4"></video><video src="b.mp4"></video>')] = "not a video"
    expected |= {
        f"{site.url}/hls/index.m3u8": "gone",
        "ftp://127.0.0.1/a.avi": "bad link",
        "http://[/b.avi": "bad link",
    }
    with running_site() as closed:
        expected[f"{closed.url}/closed.mp4"] = "unreachable"
    links = table("url", *expected, site.add("/good.mp4", data))
    causes, printed = download(links, *ONCE, "--set", "download.max_mb=2")
    assert causes == {url.rpartition("/")[2]: cause for url, cause in expected.items()}
    assert f"1 of {len(expected) + 1} sources downloaded" in printed

    site.log.clear()
    site.add("/cu0.mp4", data)
    assert "cu0.mp4" not in download(links, "--retry-failed")[0]
    asked = {path.rpartition("/")[2] for path, _ in site.log}
    retried = {cause for name, cause in causes.items() if name in asked}
    assert not retried & {"gone", "not a video", "private", "protected"}
    assert retried >= {"rate limit", "cut short", "server error", "sign-in wall", "blocked region"}


def test_stalled_and_trickling_replies_time_out(download, site, table):
    over = threading.Event()

    def trickle(start):
        def answer(request):
            request.wfile.write(start)
            while not over.wait(0.02):
                request.wfile.write(b"x")

        return answer

    urls = [
        site.add("/silent.mp4", lambda request: over.wait() and None),
        site.add("/body.mp4", trickle(b"HTTP/1.1 200 OK\r\nContent-Length: 999999\r\n\r\n")),
        site.add("/header.mp4", trickle(b"HTTP/1.1 200 OK\r\nX-Slow: ")),
    ]
    causes, _ = download(table("url", *urls), "--set", "download.timeout_seconds=0.7", ok=False)
    over.set()
    assert causes == dict.fromkeys(["silent.mp4", "body.mp4", "header.mp4"], "timed out")


def test_a_broken_connection_is_tried_again(download, site, clips):
    data = clips[0].read_bytes()
    url = site.add("/a.mp4", lambda _: data if len(site.asked("/a.mp4")) > 1 else (200, {"Content-Length": 9999}, b"x"))
    assert download(url)[0] == {}


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_pauses_the_whole_host(download, site, clips, table, as_date):
    resume = []

    def busy_once(request):
        if resume:
            return clips[0]
        resume.append(int(time.time()) + 2 if as_date else time.time() + 1)
        return 429, {"Retry-After": formatdate(resume[0], usegmt=True) if as_date else 1}, b""

    links = table("url", *(site.add(f"/{number}.mp4", busy_once) for number in range(3)))
    assert download(links, "--set", "download.per_host=1")[0] == {}
    assert [when >= resume[0] for _, when in site.log[2:]] == [True] * 3


def test_a_long_retry_after_is_not_waited_for_and_not_ignored(download, site, table):
    links = table("url", *(site.add(f"/{number}.mp4", (429, {"Retry-After": 3600}, b"")) for number in range(3)))
    assert set(download(links, "--set", "download.per_host=1", ok=False)[0].values()) == {"rate limit"}
    assert len(site.log) == 2  # robots.txt, and one video


def test_ranks_share_the_limit_of_a_host(clips, table, tmp_path):
    with running_site(latency=0.05) as site:
        links = table("url", *(site.add(f"/{number}.mp4", clips[0]) for number in range(24)))
        settings = {"download.per_host": 3, "download.connections": 4}

        def rank(_):
            return download_to(links, tmp_path / "kept", settings=settings, access=Access(allow_private_hosts=True))

        with ThreadPoolExecutor(3) as ranks:
            assert [result.kept for result in ranks.map(rank, range(3))] == [24] * 3
    assert 2 <= site.most_open <= 3
    assert all(len(site.asked(f"/{number}.mp4")) == 1 for number in range(24))


def test_a_host_gets_no_more_downloads_a_minute_than_allowed(download, site, clips, table):
    links, began = table("url", *(site.add(f"/{number}.mp4", clips[0]) for number in range(5))), time.time()
    download(links, "--set", "download.per_host=2", "--set", "download.per_host_per_minute=400")
    assert site.log[-1][1] - began >= 4 * 60 / 400


def test_a_run_that_is_killed_in_a_download_resumes(build, site, clips, table, tmp_path):
    def killing(request):
        if process.poll() is not None:
            return clips[1]
        request.answer(200, {"Content-Length": 10**6}, clips[1].read_bytes()[:9000])
        process.kill()

    links = table("url", site.add("/1.mp4", clips[0]), site.add("/2.mp4", killing), site.add("/3.mp4", clips[2]))
    choices = [links, "--allow-private-hosts", "--configs", "audio", "--set", "download.per_host=1"]
    command = [sys.executable, "-m", "reelset.cli", "build", *choices, "--no-captions", "--no-curation"]
    process = subprocess.Popen([*command, "-o", tmp_path / "out", "--workers", "1"])
    assert process.wait() == -9
    out, printed = build(*choices)
    assert "3 sources: 3 gave rows" in printed
    assert len(rows(out, "audio")) == 6
    assert not list(out.rglob("media*"))


def test_downloads_run_only_so_far_ahead_of_the_workers(build, site, clips, table, tmp_path):
    on_disk = []

    def counting(request):
        on_disk.append(len(list((tmp_path / "out/.reelset/drafts").glob("*/*/media*"))))
        return clips[0]

    links = table("url", *(site.add(f"/{number}.mp4", counting) for number in range(10)))
    build(links, "--allow-private-hosts", "--configs", "frame", "--workers", 1, "--set", "download.connections=3")
    assert len(on_disk) == 10
    assert 1 <= max(on_disk) <= 3 + 1


def test_one_cause_for_nearly_all_stops_the_run_and_the_rest_waits(build, site, clips, table):
    urls = [site.add(f"/{number}.mp4", (401, {}, b"")) for number in range(30)]
    choices = ["--allow-private-hosts", "--configs", "frame", "--set", "download.connections=2"]
    out, printed = build(table("url", *urls), *choices, "--set", "download.stop_after=5", ok=False)
    assert "Stopped early: 5 of the last 5 downloads failed as 'sign-in wall'" in printed
    assert len(site.log) <= 9
    assert "waiting" in printed
    site.routes = dict.fromkeys(site.routes, clips[0])
    printed = build(*choices)[1]
    assert "waiting" not in printed
    assert rows(out, "frame")


def test_robots_and_noai(download, site, clips, table):
    site.add("/robots.txt", "User-agent: other\nDisallow: /\n\nUser-agent: *\nDisallow: /no/\nDisallow: /*.mov$\n")
    urls = [
        site.add("/no/a.mp4", clips[0]),
        site.add("/b.mov", clips[0]),
        site.add("/c.mp4", (302, {"Location": "/no/a.mp4"}, b"")),
        site.add("/d.mp4", (200, {"X-Robots-Tag": "noindex, NoAI"}, clips[0])),
        site.add("/e", '<html><video src="/no/a.mp4"></video>'),
        site.add("/f.mp4", (200, {"X-Robots-Tag": "otherbot: noindex, noai"}, clips[0])),
    ]
    assert download(table("url", *urls))[0] == dict.fromkeys(["a.mp4", "b.mov", "c.mp4", "d.mp4", "e"], "opted out")
    assert not site.asked("/no/a.mp4")
    site.add("/robots.txt", (521, {}, b""))
    assert download(urls[-1], *ONCE, to="other", ok=False)[0] == {"f.mp4": "server error"}


def test_a_table_cannot_reach_private_addresses(download, site, looptube, clips, table):
    site.add("/a.mp4", clips[0])
    hosts = ["127.0.0.1", "localhost", "2130706433", "127.1", "[::ffff:127.0.0.1]"]
    urls = [f"http://{host}:{site.server_port}/{number}.mp4" for number, host in enumerate(hosts)]
    links = table("url", *urls, f"{site.url}/a.mp4", looptube("abc123", url=f"{site.url}/a.mp4"))
    causes, printed = download(links, private=False, ok=False)
    assert list(causes.values()) == ["private address"] * 7
    assert "--allow-private-hosts" in printed
    assert site.log == []


def test_a_trusted_host_cannot_send_us_to_a_private_one(download, site, looptube, clips):
    with running_site(host="127.0.0.2") as inner:
        hidden = inner.add("/a.mp4", clips[0])
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:4\n%s#EXTINF:4,\n{hidden}\n#EXT-X-ENDLIST\n"
        urls = [
            site.add("/redirect.mp4", (302, {"Location": hidden}, b"")),
            site.add("/page", f'<html><video src="{hidden}"></video>'),
            site.add("/list.m3u8", playlist % ""),
            looptube("abc123", url=hidden),
        ]
        # yt-dlp hands a playlist that it cannot read to FFmpeg, which we could not guard.
        other = site.add("/other.m3u8", playlist % '#EXT-X-KEY:METHOD=SAMPLE-AES,URI="key"\n')
        causes, _ = download(*urls, other, site.add("/own.mp4", clips[0]), private=False)
    assert causes.pop("other.m3u8") == "unsupported stream"
    assert list(causes.values()) == ["private address"] * 4
    assert inner.log == []


def test_a_name_that_resolves_differently_later_gets_no_request(download, site, clips, table, monkeypatch):
    monkeypatch.setattr(Visit, "check_name", lambda *_: None)
    assert download(table(site.add("/a.mp4", clips[0])), private=False, ok=False)[0] == {"a.mp4": "private address"}
    assert site.log == []


def test_which_addresses_are_public():
    private = "10.0.0.1 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200 0.0.0.0 224.0.0.1 168.63.129.16 ::1 ::"
    private += " fd00:ec2::254 fe80::1%eth0 fec0::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: ::10.0.0.1 192.0.0.192"
    assert [address for address in private.split() if is_public(address)] == []
    assert all(map(is_public, ["8.8.8.8", "2001:4860:4860::8888", "64:ff9b::808:808"]))
