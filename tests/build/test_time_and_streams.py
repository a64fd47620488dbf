"""One true clock and the right tracks, whatever the file does."""

import io
import random
import struct
import wave
from fractions import Fraction
from functools import partial

import av
import numpy as np
import pytest
from PIL import Image

from support.remux import join, remux
from support.render import lateness, number_of, render, signal, sound_of
from support.rows import check_clip, check_rows, check_sound, image_of, rows, spans

TIMES = [number / 25 for number in range(100)]
STEPS = random.Random(0).choices([20, 33, 50, 110], k=200)
UNEVEN = [Fraction(time, 1000) for time in np.cumsum([0, *STEPS]).tolist() if time < 4000]


def temporary(path, name="a", **how):
    return render(path.with_name(f"{path.name}.{name}.tmp"), **{"format": "mp4", **how})


def wrong_duration(path):
    data = bytearray(render(path, codec="libvpx-vp9", sound="libopus").read_bytes())
    at = data.index(b"\x44\x89\x88") + 3
    data[at : at + 8] = struct.pack(">d", 200 * 3600e3)
    path.write_bytes(data)


def cover_first(path):
    def prepare(container):
        picture = io.BytesIO()
        Image.new("RGB", (600, 600), "blue").save(picture, "JPEG")
        stream = container.add_mux_stream("mjpeg", width=600, height=600)
        stream.disposition = av.stream.Disposition.attached_pic
        packet = av.Packet(picture.getvalue())
        packet.stream, packet.pts, packet.dts, packet.time_base = stream, 0, 0, Fraction(1, 25)
        return [packet]

    remux(temporary(path), path, prepare=prepare)


def many_tracks(path):
    """The first video track is a small other video, and the second sound track is a second late."""
    small = temporary(path, "small", size=(80, 48), first=500, sound=None)
    late = temporary(path, "late", codec=None, start=1)

    def prepare(container):
        packets = []
        for stream, data in (
            (container.add_mux_stream("subrip"), b"hello"),
            (container.add_mux_stream("webvtt"), b"GPS"),
        ):
            packet = av.Packet(data)
            packet.stream, packet.pts, packet.dts, packet.duration, packet.time_base = stream, 0, 0, 25, Fraction(1, 25)
            packets.append(packet)
        return packets

    remux([temporary(path), small, late], path, prepare=prepare)


def latin1_tags(path):
    render(path, prepare=lambda container: container.metadata.update(title="CAF#"), first=0, gop=31)
    path.write_bytes(path.read_bytes().replace(b"CAF#", b"CAF\xc9"))


def with_data_track(path):
    def prepare(container):
        container.metadata["timecode"] = "01:00:00:00"

    render(path, prepare=prepare)


def one_stamp(path):
    """Every frame is stamped zero."""
    data, at = bytearray(render(path, codec="libvpx-vp9", sound=None).read_bytes()), 32
    while at < len(data):
        data[at + 4 : at + 12] = bytes(8)
        at += 12 + int.from_bytes(data[at : at + 4], "little")
    path.write_bytes(data)


EXACT = {
    "start-at-10s.mp4": partial(render, start=10),
    "start-at-10s.mkv": partial(render, start=10, sound="flac"),
    "no-duration.webm": lambda path: remux(
        temporary(path, codec="libvpx-vp9", sound="libopus", format="webm"), path, live="1"
    ),
    "wrong-duration.webm": wrong_duration,
    "no-timestamps.avi": partial(render, sound="pcm_s16le", options={"bf": 3, "b_strategy": 0}),
    "cover-first.mp4": cover_first,
    "many-tracks.mkv": many_tracks,
    "data-track.mov": with_data_track,
    "surround.mp4": partial(render, layout="5.1"),
    "latin1-tags.mp4": latin1_tags,
    "ac3.mkv": partial(render, sound="ac3", rate=44_100),
    "flash.flv": partial(render, rate=44_100, layout="mono"),
}
MUTE = {
    "no-sound.mp4": partial(render, sound=None),
    "empty-track.mkv": partial(render, heard=[]),
    "one-stamp.ivf": one_stamp,
    "raw.h264": partial(render, sound=None, format="h264"),
}


def rate_change(path):
    parts = [temporary(path, rate, scenes=(4,), format="mpegts", rate=rate) for rate in (48_000, 32_000)]
    sounds = [
        remux(part, part.with_suffix(".cut"), partial(_keep, early), format="mpegts")
        for early, part in zip((True, False), parts, strict=True)
    ]
    join(sounds, path)


