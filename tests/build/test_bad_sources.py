"""Damage costs only the rows that it touches, and one bad source never stops or hangs a run."""

import json
import os
import random
import shutil
import signal
import socket
from functools import partial

import av
import numpy as np
import pytest

from support.processes import finish, reader_of, running, wait_for
from support.render import draw, frames_of, number_of, render
from support.rows import check_rows, contents, image_of, rows

KINDS = {
    "h264.mp4": {},
    "h264.ts": {},
    "h264.mkv": {},
    "hevc.mp4": {"codec": "libx265"},
    "vp9.webm": {"codec": "libvpx-vp9", "sound": "libopus"},
    "av1.mp4": {"codec": "libsvtav1"},
    "mpeg4.avi": {"codec": "mpeg4", "sound": None},
    "mpeg4-open-gop.avi": {"codec": "mpeg4", "sound": None, "options": {"bf": 2}},
}


def textured(number, scene, time, size):
    """Moving detail, so that a frame built on a lost one shows it."""
    image = draw(number, scene, time)
    grain = np.random.default_rng(scene).integers(0, 60, (12, 40, 1), np.uint8).repeat(4, 0).repeat(4, 1)
    image[12:60] = image[12:60] * 0.75 + np.roll(grain, 2 * number, axis=1)
    return image


