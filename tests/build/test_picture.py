"""Stills and clips come out upright, in their true shape and colours, as `datasets` decodes them."""

from fractions import Fraction
from functools import partial

import numpy as np
import pytest

from support.remux import join, remux
from support.render import COLOURS, colour_of, draw, number_of, render
from support.rows import image_of, rows, spans

TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])


def turned(quarters, mirrored):
    """Stored so that turning it anticlockwise, and then mirroring it, shows it upright."""

    def paint(number, scene, time, size):
        image = draw(number, scene, time)
        return np.rot90(image[:, ::-1] if mirrored else image, -quarters)

    def prepare(container):
        container.streams.video[0].set_display_rotation(90 * quarters, hflip=mirrored)

    return partial(render, size=(96, 160) if quarters % 2 else (160, 96), paint=paint, prepare=prepare)


def squeezed(container):
    container.streams.video[0].codec_context.sample_aspect_ratio = Fraction(2)


def combed(number, scene, time, size):
    """The lower field is half a frame later, by when a bar has moved."""
    image = draw(number, scene, time)
    for field in (0, 1):
        left = int(time * 400 + 8 * field) % 140
        image[20 + field : 60 : 2, left : left + 20] = 255
    return image


def high_range(transfer):
    def paint(number, scene, time, size):
        nits = 203 * (draw(number, scene, time) / 255) ** 2.4 @ TO_BT2020.T
        if transfer == 16:
            power = (nits / 10_000) ** 0.1593017578125
            level = ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
        else:
            light = (nits / 1000) ** (1 / 1.2)
            level = np.where(
                light <= 1 / 12,
                np.sqrt(3 * light),
                0.17883277 * np.log(np.maximum(12 * light - 0.28466892, 1e-6)) + 0.55991073,
            )
        return (level * 65535).astype(np.uint16)

    return partial(render, paint=paint, pix_fmt="yuv420p10le", colours=(9, 1, transfer, 9))


def tagged_outside(path):
    """BT.709 that only the container declares."""
    plain = render(
        path.with_suffix(".tmp"), colours=(1, 1, 2, 2), format="mp4", options={"x264-params": "colormatrix=undef"}
    )
    remux(plain, path, adjust=lambda stream: stream.type == "video" and setattr(stream.cctx, "colorspace", 1))


CASES = {
    **{
        f"turn-{quarters}-{mirrored}.mp4": turned(quarters, mirrored)
        for quarters in range(4)
        for mirrored in (False, True)
    },
    "anamorphic.mp4": partial(render, size=(80, 96), prepare=squeezed),
    "odd.webm": partial(render, size=(161, 97), codec="libvpx-vp9", sound="libopus"),
    "odd-vp8.webm": partial(render, size=(161, 97), codec="libvpx", sound="libopus"),
    "interlaced.mp4": partial(render, paint=combed, options={"x264-params": "tff=1"}),
    "bt601.mp4": partial(render, colours=(6, 1, 6, 6)),
    "bt709.mp4": partial(render, colours=(1, 1, 1, 1)),
    "bt709-outside.mkv": tagged_outside,
    "bt709.webm": partial(render, colours=(1, 1, 1, 1), codec="libvpx-vp9", sound=None),
    "full.mp4": partial(render, colours=(1, 2, 1, 1)),
    "full.webm": partial(render, colours=(6, 2, 6, 6), codec="libvpx-vp9", sound=None),
    "full-10bit.mp4": partial(render, colours=(1, 2, 1, 1), pix_fmt="yuv420p10le"),
    "mjpeg.avi": partial(render, colours=(5, 2, 2, 2), codec="mjpeg", pix_fmt="yuvj422p", sound=None),
    "rgb.mkv": partial(render, codec="ffv1", pix_fmt="bgr0", sound=None),
    "10bit.mp4": partial(render, pix_fmt="yuv420p10le", colours=(1, 1, 1, 1)),
    "444.mp4": partial(render, pix_fmt="yuv444p"),
    "pq.mp4": high_range(16),
    "hlg.mp4": high_range(18),
}
SIZES = {"odd.webm": (161, 97), "odd-vp8.webm": (161, 97)}


