"""Spans that the user lists give exactly their rows."""

import math

import pytest

from reelset.builder import load_recipe
from reelset.builder.extract.given import Given
from reelset.builder.extract.outcome import Outcome
from reelset.builder.extract.parts import read_index, read_row
from reelset.builder.extract.video import Pulse, extract_video
from support.render import render
from support.rows import check_clip, check_sound


def test_overlapping_spans_across_cuts(tmp_path):
    video, recipe = render(tmp_path / "a.mp4", (3, 3, 4)), load_recipe()
    listed = [(1, 4), (1, 2), (3.6, 4.4), (8, math.inf), (12, 13)]
    given = Given("site-a", listed, lambda start, end: {"meta_from": start})
    outcome = Outcome(0, 0, 0, "a.mp4", "", 0)
    extract_video(str(video), outcome, tmp_path, recipe.extract, recipe.limits, Pulse(), given)
    part = tmp_path / outcome.parts[0]
    found = {config: [read_row(part, entry) for entry in entries] for config, entries in read_index(part).items()}
    for config in ("video", "audio"):
        assert [(row["start"], row["end"]) for row in found[config]] == [
            pytest.approx(span, abs=0.02) for span in [(1, 2), (1, 4), (3.6, 4.4), (8, 10)]
        ]
        assert [row["meta_from"] for row in found[config]] == [1, 1, 3.6, 8]
        assert outcome.dropped[config] == {"span past the video's end": 1}
    assert len({row["id"] for row in (*found["video"], *found["audio"])}) == 4
    for clip, sound in zip(found["video"], found["audio"], strict=True):
        check_clip(clip, [number / 25 for number in range(250)])
        check_sound(sound["audio"]["bytes"], sound["start"], sound["end"])
    assert [row["start"] for row in found["audio-image-text"]] == [1, 3, 8]
    assert all(1 <= row["time"] < 4.4 or row["time"] >= 8 for row in found["frame"])
