"""The functions as people call them from a notebook, and what they show meanwhile."""

import sys

import pandas as pd
import pytest

from reelset.analysis import report
from reelset.builder import build
from reelset.cli.progress import Display
from reelset.loaders import ReelsetError
from reelset.publish import access_requests, answer_requests, publish, remove_videos
from support.hub import running_hub


def test_one_name_may_stand_for_a_list(dataset, tmp_path):
    (tmp_path / "test.txt").write_text("one.mp4")
    figures = report(dataset, configs="frame", overlap=tmp_path / "test.txt")
    assert list(figures.configs) == ["frame"] and figures.overlap[0].videos == 1 and len(repr(figures)) < 100
    report(dataset, tmp_path / "report.html", gallery=0, sound_rows=0)
    removal = remove_videos(dataset, "one.mp4")
    assert len(removal.videos) == 1 and not removal.has_images
    with running_hub(tmp_path / "hub") as hub:
        publish(dataset, "owner/set", "manual")
        hub.ask_for_access("owner/set", "visitor")
        answer_requests("owner/set", accept="visitor")
        assert [request.username for request in access_requests("owner/set", "accepted")] == ["visitor"]


def test_a_data_frame_is_not_taken_for_its_column_names(videos, tmp_path, monkeypatch):
    monkeypatch.chdir(videos.parent)
    with pytest.raises(ReelsetError, match="to_parquet"):
        build(pd.DataFrame({"videos": ["videos/one.mp4"]}), tmp_path, captions=False)


def test_a_log_has_each_stages_ends_and_a_notebook_has_bars(capsys, monkeypatch):
    def shown():
        with Display() as progress:
            for done in range(5):
                progress("extract", done * 1e6, 4e6, "B")
            progress("pack", 1, 1, "shards")
        return capsys.readouterr().err

    monkeypatch.setattr("reelset.cli.progress.BRIEF_SECONDS", 1000)
    assert shown() == ""
    monkeypatch.setattr("reelset.cli.progress.BRIEF_SECONDS", -1)
    lines = [line.partition(" after")[0] for line in shown().splitlines()]
    assert lines == ["extract: 0 B of 4.0 MB", "extract: 4.0 MB of 4.0 MB", "pack: 1 of 1 shards"]
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    assert "\rextract: 100%|" in shown()
