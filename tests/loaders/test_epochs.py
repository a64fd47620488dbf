"""Which rows a DataLoader serves, and when."""

import json
import pickle
import random
import subprocess
import sys
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torchvision.transforms import v2

from reelset.loaders import ReelsetError, dataloader
from reelset.loaders.pytorch.epoch import Epoch, Order
from support.s3 import running_s3
from support.synthetic import FORMATS, row, varied_rows, write_dataset

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")
ALL = sorted(each["id"] for each in varied_rows("frame"))


def batches(loader):
    return [batch["id"] for batch in loader]


def flat(lists):
    return [each for inner in lists for each in inner]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    counts=st.lists(st.integers(1, 40) | st.just(1500), min_size=1, max_size=4),
    batch_size=st.integers(1, 9) | st.just(200),
    window=st.integers(0, 300),
    ranks=st.integers(1, 7),
    lanes=st.integers(1, 6),
    shuffle=st.booleans(),
    drop_last=st.booleans(),
)
def test_ranks_share_every_row_in_equally_many_batches(counts, batch_size, window, ranks, lanes, shuffle, drop_last):
    total = sum(counts)
    if total < ranks * (batch_size if drop_last else 1):
        with pytest.raises(ReelsetError, match=f"There are {total} rows"):
            Order(counts, batch_size, window, shuffle, 5, drop_last, 0, ranks)
        return
    served, steps = [], set()
    for rank in range(ranks):
        order = Order(counts, batch_size, window, shuffle, 5, drop_last, rank, ranks)
        epoch = Epoch(order, 3, lanes)
        steps.add(order.steps())
        for step in range(order.steps()):
            shards, numbers = (part[epoch.batch(step)].tolist() for part in epoch.rows(epoch.window_of(step)))
            assert len(shards) == batch_size if drop_last else 1 <= len(shards) <= max(batch_size, 2)
            served += zip(shards, numbers, strict=True)
    everything = [(shard, number) for shard, count in enumerate(counts) for number in range(count)]
    assert len(steps) == 1
    if drop_last:
        assert set(served) <= set(everything)
        assert len(set(served)) == len(served) == total - total % (ranks * batch_size)
    else:
        assert (sorted(served) if shuffle else served) == everything


@pytest.mark.parametrize(("format", "ranks", "workers"), list(zip(FORMATS, (4, 1, 7), (2, 5, 0), strict=True)))
def test_each_row_comes_once_with_more_ranks_or_workers_than_shards(varied, format, ranks, workers):
    options = {"batch_size": 4, "num_workers": workers, "world_size": ranks, "size": 8}
    loaders = [dataloader(varied[format], "frame", rank=rank, **options) for rank in range(ranks)]
    served = [batches(loader) for loader in loaders]
    assert isinstance(loaders[0], torch.utils.data.DataLoader)
    assert sorted(flat(flat(served))) == ALL
    assert {len(own) for own in served} == {len(loaders[0])}


def test_selections_are_served_once_too(varied):
    joined = dataloader(varied["parquet"], "video", batch_size=5, with_audio=True, filters=[("start", "<", 3)])
    assert sorted(flat(batches(joined))) == [f"v{video}_{number}" for video in range(8) for number in (1, 2)]
    subset = dataloader(varied["parquet"], "frame", rows=7, columns=["id"])
    assert len(first := set(flat(batches(subset)))) == 7
    assert set(flat(batches(subset))) == first


def test_shuffling_is_seeded_and_new_each_epoch(varied):
    def make(**options):
        return dataloader(varied["parquet"], "frame", batch_size=8, columns=["id"], **options)

    loader = make(seed=1, num_workers=1, persistent_workers=True)
    first, second = batches(loader), batches(loader)
    assert first == batches(make(seed=1)) != batches(make(seed=2))
    assert first != second and sorted(flat(second)) == ALL
    loader.set_epoch(0)
    assert batches(loader) == first
    assert flat(batches(make(shuffle=False, num_workers=2))) == [each["id"] for each in varied_rows("frame")]


def test_a_pass_that_is_left_early_is_an_epoch_but_a_look_at_one_batch_is_none(varied):
    whole, cut = (dataloader(varied["parquet"], "frame", batch_size=8, columns=["id"]) for _ in range(2))
    epochs = [batches(whole) for _ in range(4)]
    assert next(iter(cut))["id"] == epochs[0][0]
    assert batches(islice(cut, 2)) == epochs[0][:2]
    assert batches(islice(cut, len(cut))) == epochs[1]
    assert batches(islice(cut, 3)) == epochs[2][:3]
    state = cut.state_dict()
    cut.set_epoch(2)
    assert batches(cut) == epochs[2]
    cut.load_state_dict(state)
    assert next(iter(cut))["id"] == epochs[2][3]
    assert [batches(cut), batches(cut)] == [epochs[2][3:], epochs[3]]


