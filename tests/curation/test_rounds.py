"""Curation across rounds of packing: tables that change, and commits that are cut short."""

import shutil
from itertools import count

import pytest

from reelset.builder import build
from reelset.builder.folder import Folder
from reelset.builder.pack import stage
from reelset.builder.pack.inbox import leave_removal
from reelset.builder.pack.settings import Splits
from reelset.builder.pack.splits import draw
from support.curated import dropped, files, ids, sources, splits
from support.footage import shoot
from support.rows import rows


def test_listed_spans_are_kept_stand_in_for_nothing_and_follow_their_table(tmp_path):
    shoot(tmp_path / "listed.mp4", 1, size=(256, 144))
    table, out = tmp_path / "table.csv", tmp_path / "out"
    table.write_text("path,start,end,label\nlisted.mp4,1,4,old\n")
    build(table, out, captions=False, configs=["video"])
    build(shoot(tmp_path / "whole.mp4", 1), out, captions=False)
    assert len(rows(out, "video", "whole.mp4")) == 3
    table.write_text("path,start,end,label\nlisted.mp4,2,5,new\nlisted.mp4,5,7,new\n")
    build(table, out, captions=False)
    assert [(row["start"], row["meta_label"]) for row in rows(out, "video", "listed.mp4")] == [(2, "new"), (5, "new")]
    assert not dropped(out, "duplicate")


def test_splits_by_a_column_of_the_users_table(films, tmp_path):
    subjects = {f"many/film{seed}.mp4": f"person {seed // 2}" for seed in range(6)}
    (table := tmp_path / "table.csv").write_text("path,subject\n" + "".join(f"{a},{b}\n" for a, b in subjects.items()))
    settings = {"pack.splits": {"test": 0.5, "by": "meta_subject"}}
    build(table, out := tmp_path / "out", captions=False, configs=["audio"], root=films, settings=settings)
    assert splits(out) == {name: draw(subject, Splits(test=0.5)) for name, subject in subjects.items()}
    assert set(splits(out).values()) == {"train", "test"}


def test_a_commit_that_stops_at_any_move_ends_the_same(tmp_path, monkeypatch):
    shoot(tmp_path / "first" / "a.mp4", 1, 5), shoot(tmp_path / "first" / "b.mp4", 2, 5)
    shoot(tmp_path / "more" / "a.mp4", 1, 9.3), shoot(tmp_path / "more" / "c.mp4", 3, 4)
    build(tmp_path / "first", start := tmp_path / "start", captions=False, configs=["audio"])
    leave_removal(Folder(start), [sources(start)["b.mp4"]["video_id"]])
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(stage, "plan_round", lambda *_: 1 / 0)
        build(tmp_path / "more", start, captions=False)

    def finish(folder):
        with Folder(folder).rank() as rank:
            stage.pack(Folder(folder), rank)
        return files(folder)

    expected, move = finish(whole := shutil.copytree(start, tmp_path / "whole")), stage.move
    assert dropped(whole, "duplicate") and dropped(whole, "removed") and ids(whole, "c.mp4")
    for stop in range(8):
        folder, moves = shutil.copytree(start, tmp_path / str(stop)), count(-stop)
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(stage, "move", lambda *paths, moves=moves: (1 / next(moves), move(*paths)))
            finish(folder)
        assert finish(folder) == expected


def test_a_missing_embedding_model_is_refused_before_extraction(films, reelset, tmp_path):
    settings = ["--set", "pack.duplicates.by=embeddings", "--set", f"pack.duplicates.model={tmp_path}/none"]
    assert "no model folder" in reelset("build", films, "-o", tmp_path / "out", "--no-captions", *settings, ok=False)
    assert not (tmp_path / "out" / ".reelset" / "parts").exists()
