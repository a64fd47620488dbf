"""Output to S3, against a real S3 server on loopback, from machines that share no disk."""

import json
import os
import signal

import pytest

from reelset.builder import status
from reelset.builder.folder import Folder
from reelset.builder.runner import rank
from reelset.builder.runner.files import commit, names
from reelset.builder.runner.store import StorePath
from reelset.loaders import load
from support.chat_server import running_chat_server
from support.processes import finish, running, wait_for
from support.rows import contents
from support.s3 import running_s3


@pytest.fixture
def store(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with running_s3(monkeypatch, "bucket") as store:
        yield store


def machine(tmp_path, name):
    return {"env": os.environ | {"XDG_CACHE_HOME": str(tmp_path / name)}}


def test_machines_build_together_and_one_is_lost(reelset, store, videos, built, tmp_path, monkeypatch):
    command = "build", videos, "-o", "s3://bucket/set", "--no-captions", "--workers=1"
    with running(*command, **machine(tmp_path, "lost")) as lost:
        wait_for(lambda: any("/extract/done/" in key for key in store.find("bucket")), lost)
        os.killpg(lost.pid, signal.SIGKILL)
    assert not json.loads(reelset("status", "s3://bucket/set", "--json"))["finished"]
    monkeypatch.setattr(rank, "LEASE_SECONDS", 8)
    with running(*command, **machine(tmp_path, "second")) as second:
        reelset(*command)
        finish(second)

    assert "Whole" in reelset("verify", "s3://bucket/set")
    assert not [key for key in store.find("bucket") if key.endswith(".part")]
    assert not list(tmp_path.glob("[cs]*/**/*.part"))
    store.get("bucket/set", str(tmp_path / "copy"), recursive=True)
    assert contents(tmp_path / "copy") == contents(built)
    assert status("s3://bucket/set").rows == status(built).rows


def test_adding_sources_and_captions(reelset, store, videos, built):
    for source in (videos / "one.mp4", videos):
        reelset(
            "build", source, "-o", "s3://bucket/set", "--no-captions", "--configs", "frame", "--format", "webdataset"
        )
    with running_chat_server() as server:
        reelset("caption", "s3://bucket/set", "--server", server.url)
    texts = list(load("s3://bucket/set", "frame", split="train", columns=["text"])["text"])
    assert len(texts) == status(built).rows["frame"] and all(texts)
    assert "needs a local folder" in reelset("export", "s3://bucket/set", "-o", "x", "--format", "arrow", ok=False)


def test_only_the_first_commit_counts_even_if_its_rank_dies(store, tmp_path, monkeypatch):
    target = Folder("s3://bucket/set").extract / "done" / "task"
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "small").write_text(name)
        (tmp_path / name / "large").write_text(name * 100_000)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(StorePath, "_fill", lambda *_: 1 / 0)
        commit(tmp_path / "first", target)
    assert not target.exists() and names(target.parent) == []
    assert not commit(tmp_path / "second", target)
    assert target.exists() and names(target.parent) == ["task"]
    assert [(target / name).read_text() for name in ("small", "large")] == ["first", "first" * 100_000]


def test_clear_refusals(reelset, store, videos):
    assert "Cannot reach s3://absent/set" in reelset("build", videos, "-o", "s3://absent/set", ok=False)
    store.pipe("bucket/mine/notes.txt", b"mine")
    assert "holds other files (notes.txt)" in reelset("build", videos, "-o", "s3://bucket/mine", ok=False)
