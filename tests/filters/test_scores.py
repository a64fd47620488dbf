"""Scores of sound and motion, on videos whose right values are known."""

import numpy as np
import pytest

from reelset.builder.media.encode import compressed
from reelset.builder.media.sound import Style
from support.photographs import drifting
from support.render import render
from support.rows import rows

TONE = np.sin(np.arange(96_000) * 2 * np.pi * 100 / 48_000)
SOUNDS = {
    "tone": (0.1 * TONE, {"loudness": -23.01, "clipping": 0, "silence": 0}),
    "pause": (0.1 * TONE * (np.arange(96_000) < 24_000), {"loudness": -29.03, "clipping": 0, "silence": 0.75}),
    "overdriven": ((2 * TONE).clip(-1, 1), {"loudness": -1.07, "clipping": 0.67, "silence": 0}),
}


@pytest.fixture(scope="module")
def out(reelset, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scores") / "in"
    for name, speed in {"slow": 1, "fast": 4}.items():
        paint = lambda _number, _scene, time, _size, speed=speed: drifting("coffee", time * speed)  # noqa: E731
        render(folder / f"{name}.mp4", (3,), size=(160, 90), paint=paint)
    render(folder / "still.mp4", (3,), size=(160, 90), paint=lambda *_: drifting("coffee", 0) // 2)
    for name, (samples, _) in SOUNDS.items():
        flac = compressed((samples * 32767).astype(np.int16), Style(48_000), "flac")
        (folder / f"{name}.flac").write_bytes(flac.data)
    options = "--no-captions", "--no-curation", "--set=extract.video.min_motion=0"
    reelset("build", folder, "-o", folder.parent / "out", *options)
    return folder.parent / "out"


@pytest.mark.parametrize("name", SOUNDS)
def test_sound_scores(out, name):
    (row,) = rows(out, "audio", f"{name}.flac")
    expected = SOUNDS[name][1]
    assert {column: row[column] for column in expected} == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("config", ["video", "audio-image-text"])
def test_motion_and_brightness(out, config):
    still, slow, fast = (rows(out, config, f"{name}.mp4")[0] for name in ("still", "slow", "fast"))
    assert still["motion"] < 0.003 < 0.03 < slow["motion"] < fast["motion"] < 1
    assert still["brightness"] == pytest.approx(slow["brightness"] / 2, abs=0.03)


def test_a_pair_has_the_scores_of_its_sound(out):
    (pair,), (sound,) = (rows(out, config, "slow.mp4") for config in ("audio-image-text", "audio"))
    assert [pair["loudness"], pair["clipping"], pair["silence"]] == pytest.approx([sound["loudness"], 0, 0], abs=0.5)
