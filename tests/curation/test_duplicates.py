import json
import shutil

import cv2
import numpy as np
import pytest

from reelset.builder import build
from reelset.builder.duplicates import finder, index
from reelset.builder.duplicates.store import Store
from reelset.builder.pack import plan
from support.curated import dropped, files, ids, manifest, sources
from support.footage import shoot, talking_head
from support.rows import rows

COPIES = {
    "starved.mp4": {"crf": 36, "volume": 0.4},
    "other-codec.avi": {"codec": "mpeg4", "sound": "mp3", "fps": 24, "seconds": 11},
    "small.mp4": {"size": (128, 72)},
    "letterboxed.mp4": {"bars": 30, "seconds": 11},
    "trimmed.mp4": {"start": 2.37, "seconds": 7},
    "all-at-once.mp4": {"start": 4.13, "seconds": 4, "size": (160, 90), "bars": 16, "crf": 30},
    "muted.mp4": {"sound": None, "start": 1.11, "seconds": 8},
    "sound.m4a": {"codec": None, "start": 1.62, "seconds": 8},
}
SOFT = {"extract.filters.min_sharpness": None}  # footage this small lies near the limit


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    folder = tmp_path_factory.mktemp("copies")
    shoot(folder / "original.mp4", 50, 12, crf=16)
    shutil.copy(shoot(folder / "other.mp4", 51), folder / "same-bytes.mp4")
    shoot(folder / "same-song.mp4", 52, voice_seed=51)
    shoot(folder / "dubbed.mp4", 51, voice_seed=53)
    for name, changes in COPIES.items():
        shoot(folder / name, 50, **{"seconds": 12} | changes)
    return folder


@pytest.fixture(scope="module")
def curated(copies, tmp_path_factory):
    build(copies, folder := tmp_path_factory.mktemp("curated") / "dataset", captions=False, workers=2)
    return folder


def test_copies_are_dropped_and_counted(copies, curated, reelset, tmp_path):
    assert sources(curated).keys() == {"original.mp4", "other.mp4", "same-song.mp4", "dubbed.mp4"}
    assert [manifest(curated)["sources"][key] for key in ("videos", "duplicates", "copies")] == [4, 1, 8]
    reelset("build", copies, "-o", kept := tmp_path / "kept", "--no-captions", "--set", "pack.duplicates.drop=false")
    assert len(sources(kept)) == 12
    assert dropped(curated, "duplicate") == len(ids(kept) - ids(curated)) > 0
    assert ids(curated, "original.mp4") == ids(kept, "original.mp4")
    reelset("verify", curated)


def test_copies_are_listed_with_their_times(curated, reelset):
    found = {each["source"]: each for each in json.loads(reelset("copies", curated, "--json"))}
    assert found.keys() == COPIES.keys()
    for name, each in found.items():
        assert (each["original"], each["has_rows"]) == ("original.mp4", False)
        assert each["original_start"] - each["start"] == pytest.approx(COPIES[name].get("start", 0), abs=0.4)
    assert "trimmed.mp4 from 0 s to 7 s repeats original.mp4 from 2 s" in reelset("copies", curated)


def test_the_result_depends_on_no_order_worker_checkpoint_or_index(copies, curated, tmp_path, monkeypatch):
    monkeypatch.setattr(index, "SORTED", 0)
    other = tmp_path / "dataset"
    named = sorted(copies.iterdir(), key=lambda path: (path.name == "same-bytes.mp4", path.name[::-1]))
    build(named, other, captions=False, workers=1, settings={"limits.checkpoint_seconds": 0})
    assert ids(other) == ids(curated)
    assert files(other / "signatures") == files(curated / "signatures")


def test_a_finished_build_is_left_alone(copies, curated):
    before = files(curated)
    build(copies, curated, captions=False)
    assert files(curated) == before


def test_later_sources_are_checked_without_the_work_folder(own_set, tmp_path, monkeypatch):
    monkeypatch.setattr(finder, "INDEXED", 300)
    monkeypatch.setattr(plan, "ROUND_SOURCES", 2)
    shutil.rmtree(own_set / ".reelset")
    before = ids(own_set)
    for seed in (0, 3, 7):
        shoot(tmp_path / "new" / f"sharper{seed}.mp4", seed, 7, start=1.3, size=(256, 144))
    shoot(tmp_path / "new" / "longer.mp4", 5, 19)
    for _ in range(2):
        build(tmp_path / "new", own_set, captions=False)
        assert ids(own_set) == before | ids(own_set, "longer.mp4")
        assert manifest(own_set)["sources"]["copies"] == 3
        shutil.rmtree(own_set / ".reelset")
    starts = [row["start"] for row in rows(own_set, "video", "longer.mp4")]
    assert starts == pytest.approx([9.3, 12.4, 15.5], abs=0.1)


