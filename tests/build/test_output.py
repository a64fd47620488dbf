"""The folder that `build` writes, as its readers see it."""

import json
import shutil
import subprocess
import sys
from itertools import pairwise

import pyarrow.parquet as pq
import pytest

from reelset.builder import build
from reelset.builder.runner import launch
from reelset.loaders.columns import CONFIGS
from support.render import render
from support.rows import contents, rows

PLAIN_READER = """
import sys
sys.modules["reelset"] = None
from datasets import load_dataset
for config in sys.argv[2:]:
    for streaming in (False, True):
        loaded = load_dataset(sys.argv[1], config, split="train", streaming=streaming)
        kinds = map(type, next(iter(loaded)).values())
        media = sorted(kind.__name__ for kind in kinds if kind.__module__ != "builtins")
        print(config, len(list(loaded)), *media)
"""


def test_plain_datasets_reads_every_config_without_reelset(dataset):
    shutil.rmtree(dataset / ".reelset")
    said = subprocess.run([sys.executable, "-c", PLAIN_READER, dataset, *CONFIGS], capture_output=True, text=True)
    media = ["AudioDecoder JpegImageFile", "VideoDecoder", "AudioDecoder", "JpegImageFile"]
    expected = [f"{config} {len(rows(dataset, config))} {kinds}" for config, kinds in zip(CONFIGS, media, strict=True)]
    assert said.stdout.splitlines() == [line for line in expected for _ in range(2)], said.stderr


def test_a_rebuilt_folder_never_gives_cached_rows(tmp_path):
    from datasets import load_dataset

    for name in ("old.mp4", "new.mp4"):
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        build(render(tmp_path / name), tmp_path / "out", captions=False)
        assert set(load_dataset(str(tmp_path / "out"), "video", split="train")["source"]) == {name}


def test_shards_are_bounded_well_filled_and_mixed(reelset, videos, built, tmp_path):
    reelset("build", videos, "-o", tmp_path, "--no-captions", "--set", "pack.shard_mb=0.25")
    assert contents(tmp_path) == contents(built)
    sizes = [path.stat().st_size for path in sorted(tmp_path.glob("audio-image-text/train/*/*"))]
    assert len(sizes) > 1 and max(sizes) <= 250_000 and min(sizes[:-1]) > 170_000
    order = [video for config in CONFIGS for video in pq.read_table(built / config)["video_id"].to_pylist()]
    assert sum(a != b for a, b in pairwise(order)) > len(order) / 2


def test_no_local_path_is_published(built, videos):
    for path in built.rglob("*"):
        if path.is_file() and ".reelset" not in path.parts:
            text = str(pq.read_table(path).to_pydict()) if path.name == "sources.parquet" else path.read_text("latin-1")
            assert str(videos.parent) not in text and str(built) not in text


def test_a_config_without_rows_is_left_out_with_the_reason(reelset, tmp_path):
    from datasets import get_dataset_config_names

    said = reelset("build", render(tmp_path / "a.mp4", sound=None), "-o", tmp_path / "out", "--no-captions")
    assert "audio is left out, as it has no rows: all were dropped (no sound 2)" in said
    assert get_dataset_config_names(str(tmp_path / "out")) == ["video", "frame"]


def test_a_folder_that_holds_something_else_is_left_alone(reelset, videos, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    assert "holds other files (README.md)" in reelset("build", videos, "-o", tmp_path, "--no-captions", ok=False)
    assert "is a file" in reelset("build", videos, "-o", tmp_path / "README.md", "--no-captions", ok=False)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_globs_and_lists_name_the_same_rows_as_their_folder(reelset, videos, built, tmp_path):
    (tmp_path / "list.txt").write_text(f"one.mp4\r\n\r\n{videos}/two.mp4\r\n./three.mp4\r\none.mp4\r\n")
    for name, args in {"glob": [videos / "*.mp4"], "list": [tmp_path / "list.txt", "--root", videos]}.items():
        reelset("build", *args, "-o", tmp_path / name, "--no-captions")
        assert contents(tmp_path / name) == contents(built)
    assert "does not exist" in reelset("build", tmp_path / "typo", "-o", tmp_path / "out", ok=False)


def flip(path):
    data = bytearray(path.read_bytes())
    data[100] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("harm", "complaint"),
    [
        (flip, "another SHA-256"),
        (lambda path: path.unlink(), "is missing"),
        (lambda path: shutil.copy(path, path.with_stem("video-train-000009")), "not in the manifest"),
        (lambda path: (path.parents[3] / "README.md").write_text("---\nconfigs: []\n---\n"), "README.md declares"),
        (lambda path: (path.parents[3] / "sources.parquet").unlink(), "sources.parquet cannot be read"),
    ],
)
def test_verify_names_what_is_wrong(reelset, dataset, harm, complaint):
    assert json.loads(reelset("verify", dataset, "--json"))["ok"]
    harm(next(dataset.glob("video/train/*/*")))
    assert complaint in reelset("verify", dataset, ok=False)


def test_a_newer_format_is_refused(reelset, dataset):
    manifest = json.loads((dataset / "reelset.json").read_text())
    (dataset / "reelset.json").write_text(json.dumps(manifest | {"format_version": 99}))
    assert "Upgrade reelset" in reelset("status", dataset, ok=False)


def test_workers_follow_the_cores_that_the_job_was_given(monkeypatch, tmp_path):
    (tmp_path / "job" / "step").mkdir(parents=True)
    (tmp_path / "job" / "cpu.max").write_text("650000 100000")
    (tmp_path / "job" / "step" / "cpu.max").write_text("max 100000")
    (tmp_path / "cgroup").write_text("0::/job/step\n")
    assert launch._quotas(tmp_path, tmp_path / "cgroup") == [7]
    monkeypatch.setattr(launch, "_quotas", lambda *_: [])
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(16), raising=False)
    assert launch.cores() == 16
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "7")
    assert launch.cores() == 7
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    assert launch.cores() == 4
    monkeypatch.setenv("LOCAL_RANK", "1")
    assert launch.cores() == 3


def test_a_folder_whose_name_looks_like_an_address(reelset, videos, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    reelset("build", videos / "one.mp4", "-o", "run:1", "--no-captions")
    reelset("verify", "run:1")
    assert "1 gave rows" in reelset("status", "run:1")
