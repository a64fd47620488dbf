import json
import subprocess
from pathlib import Path

import pytest

from support.render import render
from support.site import running_site


@pytest.fixture(scope="session", autouse=True)
def only_loopback():
    """The test platform is installed, and no proxy takes a request off this machine."""
    from yt_dlp.plugins import load_all_plugins

    from reelset.builder.sources import platforms

    with pytest.MonkeyPatch.context() as patch:
        for name in ("http_proxy", "https_proxy", "all_proxy"):
            patch.delenv(name, raising=False)
            patch.delenv(name.upper(), raising=False)
        patch.syspath_prepend(Path(__file__).parent / "plugins")
        load_all_plugins()
        platforms.index.cache_clear()
        yield


@pytest.fixture
def site():
    with running_site() as running:
        yield running


@pytest.fixture(scope="session")
def clips(videos):
    return [videos / name for name in ("one.mp4", "two.mp4", "three.mp4")]


@pytest.fixture(scope="session")
def streams(tmp_path_factory, clips):
    """The first clip as HLS, as DASH, and as picture and sound apart. `tall.mp4` stands for a larger format."""
    folder = tmp_path_factory.mktemp("streams")
    hls = ["-c", "copy", "-hls_time", "1", "-hls_playlist_type", "vod", "index.m3u8"]
    apart = ["-an", "-c", "copy", "picture.mp4", "-vn", "-c", "copy", "sound.m4a"]
    dash = ["-c", "copy", "-seg_duration", "1", "-init_seg_name", "d$RepresentationID$.m4s", "dash.mpd"]
    subprocess.run(["ffmpeg", "-v", "error", "-i", clips[0], *hls, *dash, *apart], cwd=folder, check=True)
    render(folder / "tall.mp4", (1,), size=(320, 192))
    return folder


@pytest.fixture
def looptube(site):
    def add(video, **info):
        site.add(f"/api/{video}", json.dumps(info))
        return f"{site.url}/looptube/watch/{video}"

    return add


@pytest.fixture
def table(tmp_path):
    def write(*lines, name="table.csv"):
        (path := tmp_path / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return path

    return write


@pytest.fixture
def build(reelset, tmp_path):
    def run(*args, to="out", ok=True):
        printed = reelset("build", *args, "-o", tmp_path / to, "--no-captions", "--no-curation", "--workers", 1, ok=ok)
        return tmp_path / to, printed

    return run


@pytest.fixture
def download(reelset, tmp_path):
    """Returns each failure's cause and detail by its source's last part, and what was printed."""

    def run(*args, to="kept", ok=True, private=True):
        printed = reelset("download", *args, "-o", tmp_path / to, *["--allow-private-hosts"] * private, ok=ok)
        report = tmp_path / to / "failures.jsonl"
        failures = map(json.loads, report.read_text().splitlines()) if report.exists() else ()
        return {each["source"].rpartition("/")[2]: each["cause"] for each in failures}, printed

    return run