def damage(source, how, path):
    data = bytearray(source.read_bytes())
    with av.open(str(source)) as container:
        packets = [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]
    (start, size), (end, _) = packets[100], packets[104]
    if how == "cut":
        del data[start + size // 2 :]
    else:
        low = start + size // 2
        data[low:end] = bytes(end - low) if how == "zeros" else random.Random(0).randbytes(end - low)
    path.write_bytes(data)


@pytest.fixture(scope="module")
def damaged(build_all, tmp_path_factory):
    folder, makers = tmp_path_factory.mktemp("whole"), {}
    for name, how in KINDS.items():
        fast = lambda container: container.container_options.update(movflags="+faststart")  # noqa: E731
        render(folder / name, (2.4, 2.4, 2.4, 2.4), paint=textured, prepare=fast, **how)
        makers |= {f"{way}-{name}": partial(damage, folder / name, way) for way in ("cut", "zeros", "noise")}
    return folder, build_all(makers)


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("how", ["cut", "zeros", "noise"])
def test_good_rows_stay_and_none_is_smeared(damaged, name, how):
    whole, out = damaged
    truth = [image.astype(int) for _, image in frames_of((whole / name).read_bytes())]
    shift = rows(out, "frame", f"{how}-{name}")[0]["time"]
    seen, bound = set(), 14 if "mpeg4" in name else 12  # its clips are encoded: 12.7 off even without damage
    for row in rows(out, "video", f"{how}-{name}"):
        for time, image in frames_of(row["video"]["bytes"]):
            seen.add(number := round((row["start"] + time - shift) * 25))
            assert number_of(image) == number
            assert np.abs(image - truth[number]).reshape(12, 8, 20, 8, 3).mean(axis=(1, 3, 4)).max() < bound
    assert seen >= {*range(94), *([] if how == "cut" else range(180, 240))}
    for row in rows(out, "frame", f"{how}-{name}"):
        assert np.abs(image_of(row) - truth[round((row["time"] - shift) * 25)]).mean() < 6


@pytest.mark.parametrize("name", ["zeros-h264.mp4", "noise-hevc.mp4", "noise-av1.mp4", "cut-vp9.webm"])
def test_a_video_alone_on_several_threads_gives_the_same_rows(reelset, damaged, tmp_path, name):
    _, out = damaged
    reelset("build", out.parent / "in" / name, "-o", tmp_path, "--no-captions", "--no-curation", "--workers", 4)
    assert contents(tmp_path) == [row for row in contents(out) if row[2] == name]


def failures(reelset, out):
    found = json.loads(reelset("status", out, "--json"))
    return {problem["source"]: problem["cause"] for problem in found["problems"]}


def test_each_failure_has_its_true_cause(reelset, videos, tmp_path):
    folder = shutil.copytree(videos, tmp_path / "in")
    (folder / "empty.mp4").touch()
    (folder / "page.mp4").write_text("<html>Sign in</html>" * 50)
    (folder / "no-index.mp4").write_bytes((videos / "one.mp4").read_bytes()[:20_000])
    (folder / "dangling.mp4").symlink_to("nowhere")
    os.mkfifo(folder / "pipe.mp4")
    render(folder / "huge.mp4", (0.08,), size=(640, 480), sound=None)
    render(folder / "huge.ts", (0.08,), size=(640, 480), sound=None)
    render(folder / "long.mp4", (40,), fps=1, sound=None)
    limits = "--set=limits.max_pixels=100000", "--set=limits.max_hours=0.01"
    said = reelset("build", folder, "-o", tmp_path / "out", "--no-captions", *limits)
    assert "11 sources: 3 gave rows, 8 failed" in said
    assert failures(reelset, tmp_path / "out") == {
        "empty.mp4": "empty file",
        "page.mp4": "not a video",
        "no-index.mp4": "damaged",
        "dangling.mp4": "missing",
        "pipe.mp4": "not a video",
        "huge.mp4": "too large",
        "huge.ts": "too large",
        "long.mp4": "too long",
    }
    assert "Whole" in reelset("verify", tmp_path / "out")

    reelset("build", "-o", tmp_path / "out", "--no-captions", "--retry-failed", "--set=limits.max_pixels=1000000")
    assert {"huge.mp4", "huge.ts"} <= {row["source"] for row in rows(tmp_path / "out", "frame")}
    assert len(failures(reelset, tmp_path / "out")) == 6


def test_a_run_that_builds_nothing_fails(reelset, tmp_path):
    (tmp_path / "a.mp4").touch()
    said = reelset("build", tmp_path / "a.mp4", "-o", tmp_path / "out", "--no-captions", ok=False)
    assert "empty file" in said and "No source gave a row" in said


def test_a_file_cannot_make_the_decoder_open_another(reelset, videos, tmp_path):
    folder = tmp_path / "in"
    render(folder / "secret.dat", format="mpegts")
    shutil.copy(videos / "one.mp4", folder)
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:4,\n{}\n#EXT-X-ENDLIST\n"
        (folder / "script.mp4").write_text("ffconcat version 1.0\nfile secret.dat\n")
        for name, target in {"local.mp4": "secret.dat", "local.m3u8": "secret.dat", "remote.m3u8": address}.items():
            (folder / name).write_text(playlist.format(target))
        reelset("build", folder, folder / "local.m3u8", folder / "remote.m3u8", "-o", tmp_path / "out", "--no-captions")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert {row["source"] for row in rows(tmp_path / "out", "frame")} == {"one.mp4"}
    assert list(failures(reelset, tmp_path / "out").values()) == ["not a video"] * 4


def test_workers_that_crash_stall_or_are_killed(reelset, videos, long_video, tmp_path):
    folder = shutil.copytree(videos, tmp_path / "in")
    blows = {
        "crash": [signal.SIGSEGV] * 2,
        "memory": [signal.SIGKILL] * 2,
        "stall": [signal.SIGSTOP],
        "once": [signal.SIGKILL],
    }
    for place, name in enumerate(blows):  # larger files go first
        (folder / f"{name}.mp4").write_bytes(long_video.read_bytes() + b"\0\0\0\x08free" * (9 - place))
    options = "--no-captions", "--workers=1", "--set=limits.stall_seconds=4"
    with running("build", folder, "-o", tmp_path / "out", *options, cwd=tmp_path) as process:
        hit = []

        def new_reader(path):
            return (worker := reader_of(path, process)) not in hit and worker

        for name, signals in blows.items():
            for number in signals:
                hit.append(wait_for(partial(new_reader, folder / f"{name}.mp4"), process))
                hit[-1].send_signal(number)
        finish(process)
    assert failures(reelset, tmp_path / "out") == {
        "crash.mp4": "crashed",
        "memory.mp4": "killed",
        "stall.mp4": "stalled",
    }
    assert {row["source"] for row in rows(tmp_path / "out", "video")} == {"once.mp4", "one.mp4", "two.mp4", "three.mp4"}


def test_any_name(reelset, tmp_path):
    names = [
        "UPPER.MP4",
        "a b.c [d].mp4",
        "100%03d.mp4",
        "http:x.mp4",
        "-o.mp4",
        "видео 動画.mkv",
        "a/x.mp4",
        "b/x.mp4",
    ]
    folder = tmp_path / "in [1]"
    for number, name in enumerate([*names, os.fsdecode(b"caf\xe9.mp4")]):
        folder.joinpath(name).parent.mkdir(parents=True, exist_ok=True)
        render(tmp_path / "video.mp4", (1.6,), first=100 * number, sound=None).rename(folder / name)
    (folder / "a" / "loop").symlink_to(folder)
    (folder / "self.txt").symlink_to("self.txt")
    for stray in ("notes.txt", "._x.mp4", "cover.jpg"):
        (folder / stray).write_text("not a video")
    said = reelset("build", folder, "-o", folder / "out", "--no-captions")
    assert "9 sources: 9 gave rows\n" in said and ".txt 2" in said
    for number, name in enumerate([*names, "caf\ufffd.mp4"]):
        assert len(rows(folder / "out", "video", name)) == 1
        check_rows(folder / "out", name, [n / 25 for n in range(40)], first=100 * number, sound=False)
