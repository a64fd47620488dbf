import json
import shutil
import subprocess
import sys
from collections import Counter

import datasets
import pyarrow.compute as pc
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reelset.loaders import ReelsetBuilder, ReelsetError, load
from reelset.loaders.columns import COLUMNS, CONFIGS
from support.synthetic import FORMATS, row, varied_rows, write_dataset


def stored(dataset):
    """Rows with their media undecoded."""
    return [each for table in dataset.with_format("arrow").iter(1000) for each in table.to_pylist()]


def ids(folder, **options):
    return [each["id"] for each in stored(load(folder, "frame", "train", streaming=True, columns=["id"], **options))]


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize("format", FORMATS)
def test_every_format_gives_the_same_typed_rows(varied, format, streaming, tmp_path):
    for config in CONFIGS:
        splits = load(varied[format], config, streaming=streaming, cache_dir=tmp_path)
        assert isinstance(splits, datasets.IterableDatasetDict if streaming else datasets.DatasetDict)
        assert {name: stored(split) for name, split in splits.items()} == {
            name: varied_rows(config, name) for name in ("train", "test")
        }
        assert list(splits["train"].features) == [*COLUMNS[config], "score"]
        first = next(iter(splits["train"]))
        assert "image" not in first or first["image"].size == (48, 32)
        assert "video" not in first or len(first["video"]) == 5 + first["start"]
        assert "audio" not in first or first["audio"].get_all_samples().sample_rate in (16_000, 48_000)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    ("filters", "holds"),
    [
        ([("time", ">", 2), ("video_id", "!=", "v5")], lambda r: r["time"] > 2 and r["video_id"] != "v5"),
        ([[("score", ">=", 1)], [("id", "in", ["v0_1"])]], lambda r: r["score"] == 1 or r["id"] == "v0_1"),
        (pc.field("text").is_valid(), lambda r: r["text"]),
        (pc.match_substring(pc.field("text"), "3 of"), lambda r: r["time"] == 3.5),
        ([], lambda r: True),
    ],
)
def test_filters_may_name_columns_that_are_not_loaded(varied, format, filters, holds):
    found = stored(load(varied[format], "frame", "train", streaming=True, columns=["source", "image"], filters=filters))
    assert found == [{"source": r["source"], "image": r["image"]} for r in varied_rows("frame") if holds(r)]


@pytest.mark.parametrize("streaming", [False, True])
def test_a_filter_that_nothing_passes_gives_an_empty_dataset(varied, streaming, tmp_path):
    empty = load(
        varied["parquet"], "frame", "train", streaming=streaming, filters=[("time", "<", 0)], cache_dir=tmp_path
    )
    assert list(empty) == []
    assert isinstance(empty.features["image"], datasets.Image)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(rows=st.integers(1, 27), seed=st.integers(0, 2**40))
def test_a_subset_has_exactly_n_passing_rows_and_is_the_same_in_every_format(varied, rows, seed):
    first, *others = (ids(varied[format], rows=rows, seed=seed, filters=[("time", ">", 2)]) for format in FORMATS)
    assert others == [first, first]
    assert len(set(first)) == len(first) == rows
    assert set(first) <= {each["id"] for each in varied_rows("frame") if each["time"] > 2}


def test_every_row_is_as_likely_in_a_subset_whatever_its_shard(varied):
    counts = Counter(id for seed in range(200) for id in ids(varied["arrow"], rows=15, seed=seed))
    assert len(counts) == 45
    assert 42 < min(counts.values()) <= max(counts.values()) < 92  # 200 / 3, with a deviation of 6.7


@pytest.mark.parametrize("format", FORMATS)
def test_clips_join_their_sounds_across_shards(varied, format, tmp_path):
    sounds = {each["id"]: each for each in varied_rows("audio")}
    expected = [
        clip
        | {"audio": sound["audio"]}
        | {f"audio_{name}": sound[name] for name in ("text", "score", "loudness", "clipping", "silence")}
        for clip in varied_rows("video")
        if (sound := sounds.get(clip["id"]))
    ]
    joined = load(varied[format], "video", "train", with_audio=True, cache_dir=tmp_path)
    assert len(expected) == 32
    assert stored(joined) == expected
    assert isinstance(joined.features["audio"], datasets.Audio)
    options = {"columns": ["audio_text"], "filters": [("audio_score", "==", 1)], "rows": 6}
    found = stored(load(varied[format], "video", "train", with_audio=True, streaming=True, **options))
    assert sorted(each["audio_text"] for each in found) == [f"audio 4 of {video}" for video in range(2, 8)]