def _keep(early, packet):
    """Up to the keyframe at 2.4 s, or from it on."""
    begins = packet.stream.container.streams.video[0].start_time
    packet.pts, packet.dts = packet.pts + 90_000, packet.dts + 90_000
    return packet if (packet.pts - 90_000 - begins < 2.4 * 90_000) == early else None


def trimmed(packet):
    """An edit list hides the first 13 frames, which the keyframe is among."""
    shift = round(0.52 / float(packet.time_base))
    packet.pts, packet.dts = packet.pts - shift, packet.dts - shift
    return packet


def jittered(packet):
    if packet.stream.type == "audio" and packet.pts > 100:
        packet.pts = packet.dts = packet.pts + random.Random(packet.pts).randint(-9, 9)
    return packet


def stamped_by_blocks(packet):
    """Every fourth third of a second is stamped 9 ms early, though the sound runs on."""
    if packet.stream.type == "audio" and packet.pts // 330 % 4 == 2:
        packet.pts = packet.dts = packet.pts - 9
    return packet


def opus(change):
    return lambda path: remux(temporary(path, codec="libvpx", sound="libopus", format="webm"), path, change)


OTHERS = {
    "uneven.mkv": partial(render, times=UNEVEN, heard=[(0, 4.2)]),
    "edit-list.mp4": lambda path: remux(temporary(path), path, trimmed),
    "late.mp4": partial(render, heard=[(0.7, 4)]),
    "early.mp4": partial(render, heard=[(0, 2.9)]),
    "hole.mkv": partial(render, scenes=(4,), heard=[(0, 1.2), (1.9, 4)]),
    "rate-change.ts": rate_change,
    "joined.ts": lambda path: join(
        [temporary(path, n, format="mpegts", first=n * 100, scenes=(2, 2)) for n in (0, 1)], path
    ),
    "jitter.webm": opus(jittered),
    "blocks.webm": opus(stamped_by_blocks),
    "song.m4a": partial(render, scenes=(70,), codec=None, format="mp4", rate=16_000, layout="mono"),
    "song-over-cover.mkv": partial(render, scenes=(40,), times=[Fraction(0)], rate=16_000, layout="mono", sound="flac"),
}


@pytest.fixture(scope="module")
def out(build_all):
    return build_all(EXACT | MUTE | OTHERS)


def offset(out, name):
    """Where the picture starts: some containers play an encoder's warm-up before it."""
    return rows(out, "frame", name)[0]["time"]


@pytest.mark.parametrize("name", EXACT)
def test_rows_are_exact(out, name):
    shift = offset(out, name)
    assert shift < 0.03
    assert spans(out, "video", name) == [(shift, 2 + shift), (2 + shift, 4 + shift)] == spans(out, "audio", name)
    assert len(rows(out, "audio-image-text", name)) == 2
    check_rows(out, name, TIMES, shift=shift)


@pytest.mark.parametrize("name", MUTE)
def test_clips_and_frames_come_without_sound(out, name):
    assert spans(out, "video", name) == [(0, 2), (2, 4)]
    assert len(rows(out, "frame", name)) >= 2
    assert not rows(out, "audio", name)
    check_rows(out, name, TIMES, sound=False)


def test_variable_frame_rate(out):
    shift = offset(out, "uneven.mkv")
    assert sum(row["frames"] for row in rows(out, "video", "uneven.mkv")) == len(UNEVEN)
    check_rows(out, "uneven.mkv", UNEVEN, shift=shift)
    for row in rows(out, "audio-image-text", "uneven.mkv"):
        nearest = min(UNEVEN, key=lambda time: abs(time + shift - row["start"] - 0.5))
        assert row["time"] == pytest.approx(nearest + shift, abs=0.002)


def test_frames_that_an_edit_list_hides_are_in_no_row(out):
    assert spans(out, "video", "edit-list.mp4") == [(0, 1.48), (1.48, 3.48)]
    check_rows(out, "edit-list.mp4", TIMES, shift=-0.52)


def sounds(out, name):
    """The first scene's sound, from its sound row and from its clip."""
    return [sound_of(rows(out, config, name)[0][config]["bytes"]) for config in ("audio", "video")]


def check_heard(samples, rate, at, claimed):
    assert abs(lateness(samples[round(at * rate) :], rate, claimed)) <= 0.005


