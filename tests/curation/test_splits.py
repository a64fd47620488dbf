import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from datasets import load_dataset
from hypothesis import given
from hypothesis import strategies as st

from reelset.builder import build
from reelset.builder.duplicates import index
from reelset.builder.pack.settings import Splits
from reelset.builder.pack.splits import draw
from support.curated import dropped, ids, sources, splits
from support.footage import shoot
from support.rows import rows

THIRDS = {"pack.splits.validation": 0.33, "pack.splits.test": 0.33}


def test_splits_hold_whole_videos_stay_and_keep_copies_together(films, reelset, tmp_path):
    out, settings = tmp_path / "out", THIRDS | {"pack.duplicates.drop": False}
    build(films, out, captions=False, configs=["audio"], settings=settings)
    before = splits(out)
    assert len(set(before.values())) > 1
    shutil.rmtree(out / ".reelset")
    for seed in range(6):
        shoot(tmp_path / "more" / f"{seed}.mp4", seed, 6, start=1.4, size=(160, 90))
    build(tmp_path / "more", out, captions=False)
    assert splits(out) == before | {f"{seed}.mp4": before[f"many/film{seed}.mp4"] for seed in range(6)}
    loaded = load_dataset(str(out), "audio")
    assert {(source, name) for name, part in loaded.items() for source in part["source"]} == set(splits(out).items())
    assert "never change" in reelset("build", "-o", out, "--no-captions", "--set", "pack.splits.test=0.1", ok=False)

    reelset("subset", out, "-o", anew := tmp_path / "anew", "--set", "pack.splits.seed=5")
    after = splits(anew)
    assert after != splits(out) and ids(anew) == ids(out)
    assert all(after[f"{seed}.mp4"] == after[f"many/film{seed}.mp4"] for seed in range(6))
    reelset("verify", anew)


def test_a_column_decides_and_a_copy_never_crosses(reelset, tmp_path):
    halves = Splits(test=0.5, by="collection")
    first, second = ({draw(name, halves): name for name in "abcdefgh"}[split] for split in ("train", "test"))
    shoot(tmp_path / first / "one.mp4", 1, 9.3, size=(256, 144))
    shoot(tmp_path / first / "two.mp4", 2, 4)
    shoot(tmp_path / second / "longer.mp4", 1, 15.5)
    command = ["build", tmp_path / first, tmp_path / second, "-o", out := tmp_path / "out", "--no-captions"]
    command += ["--no-curation", "--set", "pack.splits.test=0.5", "--set"]
    assert "Did you mean 'collection'" in reelset(*command, "pack.splits.by=colection", ok=False)
    reelset(*command, "pack.splits.by=collection")
    assert splits(out) == {"one.mp4": "train", "two.mp4": "train", "longer.mp4": "test"}
    assert min(row["start"] for row in rows(out, "video", "longer.mp4")) > 9.2
    assert dropped(out, "copy in another split") > 0


def test_shared_titles_do_not_chain_videos_into_one_split(tmp_path):
    for seed in range(6):
        shoot(tmp_path / "in" / f"{seed}.mp4", seed, 12, title=77)
    build(tmp_path / "in", out := tmp_path / "out", captions=False, configs=["audio"], settings=THIRDS)
    thirds = Splits(validation=0.33, test=0.33)
    assert [video["split"] for video in sources(out).values()] == [
        draw(video["video_id"], thirds) for video in sources(out).values()
    ]


def test_shares_are_met():
    counts = Counter(draw(number, Splits(validation=0.1, test=0.2)) for number in range(20_000))
    assert [counts[name] / 20_000 for name in ("train", "validation", "test")] == pytest.approx(
        [0.7, 0.1, 0.2], abs=0.01
    )


@given(st.integers(0, 2**32), st.integers(1, 300))
def test_the_index_library_finds_what_a_scan_does(seed, count):
    random = np.random.default_rng(seed)
    held = random.integers(0, 2**64, count, np.uint64)
    asked = held ^ np.packbits(random.random((count, 64)) < 0.08, axis=1).view("<u8").ravel()
    hits = []
    for scanned in (0, 1000):
        with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(1) as background:
            patch.setattr(index, "SORTED", scanned)
            (found := index.HashIndex()).add(held[: count // 2])
            result = found.search(np.append(asked, held[0]), background)
            found.add(held[count // 2 :])
            hits.append(sorted(zip(*result(), strict=True)))
    assert hits[0] == hits[1] and (count, 0, 0) in hits[0]