def resized(path):
    halves = [
        render(path.with_suffix(f".{n}"), (2,), size=size, format="mpegts", start=2 * n, paint=partial(shifted, 50 * n))
        for n, size in enumerate([(160, 96), (320, 192)])
    ]
    join(halves, path)


def shifted(by, number, scene, time, size):
    return draw(number + by, scene, time + by / 25, size)


def letterboxed(number, scene, time, size):
    image = draw(number, scene, time)
    if 1 < time < 3:  # the middle of the video is dark but for a spot
        image[:30] = image[60:] = image[:, :50] = image[:, 110:] = 0
    return np.pad(image, ((32, 16), (0, 0), (0, 0)))


@pytest.fixture(scope="module")
def out(build_all):
    return build_all(CASES | {"resized.ts": resized, "bars.mp4": partial(render, size=(160, 144), paint=letterboxed)})


@pytest.fixture(scope="module")
def loaded(out):
    from datasets import load_dataset

    return {config: list(load_dataset(str(out), config, split="train")) for config in ("video", "frame")}


@pytest.mark.parametrize("name", CASES)
def test_upright_in_true_shape_and_colours(out, loaded, name):
    assert spans(out, "video", name) == [(0, 2), (2, 4)]
    width, height = SIZES.get(name, (160, 96))
    clips = [row for row in loaded["video"] if row["source"] == name]
    seen = [
        (row["start"] + index / 25, row["video"][index].permute(1, 2, 0).numpy())
        for row in clips
        for index in (0, 25, 49)
    ]
    assert {image.shape[1::-1] for _, image in seen} == {(row["width"], row["height"]) for row in clips}
    stills = [(row["time"], np.asarray(row["image"])) for row in loaded["frame"] if row["source"] == name]
    assert len(stills) >= 2
    assert {image.shape for _, image in stills} == {(height, width, 3)}
    for time, image in (*seen, *stills):
        assert image.shape[:2] == pytest.approx((height, width), abs=1)
        assert number_of(image) == round(time * 25)
        assert colour_of(image) == pytest.approx(COLOURS[int(time // 2)], abs=6)
    for row in rows(out, "audio-image-text", name):
        assert colour_of(image_of(row)) == pytest.approx(COLOURS[int(row["time"] // 2)], abs=6)


def test_interlacing_leaves_no_combs(loaded):
    images = [np.asarray(row["image"]) for row in loaded["frame"] if row["source"] == "interlaced.mp4"]
    images += [
        row["video"][10].permute(1, 2, 0).numpy() for row in loaded["video"] if row["source"] == "interlaced.mp4"
    ]
    assert len(images) >= 4
    for image in images:
        assert np.abs(np.diff(image[26:54].astype(int), axis=0)).mean() < 3


def test_a_change_of_size_within_a_scene_keeps_one_size(loaded):
    (row,) = (row for row in loaded["video"] if row["source"] == "resized.ts")
    frames = row["video"][:].permute(0, 2, 3, 1)
    assert frames.shape == (100, 96, 160, 3)
    assert [number_of(frame.numpy()) for frame in frames] == list(range(100))


def test_a_dark_side_of_the_keyframes_is_no_bar(build_all):
    def dark_side(number, scene, time, size):
        image = draw(number, scene, time)
        image[:, 110:] *= number % 30 > 0
        return image

    out = build_all({"a.mp4": partial(render, paint=dark_side)}, "--configs", "frame")
    assert {row["width"] for row in rows(out, "frame")} == {160}


def test_borders_come_from_several_frames_and_leave_clips_whole(out):
    (size,) = {(row["width"], row["height"]) for row in rows(out, "frame", "bars.mp4")}
    assert size == pytest.approx((160, 96), abs=2)  # compression lights a line or two of the bars
    for row in rows(out, "video", "bars.mp4"):
        assert [row[name] for name in ("height", "box_left", "box_top", "box_width", "box_height")] == pytest.approx(
            [144, 0, 32, 160, 96], abs=2
        )
