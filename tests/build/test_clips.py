"""Clips are exact, and keep the source's packets."""

import io
import re
from functools import partial

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.render import COLOURS, colour_of, draw, frames_of, lateness, number_of, render
from support.rows import check_rows, rows, spans

SCENES = (2.2, 2.6, 1.48, 3.32)  # with keyframes every 1.2 s, one cut falls on one and two do not
SPANS = [(0, 2.2), (2.2, 4.8), (4.8, 6.28), (6.28, 9.6)]
TIMES = [number / 25 for number in range(240)]
X265 = "log-level=none:scenecut=0:pools=none:keyint=30:min-keyint=30:open-gop="
COPIED = {
    "h264.mp4": {},
    "h264-baseline.mkv": {"options": {"profile": "baseline"}},
    "h264-pyramid.ts": {"options": {"x264-params": "bframes=8:b-adapt=0:b-pyramid=normal"}},
    "h264-10bit.mp4": {"pix_fmt": "yuv420p10le"},
    "hevc.mp4": {"codec": "libx265", "options": {"x265-params": X265 + "0"}},
    "hevc-open-gop.mkv": {"codec": "libx265", "options": {"x265-params": X265 + "1"}},
    "vp9.webm": {"codec": "libvpx-vp9", "sound": "libopus"},
    "av1.webm": {"codec": "libsvtav1", "sound": "libopus"},
    "av1.mp4": {"codec": "libsvtav1", "rate": 44_100},
}
ENCODED = {
    "h264-open-gop.mp4": {"options": {"x264-params": "open-gop=1:bframes=3:b-adapt=0"}},
    "vp8.webm": {"codec": "libvpx", "sound": "libopus"},
    "mpeg4.avi": {"codec": "mpeg4", "sound": "pcm_s16le"},
}
ALL = COPIED | ENCODED


@pytest.fixture(scope="module")
def out(build_all):
    return build_all({name: partial(render, scenes=SCENES, **how) for name, how in ALL.items()})


@pytest.mark.parametrize("name", ALL)
def test_every_row_is_exact(out, name):
    shift = 1024 / 48_000 * name.endswith(".ts")  # a transport stream plays the sound encoder's warm-up
    assert spans(out, "video", name) == [(start + shift, end + shift) for start, end in SPANS]
    assert [row["id"] for row in rows(out, "audio", name)] == [row["id"] for row in rows(out, "video", name)]
    assert [row["start"] - shift for row in rows(out, "audio-image-text", name)] == pytest.approx(
        [0, 2.2, 4.8, 6.28], abs=0.002
    )
    check_rows(out, name, TIMES, shift=shift)


@pytest.mark.parametrize("name", COPIED)
def test_only_the_edges_are_encoded(out, name):
    source = [image for _, image in frames_of((out.parent / "in" / name).read_bytes())]
    copied = set()
    for row in rows(out, "video", name):
        for _, image in frames_of(row["video"]["bytes"]):
            original = source[number_of(image)]
            assert np.abs(image.astype(int) - original).mean() < 2
            copied |= {number_of(image)} if np.array_equal(image, original) else set()
    assert copied >= {*range(46), *range(60, 116), *range(120, 149), *range(180, 240)}


def test_datasets_reads_clips_in_any_order_with_their_sound(out):
    from datasets import load_dataset
    from torchcodec.decoders import AudioDecoder

    data = {row["id"]: row["video"]["bytes"] for row in rows(out, "video")}
    for row in load_dataset(str(out), "video", split="train"):
        first, decoder = int(row["start"] * 25 + 0.1), row["video"]
        assert len(decoder) == row["frames"], row["source"]
        for index in [*np.random.default_rng(0).permutation(len(decoder))[:25].tolist(), len(decoder) - 1]:
            assert number_of(decoder[index].permute(1, 2, 0)) == first + index, row["source"]
        heard = AudioDecoder(data[row["id"]], num_channels=1).get_all_samples()
        assert abs(lateness(heard.data, heard.sample_rate, first / 25)) <= 0.005, row["source"]


