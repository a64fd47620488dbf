"""Whatever stops a build, the same command finishes with the rows of an undisturbed one."""

import errno
import json
import os
import random
import resource
import shutil
import signal
import sys
import time
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import pytest

from reelset.builder import build, load_recipe, status, verify
from reelset.builder.extract.outcome import Outcome
from reelset.builder.extract.video import Pulse, extract_video
from reelset.builder.runner import rank
from reelset.builder.sources import plans
from support.processes import finish, running, wait_for
from support.render import render
from support.rows import contents, rows

OPTIONS = "--no-captions", "--set=limits.checkpoint_seconds=0", "--set=pack.shard_mb=0.4"


@pytest.fixture(scope="module")
def sources(videos, long_video, tmp_path_factory):
    folder = shutil.copytree(videos, tmp_path_factory.mktemp("resume") / "in")
    shutil.copy(long_video, folder)
    shutil.copy(videos / "one.mp4", folder / "copy.mp4")
    (folder / "broken.mp4").write_text("no video")
    return folder


@pytest.fixture(scope="module")
def undisturbed(sources):
    build(sources, sources.parent / "out", captions=False, workers=1)
    return sources.parent / "out"


def check_same(out, undisturbed):
    assert contents(out) == contents(undisturbed)
    assert verify(out).ok
    ours, theirs = (status(folder).model_dump(exclude={"shards", "bytes"}) for folder in (out, undisturbed))
    assert ours == theirs
    assert not list(out.glob(".reelset/parts/*/*"))


def test_signals_at_random_points(sources, undisturbed, tmp_path):
    out, dice = tmp_path / "out", random.Random(0)
    marks = [
        "ranks/*",
        "parts/*/*.checkpoint",
        "parts/*/*.checkpoint",
        "extract/done/*",
        "rounds/*",
        "rounds/*/done/*-train-*",
    ]
    for mark, number in zip(marks, [signal.SIGKILL, signal.SIGINT, signal.SIGTERM] + [signal.SIGKILL] * 3, strict=True):
        with running("build", sources, "-o", out, *OPTIONS) as process:
            wait_for(lambda: list(out.glob(f".reelset/{mark}")), process)  # noqa: B023
            time.sleep(dice.uniform(0, 0.03))
            if process.poll() is None:
                (os.killpg if number == signal.SIGINT or dice.random() < 0.5 else os.kill)(process.pid, number)
            assert "Traceback" not in process.communicate(timeout=300)[0]
    with running("build", sources, "-o", out, *OPTIONS) as process:
        finish(process)
    check_same(out, undisturbed)


class Stop(BaseException):
    pass


@pytest.mark.parametrize("recipe", ["default", "avt", "bvd"])
def test_a_long_video_goes_on_from_its_checkpoint(long_video, tmp_path, recipe):
    from reelset.builder.extract.parts import read_index, read_row

    chosen = load_recipe(recipe, {"limits.checkpoint_seconds": 0, "extract.video.preset": "ultrafast"})

    class Until(Pulse):
        def __init__(self, share):
            self.limit, self.shares = share, set()

        def __call__(self):
            self.shares.add(self.share)
            if self.share > self.limit:
                raise Stop

    def attempt(folder, pulse):
        folder.mkdir(exist_ok=True)
        outcome = Outcome(0, 0, 0, "long.mp4", "", 0)
        extract_video(str(long_video), outcome, folder, chosen.extract, chosen.limits, pulse)
        found = [
            (config, read_row(folder / part, entry))
            for part in outcome.parts
            for config, entries in read_index(folder / part).items()
            for entry in entries
        ]
        return sorted(found, key=lambda each: (each[0], each[1]["id"])), outcome.dropped

    for share in (0.1, 0.17, 0.2, 0.5, 0.68, 0.75, 0.9):
        with pytest.raises(Stop):
            attempt(tmp_path / "stopped", Until(share))
    assert attempt(tmp_path / "stopped", last := Until(2)) == attempt(tmp_path / "whole", Until(2))
    assert min(last.shares - {0}) > 0.7


def test_a_failure_at_every_step_of_packing(videos, dataset, tmp_path, monkeypatch):
    """Each run gets one rename further, as if the disk filled there. The folder gains one video and changes one."""
    folder = shutil.copytree(videos, tmp_path / "in")
    build(folder, out := tmp_path / "out", captions=False)
    render(folder / "two.mp4", first=7000)
    render(folder / "four.mp4", first=8001)
    build(folder, tmp_path / "fresh", captions=False)
    replace, left = os.replace, 0

    def failing(source, target, **options):
        nonlocal left
        if (left := left - 1) < 0:
            raise OSError(errno.ENOSPC, "No space left on device")
        return replace(source, target, **options)

    for failures in count():
        left = 1 + failures // 20
        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", failing)
            try:
                build(folder, out, captions=False)
                break
            except OSError as error:
                assert error.errno == errno.ENOSPC
        assert len({(config, id) for config, id, *_ in contents(out)}) == len(contents(out))
    assert failures >= 7
    check_same(out, tmp_path / "fresh")


def test_a_full_disk_stops_the_run_and_fails_no_source(reelset, sources, undisturbed, tmp_path):
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    with running("build", sources, "-o", tmp_path / "out", "--no-captions", preexec_fn=small_files) as process:
        assert "The disk is full" in finish(process, 1)
    assert "unfinished" in reelset("verify", tmp_path / "out", ok=False)
    assert not json.loads(reelset("status", tmp_path / "out", "--json"))["finished"]
    reelset("build", sources, "-o", tmp_path / "out", "--no-captions")
    check_same(tmp_path / "out", undisturbed)


