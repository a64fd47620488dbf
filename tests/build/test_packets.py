"""Packets are read again without a demuxer, and identical files are decoded once."""

import shutil

import av
import pytest

from reelset.builder import build, building, status
from reelset.builder.extract.settings import Limits
from reelset.builder.media import packets
from reelset.builder.media.source import Source
from support.remux import remux
from support.rows import contents, rows


def facts(packet):
    sides = [bytes(side) for side in packet.iter_sidedata() if side.data_type == "skip_samples"]
    return bytes(packet), packet.pts, packet.is_keyframe, packet.is_discard, sides


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "flv", "nut"])
def test_packets_come_back_as_the_demuxer_gave_them(videos, tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(packets, "_KEPT_BYTES", 0)
    monkeypatch.setattr(packets, "_IN_MEMORY", 1000)
    monkeypatch.setattr(packets, "_ENTRIES_AT_ONCE", 7)
    path = remux(videos / "one.mp4", tmp_path / f"one.{suffix}")
    with av.open(path) as container:
        demuxed = [(packet.stream.type, facts(packet)) for packet in container.demux() if packet.size]
    with Source(str(path), Limits(), lambda: None, scratch=tmp_path) as source:
        for kind, track in (("video", source.picture), ("audio", source.sound)):
            expected = [each for own, each in demuxed if own == kind]
            both = list(zip(source.packets(track), source.packets(track, 30), strict=False))
            assert [facts(coded.packet) for coded in source.packets(track)] == expected
            assert [facts(later.packet) for _, later in both] == expected[30:]
    assert list(tmp_path.iterdir()) == [path]


def test_identical_files_are_decoded_once(videos, built, tmp_path, monkeypatch):
    folder, out = shutil.copytree(videos, tmp_path / "in"), tmp_path / "out"
    for name in ("one2.mp4", "one3.mp4"):
        shutil.copy(folder / "one.mp4", folder / name)
    (folder / "one4.mp4").write_bytes(bytes((folder / "one.mp4").stat().st_size))  # the same size only
    pack, parts = building.pack, []

    def spy(*args):
        parts.extend(part.stat().st_ino for part in out.glob(".reelset/parts/*/*.part"))
        return pack(*args)

    monkeypatch.setattr(building, "pack", spy)
    build(folder, out, captions=False, workers=2)
    assert (len(parts), len(set(parts))) == (5, 3)
    assert contents(out) == contents(built)
    assert {row["source"] for row in rows(out, "video")} == {"one.mp4", "two.mp4", "three.mp4"}
    assert status(out).failed == {"not a video": 1}
