"""Datasets of format version 1 open, whole, in every release. Never change or rebuild tests/project/format-1."""

import shutil
from pathlib import Path

import pytest
from datasets import load_dataset

from reelset.builder import build, export, status, verify
from reelset.loaders import load
from reelset.loaders.columns import CONFIGS
from support.render import number_of, render

FORMATS = ["parquet", "webdataset", "arrow"]


@pytest.fixture(params=FORMATS)
def old(request, tmp_path):
    return shutil.copytree(Path(__file__).with_name("format-1") / request.param, tmp_path / "old")


def test_it_opens_whole(old):
    assert verify(old).ok
    assert status(old).rows == dict.fromkeys(CONFIGS, 1)
    for config in CONFIGS:
        assert len(load_dataset(str(old), config, split="train")) == 1
        (row,) = load(old, config, "train")
        assert (row["source"], row["text"]) == ("rendered.mp4", f"A test picture in {config}.")
    (clip,) = load(old, "video", "train", with_audio=True)
    assert number_of(clip["video"][39].permute(1, 2, 0)) == 39
    assert clip["audio"].get_all_samples().duration_seconds == pytest.approx(1.6)


def test_it_can_be_added_to_and_exported(old, tmp_path):
    build(render(tmp_path / "new.mp4", (2,), first=1001), old, captions=False)
    export(old, tmp_path / "new", "parquet")
    assert verify(old).ok and verify(tmp_path / "new").ok
    texts = {row["source"]: row["text"] for row in load(tmp_path / "new", "video", "train")}
    assert texts == {"rendered.mp4": "A test picture in video.", "new.mp4": None}
