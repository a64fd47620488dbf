"""The rules of AVT and LAION-BVD, on videos where each rule's effect is known."""

import io
import re
import subprocess
import wave
from functools import partial

import av
import numpy as np
import pytest

from reelset.builder import status
from support.render import draw, number_of, render, sound_of
from support.rows import check_rows, check_sound, image_of, rows, spans


def with_night(number, scene, time, size):
    return draw(number, scene, time) // (40 if scene == 2 else 1)


def with_freeze(number, scene, time, size):
    return draw(number, scene, 0 if scene == 1 else time)


def test_avt(build_all):
    video = partial(render, scenes=(8.4, 0.8, 2.4, 2.4), paint=with_night, heard=[(0, 1.2), (1.9, 14)], sound="flac")
    out = build_all({"a.mkv": video}, "--recipe", "avt")
    pairs = rows(out, "audio-image-text")
    assert [row["start"] for row in pairs] == pytest.approx([0, 4, 7, 11.6])
    assert [row["time"] - row["start"] for row in pairs] == pytest.approx([0.48] * 4)
    assert status(out).dropped == {"audio-image-text": {"silent": 1, "dark": 2, "spacing": 5}}
    for row in pairs:
        with wave.open(io.BytesIO(row["audio"]["bytes"])) as sound:
            assert sound.getparams()[:4] == (1, 2, 16_000, 16_000)
        assert image_of(row).shape == (512, 512, 3)
        check_sound(row["audio"]["bytes"], row["start"], row["end"])


def test_a_pair_shows_the_frame_that_its_time_names(build_all):
    out = build_all(
        {"a.mp4": partial(render, scenes=(4.2, 3), fps=30, size=(160, 160))}, "--configs", "audio-image-text"
    )
    assert [number_of(image_of(row)) for row in rows(out, "audio-image-text")] == [15, 105, 141]
    assert [row["time"] for row in rows(out, "audio-image-text")] == pytest.approx([0.5, 3.5, 4.7])


def test_bvd(build_all):
    makers = {"a.mp4": partial(render, scenes=(3, 3, 1, 4), paint=with_freeze), "short.mp4": partial(render, first=7)}
    out = build_all(makers, "--recipe", "bvd")
    assert spans(out, "video") == [(0, 3), (7, 11)] == spans(out, "audio")
    assert status(out).dropped["video"] == {"static": 1, "too short": 1, "video too short": 1}
    check_rows(out, "a.mp4", [number / 25 for number in range(275)])
    with av.open(io.BytesIO(rows(out, "audio")[0]["audio"]["bytes"])) as container:
        sound = container.streams.audio[0].codec_context
        assert (sound.name, sound.sample_rate, sound.layout.name, sound.format.name) == ("flac", 48_000, "mono", "s16")
    assert rows(out, "frame", "short.mp4")


def test_scenes_and_frames_agree_with_pyscenedetect_and_ffmpeg(build_all):
    from scenedetect import ContentDetector, detect

    scenes = (0.4, 2, 0.08, 2, 0.2, 0.2, 0.4, 2, 2, 0.4, 2)  # a cut too early, a flash, a burst
    out = build_all(
        {"a.mp4": partial(render, scenes=scenes, gop=20)}, "--recipe=bvd", "--set=extract.video.min_motion=0"
    )
    source = str(out.parent / "in" / "a.mp4")
    theirs = detect(source, ContentDetector(threshold=30, min_scene_len=0.6), start_in_scene=True)
    assert spans(out, "video") == [(start.seconds, end.seconds) for start, end in theirs]
    command = [
        "ffmpeg",
        "-skip_frame",
        "nokey",
        "-i",
        source,
        "-vf",
        "select='eq(n,0)+gt(scene,0.1)',showinfo",
        "-f",
        "null",
        "-",
    ]
    log = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL).stderr
    assert [row["time"] for row in rows(out, "frame")] == pytest.approx(
        [float(t) for t in re.findall(r"pts_time:(\S+)", log)]
    )


def test_a_video_whose_only_keyframe_is_black_gives_one_random_frame(build_all):
    def fade_in(number, scene, time, size):
        return draw(number, scene, time) * (number > 0)

    (row,) = rows(build_all({"a.mp4": partial(render, paint=fade_in, gop=999)}, "--configs", "frame"), "frame")
    assert number_of(image_of(row)) == round(row["time"] * 25)


def test_a_still_picture_keeps_its_sound_and_silence_does_not(build_all):
    out = build_all(
        {"a.mkv": partial(render, scenes=(3, 3, 3), paint=with_freeze, heard=[(0, 6.1), (8.95, 9)], sound="flac")}
    )
    assert spans(out, "video") == [(0, 3), (6, 9)]
    assert spans(out, "audio") == [(0, 3), (3, 6)]


def test_fixed_windows_in_opus(build_all):
    changes = "--set=extract.audio.window_seconds=10", "--set=extract.audio.codec=opus"
    out = build_all({"a.mp4": partial(render, scenes=(13, 12), fps=5)}, *changes)
    assert spans(out, "audio") == [(0, 10), (10, 20)]
    assert not {row["id"] for row in rows(out, "audio")} & {row["id"] for row in rows(out, "video")}
    for row in rows(out, "audio"):
        assert np.size(sound_of(row["audio"]["bytes"])[0]) == 480_000
        check_sound(row["audio"]["bytes"], row["start"], row["end"])


@pytest.mark.parametrize("config", ["audio-image-text", "video", "audio", "frame"])
def test_a_config_alone_has_the_same_rows(reelset, videos, built, tmp_path, config):
    reelset("build", videos, "-o", tmp_path / "out", "--no-captions", "--configs", config)
    assert rows(tmp_path / "out", config) == rows(built, config)
    assert [path.name for path in (tmp_path / "out").glob("*/train")] == ["train"]