def test_a_loader_from_before_the_ranks_started_does_not_give_each_all_rows(varied, monkeypatch):
    early, alone = (dataloader(varied["arrow"], "frame", columns=["id"], world_size=size) for size in (None, 1))
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(ReelsetError, match="made for rank 0 of 1, but this is now rank 1 of 2"):
        batches(early)
    assert sorted(flat(batches(alone))) == ALL


def test_forked_workers_read_an_object_store(varied, monkeypatch):
    with running_s3(monkeypatch, "bucket") as store:
        for file in (varied["parquet"] / "reelset.json", *varied["parquet"].glob("frame/train/*/*")):
            store.pipe(f"bucket/set/{file.relative_to(varied['parquet'])}", file.read_bytes())
        loader = dataloader("s3://bucket/set", "frame", batch_size=8, size=8, num_workers=2, timeout=60)
        assert sorted(flat(batches(loader))) == ALL
        with pytest.raises(ReelsetError, match=r"frame-test-000000\.parquet is missing"):
            batches(dataloader("s3://bucket/set", "frame", "test"))


def test_a_batch_mixes_videos_of_many_shards_with_a_small_buffer(tmp_path):
    shards = [
        ("frame", "train", [row("frame", 10 * shard + video, n) for video in range(10) for n in range(20)])
        for shard in range(20)
    ]
    write_dataset(tmp_path, "arrow", shards)
    loader = dataloader(tmp_path, "frame", batch_size=64, columns=["video_id"], buffer_mb=0.2, drop_last=True)
    distinct = [len(set(batch["video_id"])) for batch in loader]
    assert sum(distinct) / len(distinct) > 50  # 64 rows drawn from all 200 videos hold 55


def jitter(pixels):
    return v2.ColorJitter(0.5)(pixels) + random.random() + np.random.random()


@pytest.mark.parametrize(("before", "after", "done"), [(0, 0, 5), (2, 2, 3), (2, 3, 7), (3, 0, 1), (0, 0, 12)])
def test_an_epoch_resumes_with_the_same_batches_and_random_transforms(varied, before, after, done):
    def make(workers):
        options = {"batch_size": 4, "buffer_mb": 0.01, "transform": jitter, "num_workers": workers}
        loader = dataloader(varied["webdataset"], "frame", **options)
        loader.set_epoch(2)
        return loader

    def contents(found):
        return [(batch["id"], batch["image"].sum().item()) for batch in found]

    stopped, resumed = make(before), make(after)
    passing = iter(stopped)
    start = contents(islice(passing, done))
    resumed.set_epoch(0)
    resumed.load_state_dict(json.loads(json.dumps(stopped.state_dict())))
    resumed.set_epoch(2)  # as a training loop does
    rest = contents(resumed)
    assert rest == contents(passing)
    assert sorted(flat(ids for ids, _ in start + rest)) == ALL
    assert resumed.epoch == 3 and sorted(flat(batches(resumed))) == ALL


def test_a_state_of_another_setup_is_refused_in_mid_epoch(varied):
    loader = dataloader(varied["arrow"], "frame", batch_size=4)
    other = dataloader(varied["arrow"], "frame", batch_size=4, rank=0, world_size=2)
    other.load_state_dict(loader.state_dict())
    next(iter(loader))
    with pytest.raises(ReelsetError, match="another world_size"):
        other.load_state_dict(loader.state_dict())


def test_real_accelerate_ranks_train_to_the_end_and_resume(varied, tmp_path):
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    launch += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    script = Path(__file__).with_name("two_ranks.py")
    subprocess.run([*launch, script, varied["parquet"], tmp_path], check=True, timeout=300)
    ranks = [json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(2)]
    assert sorted(flat(flat(own["epoch"] for own in ranks))) == sorted(r["id"] for r in varied_rows("frame", "test"))
    assert [own["resumed"] for own in ranks] == [own["epoch"][1:] for own in ranks]


def test_what_workers_get_can_be_pickled_as_on_macos(varied):
    loader = dataloader(varied["parquet"], "video", with_audio=True, filters=[("start", ">", 1)], columns=["id"])
    key = next(iter(loader.sampler))
    assert pickle.loads(pickle.dumps(loader.dataset))[key] == next(iter(loader))