def test_moments_of_one_talking_head_are_no_copies(heads, reelset, tmp_path):
    shoot(tmp_path / "in" / "copy.mp4", 103, 5, start=3.37, scene=talking_head, crf=30)
    shoot(tmp_path / "in" / "muted-copy.mp4", 111, 6, start=2.6, scene=talking_head, sound=None, crf=26)
    for seed in (1, 2):
        shoot(tmp_path / "in" / f"empty-room{seed}.mp4", seed, 5, scene=lambda *_: talking_head(1, 0))
    settings = ["--no-captions", "--configs", "video", "--set", "extract.video.min_motion=0"]
    reelset("build", heads, tmp_path / "in", "-o", tmp_path / "out", *settings)
    found = json.loads(reelset("copies", tmp_path / "out", "--json"))
    assert {(each["source"], each["original"]) for each in found} == {
        ("copy.mp4", "head103.mp4"),
        ("muted-copy.mp4", "head111.mp4"),
    }
    assert len(sources(tmp_path / "out")) == 18


def test_slides_under_one_sound_are_no_copies(tmp_path):
    def slide(words):
        return lambda *_: cv2.putText(np.full((108, 192, 3), 235, np.uint8), words, (12, 50), 0, 0.6, (20, 20, 20), 2)

    for name, (words, crf) in {"a": ("Part one", 18), "b": ("Part two", 18), "copy": ("Part one", 26)}.items():
        for kind, seconds in {"brief": 3, "long": 16}.items():
            shoot(tmp_path / "in" / f"{kind}-{name}.mp4", seconds, seconds, scene=slide(words), fps=4, crf=crf)
    settings = {"extract.video.min_motion": 0}
    build(tmp_path / "in", out := tmp_path / "out", captions=False, configs=["video", "audio"], settings=settings)
    assert {row["source"] for row in rows(out, "video")} == {"brief-a.mp4", "brief-b.mp4", "long-a.mp4", "long-b.mp4"}
    assert sorted(row["source"][:4] for row in rows(out, "audio")) == ["brie", "brie", "long"]


def test_a_muted_video_does_not_stand_in_for_sound(tmp_path):
    build(shoot(tmp_path / "muted.mp4", 9, sound=None), out := tmp_path / "out", captions=False, settings=SOFT)
    build(shoot(tmp_path / "heard.mp4", 9), out, captions=False)
    assert {config for config, _ in ids(out, "heard.mp4")} == {"audio-image-text", "video", "audio"}


def test_a_file_that_was_encoded_again_is_no_copy_of_its_former_self(tmp_path):
    build(shoot(tmp_path / "a.mp4", 9), out := tmp_path / "out", captions=False, settings=SOFT)
    before = ids(out)
    build(shoot(tmp_path / "a.mp4", 9, crf=24), out, captions=False)
    assert len(ids(out)) == len(before) and not ids(out) & before


def test_frames_alone_are_compared_by_their_keyframes(tmp_path):
    shoot(tmp_path / "in" / "a.mp4", 9, 16)
    shoot(tmp_path / "in" / "b.mp4", 9, 16, size=(160, 90), crf=28)
    shoot(tmp_path / "in" / "c.mp4", 10, 16)
    build(tmp_path / "in", tmp_path / "out", captions=False, configs=["frame"], settings=SOFT)
    assert sources(tmp_path / "out").keys() == {"a.mp4", "c.mp4"}


def test_a_removed_video_leaves_no_signature(own_set, reelset):
    gone = sources(own_set)["film2.mp4"]["video_id"]
    count = len(ids(own_set, "film2.mp4"))
    reelset("remove", own_set, gone)
    with Store(own_set) as store:
        assert store.places.keys() == {video["video_id"] for video in sources(own_set).values()} != {gone}
    assert dropped(own_set, "removed") == count


def test_embeddings_find_cropped_and_mirrored_copies(tmp_path):
    def cropped(image):
        return cv2.putText(np.ascontiguousarray(image[14:, 30:-6][:, ::-1]), "TV", (4, 20), 0, 0.6, (255, 255, 255), 2)

    shoot(tmp_path / "in" / "a.mp4", 9, 10)
    shoot(tmp_path / "in" / "b.mp4", 9, 8, start=0.6, edit=cropped)
    shoot(tmp_path / "in" / "c.mp4", 10, 6, voice_seed=9)
    for by, kept in {"hashes": {"a.mp4", "b.mp4", "c.mp4"}, "embeddings": {"a.mp4", "c.mp4"}}.items():
        build(tmp_path / "in", tmp_path / by, captions=False, configs=["video"], settings={"pack.duplicates.by": by})
        assert sources(tmp_path / by).keys() == kept
