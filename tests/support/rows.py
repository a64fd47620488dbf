"""Reading a built folder, and checking its rows against a rendered video."""

import hashlib
import io

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image

from reelset.loaders.columns import CONFIGS
from support.render import frames_of, lateness, number_of, sound_of


def rows(folder, config, source=None):
    """A config's rows with undecoded media, in order of source and time."""
    found = [row for path in folder.glob(f"{config}/*/*/*.parquet") for row in pq.read_table(path).to_pylist()]
    return sorted((row for row in found if source in (None, row["source"])), key=lambda row: (row["source"], row["id"]))


def spans(folder, config, source=None):
    return [pytest.approx((row["start"], row["end"]), abs=0.002) for row in rows(folder, config, source)]


def contents(folder):
    """Every row's id, source and media, comparable between builds."""
    return sorted(
        (config, row["id"], row["source"], *(digest(row[name]) for name in ("audio", "image", "video") if name in row))
        for config in CONFIGS
        for row in rows(folder, config)
    )


def digest(cell):
    return hashlib.sha256(cell["bytes"]).hexdigest()


def image_of(row):
    return np.asarray(Image.open(io.BytesIO(row["image"]["bytes"])))


def check_sound(data, start, end=None):
    samples, rate, first = sound_of(data)
    assert abs(first) < 0.002
    assert abs(lateness(samples, rate, start)) <= 0.005
    if end is not None:
        assert len(samples) / rate == pytest.approx(end - start, abs=0.025)
        assert abs(lateness(samples[-rate // 2 :], rate, start + (len(samples) - rate // 2) / rate)) <= 0.005


def check_clip(row, times, first=0, sound=True, shift=0):
    """The clip holds the frames whose `times` lie in its span, at those times, and no others, hidden or not."""
    within = [(first + number, time - row["start"]) for number, time in enumerate(times)]
    expected = [(number, time) for number, time in within if -0.002 < time < row["end"] - row["start"] - 0.002]
    data = row["video"]["bytes"]
    shown = frames_of(data)
    assert [number_of(image) for _, image in shown] == [number for number, _ in expected]
    assert [time for time, _ in shown] == pytest.approx([time for _, time in expected], abs=0.002)
    assert len(frames_of(data, ignore_editlist="1")) == len(expected) == row["frames"]
    assert row["has_audio"] == sound
    if sound:
        check_sound(data, row["start"] - shift, row["end"] - shift)


def check_rows(folder, source, times, first=0, sound=True, shift=0):
    """All of a source's rows are exact. What was rendered at a time plays `shift` seconds later."""
    times = [float(time) + shift for time in times]
    for row in rows(folder, "video", source):
        check_clip(row, times, first, sound, shift)
    for row in rows(folder, "frame", source):
        assert times[number_of(image_of(row)) - first] == pytest.approx(row["time"], abs=0.002)
    for row in (*rows(folder, "audio", source), *rows(folder, "audio-image-text", source)):
        check_sound(row["audio"]["bytes"], row["start"] - shift, row["end"] - shift)