def test_sound_that_starts_late_is_not_pulled_forward(out):
    for samples, rate, first in sounds(out, "late.mp4"):
        assert first == 0
        assert np.abs(samples[: rate // 2]).max() < 50
        check_heard(samples, rate, 1, 1)


def test_sound_that_ends_early_is_padded(out):
    samples, rate, _ = sound_of(rows(out, "audio", "early.mp4")[1]["audio"]["bytes"])
    assert len(samples) == 2 * rate
    assert not samples[rate:].any()
    check_heard(samples, rate, 0, 2)
    assert [row["start"] for row in rows(out, "audio-image-text", "early.mp4")] == [0]


def test_a_hole_stays_a_hole(out):
    for samples, rate, _ in sounds(out, "hole.mkv"):
        assert np.abs(samples[round(1.35 * rate) : round(1.8 * rate)]).max() < 50
        for at in (0.5, 2.2, 3.4):
            check_heard(samples, rate, at, at)


def test_a_change_of_sample_rate(out):
    for samples, rate, _ in sounds(out, "rate-change.ts"):
        for at in (0.5, 2.8, 3.4):
            check_heard(samples, rate, at, at)


def test_a_clock_that_jumps_back(out):
    clips = rows(out, "video", "joined.ts")
    assert [row["frames"] for row in clips] == [50] * 4
    for place, row in enumerate(clips):
        check_clip(
            row, [row["start"] + time for time in TIMES[:50]], first=50 * place, shift=row["start"] - place % 2 * 2
        )


@pytest.mark.parametrize("name", ["jitter.webm", "blocks.webm"])
def test_loose_timestamps_put_no_clicks_in_the_sound(out, name):
    for row in rows(out, "audio", name):
        check_sound(row["audio"]["bytes"], row["start"], row["end"])
        clip = next(clip for clip in rows(out, "video", name) if clip["id"] == row["id"])
        check_sound(clip["video"]["bytes"], row["start"], row["end"])
        samples = sound_of(row["audio"]["bytes"])[0][4800:-4800]
        assert np.convolve(samples == 0, np.ones(20), "valid").max() < 20


@pytest.mark.parametrize(("name", "ends"), [("song.m4a", [30, 50, 70]), ("song-over-cover.mkv", [20, 40])])
def test_sound_without_a_moving_picture(out, name, ends):
    found = rows(out, "audio", name)
    assert [row["end"] for row in found] == pytest.approx(ends, abs=0.1)
    for row in found:
        check_sound(row["audio"]["bytes"], row["start"])
    assert not rows(out, "video", name)


def test_plain_wav_files_whose_channels_have_no_names(build_all):
    def plain(channels, path):
        with wave.open(str(path), "wb") as file:
            file.setparams((channels, 2, 22_050, 0, "NONE", ""))
            file.writeframes((signal(np.arange(25 * 22_050) / 22_050) * 32767).astype("<i2").repeat(channels).tobytes())

    out = build_all({f"{channels}.wav": partial(plain, channels) for channels in (1, 2, 3, 6)})
    assert spans(out, "audio") == [(0, 25)] * 4
    for row in rows(out, "audio"):
        check_sound(row["audio"]["bytes"], 0, 25)


def test_no_drift_after_an_hour_at_ntsc_rate(build_all):
    rate = Fraction(24_000, 1001)

    def hour(path):
        """Two seconds of picture repeated 1,800 times, then a scene of its own; sound all along."""
        loop = temporary(path, "loop", scenes=(2.002,), fps=rate, size=(32, 16), sound=None, gop=999, options={"bf": 0})
        last = temporary(path, "last", scenes=(2.002,), fps=rate, sound=None, first=86_401, format="h264")
        raw = remux(loop, path.with_suffix(".tmp"), format="h264")
        path.with_suffix(".raw").write_bytes(raw.read_bytes() * 1800 + last.read_bytes())
        speech = temporary(
            path, "sound", scenes=(3606,), codec=None, sound="pcm_s16le", rate=4000, layout="mono", format="wav"
        )
        count = iter(range(10**6))

        def stamp(packet):
            if packet.stream.type == "video":
                packet.time_base, packet.duration = 1 / rate, 1
                packet.pts = packet.dts = next(count)
            return packet

        remux([path.with_suffix(".raw"), speech], path, stamp)

    out = build_all(
        {"hour.mov": hour}, "--configs", "audio-image-text", "frame", "--set", "extract.pairs.keep_one_in=999"
    )
    frame, pair = rows(out, "frame")[-1], rows(out, "audio-image-text")[-1]
    assert number_of(image_of(frame)) == 86_401
    assert frame["time"] == pair["start"] == pytest.approx(86_400 * 1001 / 24_000, abs=1e-5)
    check_sound(pair["audio"]["bytes"], pair["start"])