@settings(max_examples=4)
@given(
    st.lists(
        st.tuples(st.lists(st.integers(35, 70), min_size=2, max_size=3), st.integers(1, 60), st.integers(0, 7)),
        min_size=3,
        max_size=3,
    )
)
def test_any_cuts_and_any_group_structure(build_all, videos):
    makers = {
        f"{n}.mp4": partial(
            render, scenes=[count / 25 for count in counts], gop=gop, options={"bf": b, "b_strategy": 0}, first=n
        )
        for n, (counts, gop, b) in enumerate(videos)
    }
    out = build_all(makers, "--workers", 1)
    for n, (counts, _, _) in enumerate(videos):
        assert [row["frames"] for row in rows(out, "video", f"{n}.mp4")] == counts
        check_rows(out, f"{n}.mp4", [number / 25 for number in range(sum(counts))], first=n)


def test_long_scenes_are_split_at_keyframes_and_short_ones_never(build_all):
    makers = {
        "long.mp4": partial(render, scenes=(9.6, 7.6, 2), gop=60),
        "rare.mp4": partial(render, scenes=(19,), gop=999),
    }
    out = build_all(makers, "--set", "extract.scenes.max_seconds=8")
    assert spans(out, "video", "long.mp4") == [(0, 4.8), (4.8, 9.6), (9.6, 17.2), (17.2, 19.2)]
    assert spans(out, "video", "rare.mp4") == [(0, 8), (8, 16), (16, 19)] == spans(out, "audio", "rare.mp4")
    assert [row["start"] for row in rows(out, "audio-image-text", "rare.mp4")] == [0, 3, 6, 9, 12, 15, 18]
    for name in makers:
        check_rows(out, name, [number / 25 for number in range(480)])


def boxed(number, scene, time, size):
    return np.pad(draw(number, scene, time), ((16, 16), (0, 0), (0, 0)))


@pytest.mark.parametrize("codec", ["h264", "hevc", "vp9", "av1"])
def test_all_clips_in_one_codec_and_size(build_all, codec):
    changes = [f"--set=extract.video.{each}" for each in (f"codec={codec}", "short_side=72", "crop=borders")]
    out = build_all({"a.mp4": partial(render, size=(160, 128), paint=boxed)}, "--configs", "video", *changes)
    assert spans(out, "video") == [(0, 2), (2, 4)]
    check_rows(out, "a.mp4", TIMES)
    for scene, row in enumerate(rows(out, "video")):
        with av.open(io.BytesIO(row["video"]["bytes"])) as container:
            assert container.streams.video[0].codec_context.codec.canonical_name == codec
        image = frames_of(row["video"]["bytes"])[0][1]
        assert image.shape == (row["height"], row["width"], 3) == pytest.approx((72, 120, 3), abs=2)
        assert colour_of(image) == pytest.approx(COLOURS[scene], abs=6)


def test_no_tag_of_the_source_is_kept(build_all):
    def tag(container):
        container.metadata.update(location="+48.8584+002.2945/", title="SECRET")
        for stream in container.streams:
            stream.metadata["handler_name"] = "SECRET"

    out = build_all({"a.mp4": partial(render, prepare=tag)})
    assert b"SECRET" in (out.parent / "in" / "a.mp4").read_bytes()
    for path in out.glob("*/train/*/*"):
        assert not any(word in path.read_bytes() for word in (b"SECRET", b"48.8584", b"loci", b"x264 - core"))


def test_packets_that_need_their_encoders_version_are_not_kept(build_all):
    """Old x264 wrote 4:4:4 that decodes right only after the first packet, which names its version."""

    def by_x264(build, pix_fmt, path):
        data = render(path, pix_fmt=pix_fmt, options={"x264-params": "8x8dct=0"}).read_bytes()  # the same in both
        path.write_bytes(re.sub(rb"x264 - core \d{3}", b"x264 - core %d" % build, data))

    kinds = {"old.mp4": (142, "yuv444p"), "new.mp4": (151, "yuv444p"), "old-420.mp4": (142, "yuv420p")}
    out = build_all({name: partial(by_x264, *kind) for name, kind in kinds.items()})
    for name, (stored, is_copied) in zip(
        kinds, [("yuv420p", False), ("yuv444p", True), ("yuv420p", True)], strict=True
    ):
        check_rows(out, name, TIMES[:100])
        clip = rows(out, "video", name)[0]["video"]["bytes"]
        assert next(av.open(io.BytesIO(clip)).decode(video=0)).format.name == stored
        assert (
            np.array_equal(frames_of(clip)[0][1], frames_of((out.parent / "in" / name).read_bytes())[0][1]) == is_copied
        )
