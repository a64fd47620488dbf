from collections import Counter

import pyarrow as pa
import pytest
from datasets import load_dataset
from hypothesis import given
from hypothesis import strategies as st

from reelset.builder import build
from reelset.builder.folder import Folder
from reelset.builder.pack.inbox import Note, leave_note
from reelset.builder.pack.stage import pack
from reelset.builder.subsets.choice import Choice
from reelset.builder.subsets.table import PLACE
from reelset.builder.subsets.writing import Writer
from reelset.builder.subsetting import subset
from reelset.loaders.manifest import Annotator
from support.curated import dropped, files, ids, manifest, sources
from support.footage import shoot
from support.rows import contents, rows


def test_a_subset_is_a_whole_dataset_within_larger_ones(film_set, reelset, tmp_path):
    for name, count, seed in [("small", 3, 1), ("large", 9, 1), ("other", 9, 2)]:
        reelset("subset", film_set, "-o", tmp_path / name, "--rows", count, "--seed", seed)
    small, large = tmp_path / "small", tmp_path / "large"
    assert set(contents(small)) < set(contents(large)) < set(contents(film_set))
    assert ids(tmp_path / "other") != ids(large)
    assert dropped(small, "not in the subset") == len(ids(film_set)) - 12
    assert {video["video_id"] for video in sources(small).values()} == {id.split("-")[0] for _, id in ids(small)}
    loaded = load_dataset(str(small), "audio-image-text", split="train")
    assert len(loaded) == 3 and loaded[0]["image"].size == (512, 512)
    assert "rows: 3" in (card := (small / "README.md").read_text()) and "seed: 1" in card
    assert str(tmp_path.parent) not in card + str(manifest(small))
    reelset("verify", small)
    reelset("remove", small, next(iter(sources(small))))
    reelset("verify", small)


def test_where_cap_and_balance(film_set, reelset, tmp_path):
    reelset(
        "subset", film_set, "-o", tmp_path / "a", "--where", "end - start > 3 AND source != 'the end.mp4' and start > 1"
    )
    wanted = [row["id"] for row in rows(film_set, "video") if row["end"] - row["start"] > 3 and row["start"] > 1]
    assert [row["id"] for row in rows(tmp_path / "a", "video")] == wanted != []
    assert not rows(tmp_path / "a", "frame")
    reelset("subset", film_set, "-o", tmp_path / "b", "--per-video", 2, "--balance", "collection", "--configs", "video")
    taken = Counter(row["source"] for row in rows(tmp_path / "b", "video"))
    assert max(taken.values()) == 2 and taken["film6.mp4"] + taken["film7.mp4"] == taken.total() / 2 == 4
    assert list(manifest(tmp_path / "b")["configs"]) == ["video"]


@pytest.mark.parametrize("format", ["webdataset", "arrow"])
def test_other_formats_and_subsets_of_subsets(film_set, reelset, tmp_path, format):
    subset(film_set, tmp_path / "a", settings={"pack.format": format, "pack.shard_mb": 0.3})
    assert max(shard["bytes"] for shard in manifest(tmp_path / "a")["shards"]) < 305_000  # with a file's own header
    reelset("verify", tmp_path / "a")
    subset(tmp_path / "a", tmp_path / "b", where="collection = 'few'", settings={"pack.format": "parquet"})
    assert contents(tmp_path / "b") == [row for row in contents(film_set) if row[2] in ("film6.mp4", "film7.mp4")]
    assert len(manifest(tmp_path / "b")["derived"]) == 2


def test_a_dataset_without_rows_says_so(tmp_path, reelset):
    build(shoot(tmp_path / "a.mp4", 1, 2), out := tmp_path / "out", captions=False, configs=["audio"])
    reelset("remove", out, "a.mp4")
    assert "has no rows" in reelset("subset", out, "-o", tmp_path / "part", ok=False)


def test_captions_and_their_models_come_along(own_set, tmp_path):
    folder = Folder(own_set)
    for number, shard in enumerate(folder.manifest().shards_of("audio-image-text")):
        values = {row["id"]: f"model {number % 2}" for row in rows(own_set, "audio-image-text")}
        leave_note(folder, shard.path, Note(column="text", annotator=Annotator(model=f"a/{number % 2}"), values=values))
    with folder.rank() as rank:
        pack(folder, rank)
    subset(own_set, tmp_path / "out", where="text LIKE '%1'")
    made = Folder(tmp_path / "out").manifest()
    assert [each.model for each in made.annotators.values()] == ["a/1"]
    assert sum(shard.filled["text"].rows for shard in made.shards) == made.rows("audio-image-text") > 0


def test_an_interrupted_subset_goes_on(film_set, tmp_path, monkeypatch):
    subset(film_set, tmp_path / "whole", rows=7)
    write = Writer.write
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(
            Writer, "write", lambda self, config, *rest: (write(self, config, *rest), 1 / (config != "audio"))
        )
        subset(film_set, tmp_path / "out", rows=7)
    assert not (tmp_path / "out" / "README.md").exists()
    subset(film_set, tmp_path / "out", rows=7)
    assert files(tmp_path / "out") == files(tmp_path / "whole")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--where", "widht > 3"], "The columns are"),
        (["--where", "width >"], "Cannot use --where"),
        (["--where", "width < 0"], "No row"),
        (["--where", "id IN (SELECT video_id FROM 'DIR/sources.parquet')"], "Cannot use --where"),
        (["--where", "true; SELECT 1"], "Cannot use --where"),
        (["--balance", "sorce"], "Did you mean 'source'"),
        (["--set", "extract.pairs.size=64"], "can change only"),
        (["--set", "pack.splits.by=chanel"], "no column 'chanel'"),
        (["-o", "DIR/inside"], "lies in the dataset"),
    ],
)
def test_mistakes_are_named(film_set, reelset, tmp_path, options, message):
    options = [each.replace("DIR", str(film_set)) for each in options]
    assert message in reelset("subset", film_set, "-o", tmp_path / "out", *options, ok=False)
    assert not (tmp_path / "out").exists()


def test_a_damaged_shard_is_not_copied(own_set, reelset, tmp_path):
    shard = own_set / manifest(own_set)["shards"][0]["path"]
    shard.write_bytes((data := shard.read_bytes())[:500] + b"damage" + data[506:])
    assert "differs from the manifest" in reelset("subset", own_set, "-o", tmp_path / "out", ok=False)


@given(
    st.lists(st.tuples(st.integers(0, 5), st.sampled_from(["a", "b", None])), min_size=1, max_size=40),
    st.integers(1, 20),
    st.integers(-3, 3),
    st.none() | st.integers(1, 4),
    st.sampled_from([None, "kind"]),
)
def test_choices_nest_and_ignore_the_order_of_rows(found, count, seed, cap, balance):
    cells = [{"id": str(at), "video_id": str(video), "kind": kind, PLACE: at} for at, (video, kind) in enumerate(found)]

    def chosen(rows, cells=cells):
        return set(Choice(rows, seed, None, cap, balance).places(pa.Table.from_pylist(cells), []).tolist())

    taken, everything = chosen(count), chosen(100)
    assert taken <= chosen(count + 3) and taken == chosen(count, cells[::-1])
    assert len(taken) == min(count, sum(min(rows, cap or rows) for rows in Counter(v for v, _ in found).values()))
    kinds = Counter(found[at][1] for at in taken)
    for unused in everything - taken if balance else ():
        assert kinds[found[unused][1]] >= max(kinds.values()) - 1