def test_windows_cannot_be_joined(tmp_path):
    shards = [(config, "train", [row(config, 0, 0)]) for config in ("video", "audio")]
    write_dataset(tmp_path, "parquet", shards, {"extract.audio.window_seconds": 10})
    with pytest.raises(ReelsetError, match="fixed windows"):
        load(tmp_path, "video", with_audio=True)


def test_the_cache_follows_content_and_every_option(tmp_path):
    def texts(**options):
        return sorted(load(tmp_path / "set", "frame", "train", cache_dir=tmp_path / "cache", **options)["text"])

    for text in ("old", "new"):
        write_dataset(tmp_path / "set", "parquet", [("frame", "train", [row("frame", 0, 0, text=text)])])
        assert texts() == [text]
    padding = [str(number) for number in range(100)]
    assert texts(filters=[("text", "in", [*padding, "new", *padding])]) == ["new"]
    assert texts(filters=[("text", "in", [*padding, "old", *padding])]) == []


def test_splits_slice_and_add_as_in_load_dataset(varied, tmp_path):
    assert len(load(varied["parquet"], "frame", "train[:10] + test", cache_dir=tmp_path)) == 15


def test_streams_shuffle_and_resume_like_any_other(varied):
    stream = load(varied["webdataset"], "frame", "train", streaming=True, columns=["id"])
    assert stream.num_shards == 3
    everything = [each["id"] for each in stream]
    shuffled = [each["id"] for each in stream.shuffle(seed=1)]
    assert shuffled != everything and sorted(shuffled) == sorted(everything)
    rows = iter(stream)
    before = [next(rows)["id"] for _ in range(23)]
    stream.load_state_dict(stream.state_dict())
    assert before + [each["id"] for each in stream] == everything


def test_the_builder_is_a_dataset_builder_with_four_configs(varied, tmp_path):
    builder = ReelsetBuilder(varied["arrow"], "audio", cache_dir=tmp_path)
    assert isinstance(builder, datasets.DatasetBuilder)
    assert tuple(builder.builder_configs) == CONFIGS
    builder.download_and_prepare()
    assert builder.as_dataset().num_rows == {"train": 48, "test": 5}


@pytest.mark.parametrize("format", FORMATS)
def test_an_fsspec_address_loads(varied, format):
    assert stored(load(varied[format].as_uri(), "audio", "train", streaming=True)) == varied_rows("audio")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"config": "frames"}, "no config 'frames'. Did you mean 'frame'"),
        ({"split": "validation"}, "no split 'validation'.*train, test"),
        ({"columns": ["txt"]}, "no column 'txt'. Did you mean 'text'"),
        ({"columns": []}, "is empty"),
        ({"filters": [("widht", ">", 1)]}, "widht.*The columns are text, id"),
        ({"filters": [("width", ">", "wide")]}, "Cannot filter by"),
        ({"filters": [("width", "~", 1)]}, "Cannot read the filters"),
        ({"filters": "width > 1"}, "Cannot read the filters"),
        ({"filters": [("text", "!=", None)]}, "is_valid"),
        ({"rows": 0.01}, "whole number"),
        ({"rows": 6}, "6 rows from the split 'test', which offers 5"),
        ({"with_audio": True}, "needs the config 'video'"),
        ({"revision": "v1"}, "Only a Hub repository"),
        ({"path_or_repo": "no-such-folder"}, "no folder no-such-folder"),
    ],
)
def test_a_mistake_is_named(varied, options, message, tmp_path):
    with pytest.raises(ReelsetError, match=message):
        load(**{"path_or_repo": varied["parquet"], "config": "frame", "cache_dir": tmp_path} | options)


def test_one_column_needs_no_list(varied):
    assert load(varied["arrow"], "frame", "test", streaming=True, columns="text").column_names == ["text"]


def test_a_newer_format_and_a_changed_shard_are_named(varied, tmp_path):
    folder = shutil.copytree(varied["arrow"], tmp_path / "set")
    next(folder.glob("frame/train/*/*")).write_bytes(b"short")
    with pytest.raises(ReelsetError, match="has 5 bytes where the manifest says"):
        load(folder, "frame", cache_dir=tmp_path / "cache")
    (folder / "reelset.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(ReelsetError, match=r"format version 99.*Upgrade reelset"):
        load(folder, "frame")


def test_the_package_and_the_formats_import_nothing_heavy():
    code = (
        "import sys, reelset.loaders; assert 'pyarrow' not in sys.modules\n"
        f"from reelset.loaders.formats import shard_format; [shard_format(name) for name in {FORMATS}]\n"
        "print(sorted({'torch', 'datasets', 'pandas', 'huggingface_hub'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