def test_commands_at_once_as_in_a_slurm_array(sources, undisturbed, tmp_path):
    with ExitStack() as stack:
        jobs = [
            stack.enter_context(running("build", sources, "-o", tmp_path / "out", *OPTIONS, "--workers=1"))
            for _ in range(3)
        ]
        for job in jobs:
            finish(job)
    check_same(tmp_path / "out", undisturbed)


def test_a_rank_that_was_taken_for_dead_does_no_harm(sources, undisturbed, tmp_path, monkeypatch):
    out = tmp_path / "out"
    with running("build", sources, "-o", out, *OPTIONS, "--workers=1") as paused:
        wait_for(lambda: list(out.glob(".reelset/parts/*/*.checkpoint")), paused)
        os.killpg(paused.pid, signal.SIGSTOP)
        monkeypatch.setattr(rank, "LEASE_SECONDS", 0.2)
        monkeypatch.setattr(rank, "HEARTBEAT_SECONDS", 0.05)
        build(sources, out, captions=False)
        os.killpg(paused.pid, signal.SIGCONT)
        finish(paused)
    check_same(out, undisturbed)


def free_port():
    import socket

    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def test_two_ranks_under_accelerate(sources, undisturbed, tmp_path):
    launch = [
        Path(sys.executable).with_name("accelerate"),
        "launch",
        "--multi_gpu",
        "--num_processes=2",
        f"--main_process_port={free_port()}",
    ]
    with running("-m", "reelset.cli", "build", sources, "-o", tmp_path / "out", *OPTIONS, command=launch) as process:
        wait_for(lambda: len(list(tmp_path.glob("out/.reelset/ranks/[!.]*"))) == 2, process) or pytest.fail(
            finish(process)
        )
        assert finish(process).count("Load it with") == 1
    check_same(tmp_path / "out", undisturbed)


def test_two_machines_under_torchrun_and_one_dies(sources, undisturbed, tmp_path):
    import psutil

    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nnodes=2",
        "--master-addr=127.0.0.1",
        f"--master-port={free_port()}",
    ]
    job = "-m", "reelset.cli", "build", sources, "-o", tmp_path / "out", *OPTIONS, "--workers=1"
    with (
        running("--node-rank=0", *job, command=launch) as first,
        running("--node-rank=1", *job, command=launch) as second,
    ):
        (victim,) = wait_for(lambda: [p for p in psutil.Process(second.pid).children() if p.children()], second)
        victim.kill()
        assert any("Load it with" in line for line in first.stdout)  # its launcher then waits for the dead one
    check_same(tmp_path / "out", undisturbed)


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def test_running_again_does_only_what_is_new(reelset, videos, tmp_path, monkeypatch):
    monkeypatch.setattr(plans, "TASKS_WANTED", 2)  # several sources to a task, as in a long list
    folder, out = shutil.copytree(videos, tmp_path / "in"), tmp_path / "out"
    command = "build", folder, folder / "one.mp4", "-o", out, "--no-captions"
    reelset(*command)
    before, first = stamps(out), contents(out)
    reelset(*command)
    assert stamps(out) == before

    (folder / "one.mp4").unlink()
    (folder / "three.mp4").touch()
    reelset(*command)
    assert contents(out) == first
    assert all(stamps(out)[path] == time for path, time in before.items() if "train" in path.parts)

    (folder / "three.mp4").write_text("cut short")
    render(folder / "two.mp4", (2,), first=7000)
    render(folder / "four.mp4", (2,), first=8001)
    assert "4 sources: 4 gave rows, 1 failed" in reelset(*command)
    assert [row["source"] for row in rows(out, "video")] == [
        "four.mp4",
        *["one.mp4"] * 2,
        *["three.mp4"] * 2,
        "two.mp4",
    ]
    assert verify(out).ok


def test_a_dataset_without_its_work_state_gains_no_duplicates(reelset, videos, dataset):
    before = contents(dataset), status(dataset).dropped
    shutil.rmtree(dataset / ".reelset")
    assert status(dataset).finished
    reelset("build", videos, "-o", dataset, "--no-captions")
    assert (contents(dataset), status(dataset).dropped) == before


def test_other_extract_settings_are_refused(reelset, videos, dataset):
    before = stamps(dataset)
    said = reelset("build", videos, "-o", dataset, "--no-captions", "--set", "extract.scenes.threshold=20", ok=False)
    assert "extract.scenes.threshold: 30.0 -> 20.0" in said
    assert stamps(dataset) == before


def test_a_sample_is_seeded_and_projects_the_whole(reelset, videos, built, tmp_path):
    def sample(name, seed):
        summary = build(videos, tmp_path / name, captions=False, sample=2, seed=seed)
        return {row["source"] for row in rows(tmp_path / name, "video")}, summary.projection

    (chosen, whole), (again, _), (other, _) = sample("a", 0), sample("b", 0), sample("c", 1)
    assert len(chosen) == 2 and chosen == again != other
    assert whole.rows["video"] == 6 and whole.sources == 3 and whole.worker_hours > 0
    assert whole.bytes == pytest.approx(status(built).bytes, rel=0.2)
    assert "Projected from 2 of 3 sources" in reelset(
        "build", videos, "-o", tmp_path / "a", "--no-captions", "--sample=2"
    )
    reelset("build", videos, "-o", tmp_path / "a", "--no-captions")
    assert contents(tmp_path / "a") == contents(built)
